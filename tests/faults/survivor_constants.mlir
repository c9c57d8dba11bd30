// A constant gives way to none that is preemptible or in another section, and one in @llvm.used keeps its name.
// lacks: addressof @(exported|early)
// has: global private unnamed_addr constant @used
llvm.mlir.global external unnamed_addr constant @exported("hello\00")
llvm.mlir.global internal unnamed_addr constant @early("hello\00") {section = ".init.rodata"}
llvm.mlir.global private unnamed_addr constant @text("hello\00")
llvm.mlir.global private unnamed_addr constant @used("hello\00")
llvm.mlir.global appending @llvm.used() {section = "llvm.metadata"} : !llvm.array<1 x ptr> {
  %0 = llvm.mlir.undef : !llvm.array<1 x ptr>
  %1 = llvm.mlir.addressof @used : !llvm.ptr
  %2 = llvm.insertvalue %1, %0[0] : !llvm.array<1 x ptr>
  llvm.return %2 : !llvm.array<1 x ptr>
}
llvm.func @f() -> !llvm.ptr {
  %p = llvm.mlir.addressof @text : !llvm.ptr
  llvm.return %p : !llvm.ptr
}
