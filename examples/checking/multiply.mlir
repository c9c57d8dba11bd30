// The same as divide.mlir, by a product with 2^34 / 5, rounded up.
func.func @fifth(%x: i32) -> i32 {
  %wide = arith.extui %x : i32 to i64
  %inverse = arith.constant 3435973837 : i64
  %places = arith.constant 34 : i64
  %product = arith.muli %wide, %inverse : i64
  %shifted = arith.shrui %product, %places : i64
  %q = arith.trunci %shifted : i64 to i32
  return %q : i32
}
