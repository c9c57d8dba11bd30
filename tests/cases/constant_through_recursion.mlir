// The function passes its scale to itself, and hands back its last argument from every depth.
// calls: main(2, 9); main(0, 4)
// gives: [9, 9]; [1, 4]
// at most: signature=2
func.func private @power(%n: i32, %scale: i32, %tag: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %more = arith.cmpi sgt, %n, %c0 : i32
  %r:2 = scf.if %more -> (i32, i32) {
    %left = arith.subi %n, %c1 : i32
    %0:2 = func.call @power(%left, %scale, %tag) : (i32, i32, i32) -> (i32, i32)
    %1 = arith.muli %0#0, %scale : i32
    scf.yield %1, %0#1 : i32, i32
  } else {
    scf.yield %c1, %tag : i32, i32
  }
  return %r#0, %r#1 : i32, i32
}
func.func @main(%n: i32, %tag: i32) -> (i32, i32) {
  %c3 = arith.constant 3 : i32
  %few = arith.andi %n, %c3 : i32
  %0:2 = call @power(%few, %c3, %tag) : (i32, i32, i32) -> (i32, i32)
  return %0#0, %0#1 : i32, i32
}
