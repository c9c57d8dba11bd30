// The first loop runs. So does the second, whose upper bound is large and not negative.
// calls: main(3)
// gives: [7, 7]
// at most: ops=8
func.func @main(%x: i8) -> (i8, i8) {
  %c1 = arith.constant 1 : i8
  %c7 = arith.constant 7 : i8
  %large = arith.constant -100 : i8
  %0 = scf.for unsigned %i = %c1 to %c7 step %c1 iter_args(%a = %x) -> (i8) : i8 {
    scf.yield %c7 : i8
  }
  %1 = scf.for unsigned %i = %c1 to %large step %c1 iter_args(%a = %x) -> (i8) : i8 {
    scf.yield %c7 : i8
  }
  return %0, %1 : i8, i8
}
