// As promise_noalias_global.mlir, but the call of @mid makes the promise.
// run: opt {} --cost latency
// lacks: (?s)@bump\(\).*llvm\.noalias
llvm.mlir.global external @cell(0 : i32) : i32
llvm.mlir.global internal @where() : !llvm.ptr {
  %cell = llvm.mlir.addressof @cell : !llvm.ptr
  llvm.return %cell : !llvm.ptr
}
llvm.func internal @bump(%x: !llvm.ptr) attributes {no_inline} {
  %v = llvm.load %x : !llvm.ptr -> i32
  %w = llvm.add %v, %v : i32
  llvm.store %w, %x : i32, !llvm.ptr
  llvm.return
}
llvm.func internal @mid(%p: !llvm.ptr, %n: i32) -> i32 attributes {no_inline} {
  llvm.store %n, %p : i32, !llvm.ptr
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  %v = llvm.load %p : !llvm.ptr -> i32
  llvm.return %v : i32
}
llvm.func @main(%n: i32) -> i32 {
  %where = llvm.mlir.addressof @where : !llvm.ptr
  %p = llvm.load %where : !llvm.ptr -> !llvm.ptr
  llvm.store %n, %p : i32, !llvm.ptr
  %r = llvm.call @mid(%p, %n) : (!llvm.ptr {llvm.noalias}, i32) -> i32
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.call @bump(%p) : (!llvm.ptr) -> ()
  llvm.return %r : i32
}
