// Where element i lives in a table with rows of 16, padded to 32, and two bytes to an element.
func.func @address(%i: i32) -> i32 {
  %c2 = arith.constant 2 : i32
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %row = arith.divui %i, %c16 : i32
  %column = arith.remui %i, %c16 : i32
  %start = arith.muli %c32, %row : i32
  %element = arith.addi %start, %column : i32
  %byte = arith.muli %element, %c2 : i32
  return %byte : i32
}
