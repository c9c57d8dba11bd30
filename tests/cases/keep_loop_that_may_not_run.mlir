// The loop yields 7, but only if it runs.
// calls: main(0, 3); main(2, 3)
// gives: [3]; [7]
func.func @main(%n: i32, %x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c7 = arith.constant 7 : i32
  %few = arith.andi %n, %c7 : i32
  %0 = scf.for %i = %c0 to %few step %c1 iter_args(%a = %x) -> (i32) : i32 {
    scf.yield %c7 : i32
  }
  return %0 : i32
}
