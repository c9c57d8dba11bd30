// The inner loop's branch must not come to close the outer loop too, which may run for ever.
// count: llvm.br >= 2
// has: loop_annotation
// lacks: cond_br %\w+, \^bb2, \^bb1
llvm.func @more() -> i1
llvm.func @main() {
  llvm.br ^outer
^outer:
  %first = llvm.call @more() : () -> i1
  llvm.br ^inner
^inner:
  %more = llvm.call @more() : () -> i1
  "llvm.cond_br"(%more)[^inner, ^latch] <{loop_annotation = #llvm.loop_annotation<unroll = <disable = true>, mustProgress = true>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
^latch:
  llvm.br ^outer
}
