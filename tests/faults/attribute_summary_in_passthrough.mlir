// Once the callee loads the global itself, it is no longer free of memory effects.
// lacks: (?s)speculatable.*llvm\.load.*llvm\.func @f
llvm.mlir.global internal @n(0 : i32) : i32
llvm.func internal @g(%a: i32) -> i32 attributes {no_inline, passthrough = ["speculatable", "nosync"]} {
  %0 = llvm.mul %a, %a : i32
  llvm.return %0 : i32
}
llvm.func @f(%x: i32) -> i32 {
  %p = llvm.mlir.addressof @n : !llvm.ptr
  %n = llvm.load %p : !llvm.ptr -> i32
  %0 = llvm.call @g(%n) : (i32) -> i32
  llvm.store %x, %p : i32, !llvm.ptr
  llvm.return %0 : i32
}
