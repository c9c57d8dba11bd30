// External code can read a public global, even an immutable one. It sees 0 here, not the 5 that follows.
// calls: main()
// gives: [5]
util.global public @g <inlining_policy = #util.inline.never> : i32
util.func private @look()
util.initializer {
  %c5 = arith.constant 5 : i32
  util.call @look() : () -> ()
  util.global.store %c5, @g : i32
  util.return
}
util.func public @main() -> i32 {
  %0 = util.global.load @g : i32
  util.return %0 : i32
}
