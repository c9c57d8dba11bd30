// A switch on a constant of an unusual width goes the right way.
// calls: main(3)
// gives: [9]
// at most: ops=3
func.func @main(%x: i32) -> i32 {
  %c = arith.constant -3 : i5
  cf.switch %c : i5, [default: ^same, 2: ^same, -3: ^square]
^same:
  return %x : i32
^square:
  %0 = arith.muli %x, %x : i32
  return %0 : i32
}
