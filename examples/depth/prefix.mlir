// The running sums of four numbers. Three additions in a row are the fewest; with a fourth, none is more than two deep.
func.func @prefix(%a: i32, %b: i32, %c: i32, %d: i32) -> (i32, i32, i32) {
  %ab = arith.addi %a, %b : i32
  %abc = arith.addi %ab, %c : i32
  %abcd = arith.addi %abc, %d : i32
  return %ab, %abc, %abcd : i32, i32, i32
}
