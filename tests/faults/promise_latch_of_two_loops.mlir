// The inner loop's branch comes to close the outer loop too, which may run for ever. So it must promise nothing.
// count: llvm.br == 2
// lacks: mustProgress
llvm.func @more() -> i1
llvm.func @main() {
  llvm.br ^outer
^outer:
  %first = llvm.call @more() : () -> i1
  llvm.br ^inner
^inner:
  %more = llvm.call @more() : () -> i1
  "llvm.cond_br"(%more)[^inner, ^latch] <{loop_annotation = #llvm.loop_annotation<mustProgress = true>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
^latch:
  llvm.br ^outer
}
