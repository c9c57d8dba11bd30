func.func @fifth(%x: i32) -> i32 {
  %five = arith.constant 5 : i32
  %q = arith.divui %x, %five : i32
  return %q : i32
}
