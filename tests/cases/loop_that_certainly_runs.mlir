// Constant bounds show that the loop runs, so its results are what it yields: 7, and one sum twice.
// calls: main(1, 2); main(5, 5)
// gives: [7, 0, 22]; [7, 0, 26]
// at most: ops=8
func.func @main(%x: i32, %y: i32) -> (i32, i32, i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c7 = arith.constant 7 : i32
  %0:3 = scf.for %i = %c0 to %c7 step %c1 iter_args(%a = %x, %b = %x, %c = %y) -> (i32, i32, i32) : i32 {
    %sum = arith.addi %b, %i : i32
    scf.yield %c7, %sum, %sum : i32, i32, i32
  }
  %1 = arith.subi %0#1, %0#2 : i32
  return %0#0, %1, %0#1 : i32, i32, i32
}
