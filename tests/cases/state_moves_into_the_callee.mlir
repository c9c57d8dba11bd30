// The caller only loads the total, passes it, and stores what comes back.
// calls: main(3); main(4); read()
// gives: []; []; [7]
// at most: ops=12, signature=1
util.global private mutable @total = 0 : i32
util.func private @step(%total: i32, %x: i32) -> i32 attributes {inlining_policy = #util.inline.never} {
  %0 = arith.addi %total, %x : i32
  util.return %0 : i32
}
util.func public @main(%x: i32) {
  %old = util.global.load @total : i32
  %new = util.call @step(%old, %x) : (i32, i32) -> i32
  util.global.store %new, @total : i32
  util.return
}
util.func public @read() -> i32 {
  %0 = util.global.load @total : i32
  util.return %0 : i32
}
