// (s - y) - s is -y, but poison when the shift is too long. The plain negation must not become it.
// calls: main(3, 4, 200, 0); main(3, 4, 1, 1)
// gives: [3, 3, 252]; [252, 2, 252]
func.func @main(%x: i8, %y: i8, %n: i8, %safe: i1) -> (i8, i8, i8) {
  %s = arith.shli %x, %n : i8
  %a = arith.subi %s, %y : i8
  %risky = arith.subi %a, %s : i8
  %0 = arith.select %safe, %risky, %x : i8
  %1 = arith.select %safe, %a, %x : i8
  %c0 = arith.constant 0 : i8
  %plain = arith.subi %c0, %y : i8
  return %0, %1, %plain : i8, i8, i8
}
