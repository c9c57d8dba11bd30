// Caller and callee both promise to make progress, so the promise stays.
// run: opt {} --inline
// count: llvm.call == 0
// has: mustprogress
llvm.func internal @stop_if(%bad: i1) attributes {passthrough = ["mustprogress"]} {
  llvm.cond_br %bad, ^spin, ^done
^spin:
  llvm.br ^spin
^done:
  llvm.return
}
llvm.func @main(%bad: i1) attributes {passthrough = ["mustprogress"]} {
  llvm.call @stop_if(%bad) : (i1) -> ()
  llvm.return
}
