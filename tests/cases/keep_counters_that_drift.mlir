// Two counters start equal, and part only on the third turn of the loop.
// calls: main(1); main(5)
// gives: [1, 1]; [5, 677]
func.func @main(%n: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c7 = arith.constant 7 : i32
  %few = arith.andi %n, %c7 : i32
  %0:2 = scf.for %k = %c0 to %few step %c1 iter_args(%i = %c0, %j = %c0) -> (i32, i32) : i32 {
    %i1 = arith.addi %i, %c1 : i32
    %square = arith.muli %j, %j : i32
    %j1 = arith.addi %square, %c1 : i32
    scf.yield %i1, %j1 : i32, i32
  }
  return %0#0, %0#1 : i32, i32
}
