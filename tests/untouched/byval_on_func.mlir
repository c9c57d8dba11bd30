// The callee writes its own copy, not the global.
llvm.mlir.global external @g(0 : i32) : i32
func.func private @w(%p: !llvm.ptr {llvm.byval = i32}, %x: i32) { llvm.store %x, %p : i32, !llvm.ptr
 "x.use"(%p) : (!llvm.ptr) -> ()
 return }
func.func @f(%x: i32) { %p = llvm.mlir.addressof @g : !llvm.ptr
 call @w(%p, %x) : (!llvm.ptr, i32) -> ()
 return }
