// Each function calls itself, so neither equals the other until they are assumed to. Then the calls merge too.
// calls: main(4); main(1)
// gives: [24, 24]; [1, 1]
// at most: ops=15, functions=2
func.func private @left(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %more = arith.cmpi sgt, %n, %c1 : i32
  %r = scf.if %more -> (i32) {
    %left = arith.subi %n, %c1 : i32
    %0 = func.call @left(%left) : (i32) -> i32
    %1 = arith.muli %0, %n : i32
    scf.yield %1 : i32
  } else {
    scf.yield %c1 : i32
  }
  return %r : i32
}
func.func private @right(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %more = arith.cmpi sgt, %n, %c1 : i32
  %r = scf.if %more -> (i32) {
    %left = arith.subi %n, %c1 : i32
    %0 = func.call @right(%left) : (i32) -> i32
    %1 = arith.muli %0, %n : i32
    scf.yield %1 : i32
  } else {
    scf.yield %c1 : i32
  }
  return %r : i32
}
func.func @main(%x: i32) -> (i32, i32) {
  %c7 = arith.constant 7 : i32
  %n = arith.andi %x, %c7 : i32
  %0 = call @left(%n) : (i32) -> i32
  %1 = call @right(%n) : (i32) -> i32
  return %0, %1 : i32, i32
}
