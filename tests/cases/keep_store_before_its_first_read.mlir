// The global is 4 wherever it is read, but only because of this store. It starts as 0.
// calls: main(1); main(2)
// gives: [5]; [6]
util.global private mutable @g {inlining.note} : i32
util.func private @peek(%x: i32) -> i32 {
  %0 = util.global.load @g : i32
  %1 = arith.addi %0, %x : i32
  util.return %1 : i32
}
util.func public @main(%x: i32) -> i32 {
  %c4 = arith.constant 4 : i32
  util.global.store %c4, @g : i32
  %0 = util.call @peek(%x) : (i32) -> i32
  util.return %0 : i32
}
