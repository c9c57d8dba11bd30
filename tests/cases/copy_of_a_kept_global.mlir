// @copy starts as @kept does, and is only ever given @kept's value, so it is @kept.
// calls: main(3); main(4)
// gives: [10]; [11]
// at most: globals=1
util.global private @kept <inlining_policy = #util.inline.never> = 7 : i32
util.global private mutable @copy = 7 : i32
util.func public @main(%x: i32) -> i32 {
  %copy = util.global.load @copy : i32
  %kept = util.global.load @kept : i32
  util.global.store %kept, @copy : i32
  %0 = arith.addi %copy, %x : i32
  util.return %0 : i32
}
