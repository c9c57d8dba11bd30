// The last call equals the block argument, which stands for it only without the arms' `nnan`.
// run: opt {}
// count: llvm.call <= 2
// lacks: nnan
llvm.func @pure(%x: f32) -> f32 attributes {dso_local} {
  %0 = llvm.fmul %x, %x : f32
  llvm.return %0 : f32
}
llvm.func @main(%c: i1, %x: f32, %out: !llvm.ptr) -> f32 {
  llvm.cond_br %c, ^left, ^right
^left:
  llvm.store %x, %out : f32, !llvm.ptr
  %0 = llvm.call @pure(%x) {fastmathFlags = #llvm.fastmath<nnan>} : (f32) -> f32
  llvm.br ^join(%0 : f32)
^right:
  %1 = llvm.call @pure(%x) {fastmathFlags = #llvm.fastmath<nnan>} : (f32) -> f32
  llvm.br ^join(%1 : f32)
^join(%either: f32):
  llvm.store %either, %out : f32, !llvm.ptr
  %2 = llvm.call @pure(%x) : (f32) -> f32
  llvm.return %2 : f32
}
