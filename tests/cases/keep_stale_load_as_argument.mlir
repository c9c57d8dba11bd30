// The argument was loaded before the store, so the callee cannot load it for itself.
// calls: main(3); main(4)
// gives: [1]; [9]
util.global private mutable @g = 1 : i32
util.func private @square(%x: i32) -> i32 {
  %0 = arith.muli %x, %x : i32
  util.return %0 : i32
}
util.func public @main(%x: i32) -> i32 {
  %old = util.global.load @g : i32
  util.global.store %x, @g : i32
  %0 = util.call @square(%old) : (i32) -> i32
  util.return %0 : i32
}
