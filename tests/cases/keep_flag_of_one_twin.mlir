// Two additions merge, and only one promised not to overflow. The other does overflow.
// calls: main(127, 0); main(5, 1)
// gives: [127, 128]; [6, 6]
func.func @main(%x: i8, %safe: i1) -> (i8, i8) {
  %c1 = arith.constant 1 : i8
  %promised = arith.addi %x, %c1 overflow<nsw> : i8
  %plain = arith.addi %x, %c1 : i8
  %0 = arith.select %safe, %promised, %x : i8
  return %0, %plain : i8, i8
}
