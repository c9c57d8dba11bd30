// LLVM's linkage and its C wrapper make a `func.func` visible, though MLIR calls it private.
// has: @linked
// has: @wrapped
func.func private @linked() attributes {llvm.linkage = #llvm.linkage<external>} {
  return
}
func.func private @wrapped() attributes {llvm.emit_c_interface} {
  return
}
