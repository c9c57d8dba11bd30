// The result is only stored, but another call reads the global first.
// calls: main(3); main(4)
// gives: [1]; [9]
util.global private mutable @g = 1 : i32
util.func private @square(%x: i32) -> i32 {
  %0 = arith.muli %x, %x : i32
  util.return %0 : i32
}
util.func public @peek() -> i32 {
  %0 = util.global.load @g : i32
  util.return %0 : i32
}
util.func public @main(%x: i32) -> i32 {
  %0 = util.call @square(%x) : (i32) -> i32
  %old = util.call @peek() : () -> i32
  util.global.store %0, @g : i32
  util.return %old : i32
}
