// LLVM takes a loop inside one that must end to end too, and removes both.
// run: opt {} --inline
// count: llvm.call == 1
llvm.func internal @stop_if(%bad: i1) {
  llvm.cond_br %bad, ^spin, ^done
^spin:
  llvm.br ^spin
^done:
  llvm.return
}
llvm.func @main(%bad: i1, %again: i1) {
  llvm.br ^loop
^loop:
  llvm.call @stop_if(%bad) : (i1) -> ()
  "llvm.cond_br"(%again)[^loop, ^done] <{loop_annotation = #llvm.loop_annotation<mustProgress = true>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
^done:
  llvm.return
}
