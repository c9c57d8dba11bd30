// The only call in the module passes 4, but anyone may call a public function.
// calls: twice(9); main()
// gives: [18]; [8]
func.func @twice(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}
func.func @main() -> i32 {
  %c4 = arith.constant 4 : i32
  %0 = call @twice(%c4) : (i32) -> i32
  return %0 : i32
}
