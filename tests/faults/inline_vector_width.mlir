// The callee's vectors are passed in registers that the caller does not ask for.
// run: opt {} --inline
// count: llvm.call == 2
llvm.func @sink(vector<16xf32>)
llvm.func internal @wide(%p: !llvm.ptr) attributes {passthrough = [["min-legal-vector-width", "512"]]} {
  %v = llvm.load %p : !llvm.ptr -> vector<16xf32>
  llvm.call @sink(%v) : (vector<16xf32>) -> ()
  llvm.return
}
llvm.func @main(%p: !llvm.ptr) attributes {passthrough = [["min-legal-vector-width", "0"]]} {
  llvm.call @wide(%p) : (!llvm.ptr) -> ()
  llvm.return
}
