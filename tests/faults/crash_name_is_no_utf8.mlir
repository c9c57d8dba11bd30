// A symbol's name may hold any bytes.
// count: func.func == 2
// count: arith.addi == 0
func.func @"\FF"(%x: i32) -> i32 {
  %a = arith.constant 2 : i32
  %b = arith.addi %a, %a : i32
  %c = arith.muli %x, %b : i32
  return %c : i32
}
func.func @"\FE"(%x: i32) -> i32 {
  %b = arith.constant 4 : i32
  %c = arith.muli %x, %b : i32
  return %c : i32
}
