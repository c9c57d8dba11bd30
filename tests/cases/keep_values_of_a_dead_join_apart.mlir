// No edge to ^j is ever taken. Its arguments are 1 and 2 on each, and must not become equal.
// calls: main(1)
// gives: [2]
// at most: ops=4, globals=0, signature=2
func.func @main(%c: i1) -> i32 {
  %f = arith.constant false
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  cf.cond_br %f, ^j(%one, %two : i32, i32), ^k
^k:
  cf.cond_br %f, ^j(%one, %two : i32, i32), ^e
^j(%a: i32, %b: i32):
  %s = arith.addi %a, %b : i32
  return %s : i32
^e:
  return %two : i32
}
