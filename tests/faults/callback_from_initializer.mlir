// The first initializer's external call may call @peek, before the second has stored 7.
// count: util.global.load == 1
util.global private mutable @size = 1 : i32
util.func private @start()
util.initializer {
  util.call @start() : () -> ()
  util.return
}
util.initializer {
  %seven = arith.constant 7 : i32
  util.global.store %seven, @size : i32
  util.return
}
util.func public @peek() -> i32 {
  %size = util.global.load @size : i32
  util.return %size : i32
}
