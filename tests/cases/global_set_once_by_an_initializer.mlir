// The first global folds. The second may not be inlined, but can start as its constant.
// calls: main(3)
// gives: [5, 5]
// at most: ops=5, globals=1
util.global private @plain : i32
util.global private @held <inlining_policy = #util.inline.never> : i32
util.initializer {
  %c5 = arith.constant 5 : i32
  util.global.store %c5, @plain : i32
  util.global.store %c5, @held : i32
  util.return
}
util.func public @main(%x: i32) -> (i32, i32) {
  %0 = util.global.load @plain : i32
  %1 = util.global.load @held : i32
  util.return %0, %1 : i32, i32
}
