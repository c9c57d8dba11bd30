// The first store is overwritten, but a call reads it in between.
// calls: main(3, 5); main(4, 6)
// gives: [3]; [4]
util.global private mutable @g = 1 : i32
util.func public @peek() -> i32 {
  %0 = util.global.load @g : i32
  util.return %0 : i32
}
util.func public @main(%x: i32, %y: i32) -> i32 {
  util.global.store %x, @g : i32
  %seen = util.call @peek() : () -> i32
  util.global.store %y, @g : i32
  util.return %seen : i32
}
