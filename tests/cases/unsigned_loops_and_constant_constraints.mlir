// Unsigned, -1 is the largest bound: the first loop never runs, and the second once. The affine.if always goes one way.
// calls: main(3); main(10)
// gives: [9]; [23]
// at most: ops=6, globals=0, signature=0
func.func @main(%x: i8) -> i8 {
  %one = arith.constant 1 : i8
  %three = arith.constant 3 : i8
  %low = arith.constant 127 : i8
  %high = arith.constant -128 : i8
  %largest = arith.constant -1 : i8
  %never = scf.for unsigned %i = %largest to %one step %one iter_args(%a = %x) -> i8 : i8 {
    %next = arith.muli %a, %a : i8
    scf.yield %next : i8
  }
  %once = scf.for unsigned %i = %low to %high step %one iter_args(%a = %never) -> i8 : i8 {
    %next = arith.addi %a, %a : i8
    scf.yield %next : i8
  }
  %five = arith.constant 5 : index
  %r = affine.if affine_set<(d) : (d - 2 >= 0)>(%five) -> i8 {
    %more = arith.addi %once, %three : i8
    affine.yield %more : i8
  } else {
    affine.yield %once : i8
  }
  return %r : i8
}
