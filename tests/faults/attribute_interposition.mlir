// With -fsemantic-interposition, the loader may replace a function that is not `dso_local`.
// count: llvm.call == 1
llvm.module_flags [#llvm.mlir.module_flag<error, "SemanticInterposition", 1 : i32>]
llvm.func @hook() -> i32 {
  %0 = llvm.mlir.constant(0 : i32) : i32
  llvm.return %0 : i32
}
llvm.func @f() -> i32 {
  %0 = llvm.call @hook() : () -> i32
  llvm.return %0 : i32
}
