// Both `if`s give the product, and have the same operand. That does not make their arms the same.
// lacks: nuw
func.func @main(%c: i1, %a: i8, %b: i8) -> (i8, i8) {
  %promising = scf.if %c -> i8 {
    %0 = arith.muli %a, %b overflow<nuw> : i8
    scf.yield %0 : i8
  } else {
    %0 = arith.muli %a, %b overflow<nuw> : i8
    scf.yield %0 : i8
  }
  %plain = scf.if %c -> i8 {
    %0 = arith.muli %a, %b : i8
    scf.yield %0 : i8
  } else {
    %0 = arith.muli %a, %b : i8
    scf.yield %0 : i8
  }
  return %promising, %plain : i8, i8
}
