// With its own constant each twin folds to almost nothing. Merged, neither would.
// calls: main(3); main(11)
// gives: [5]; [13]
// at most: ops=10, functions=2
func.func private @left(%x: i32, %k: i32) -> i32 {
  %0 = arith.muli %x, %k : i32
  %1 = arith.xori %0, %k : i32
  %2 = arith.muli %1, %0 : i32
  %3 = arith.andi %2, %k : i32
  %4 = arith.addi %3, %x : i32
  return %4 : i32
}
func.func private @right(%x: i32, %k: i32) -> i32 {
  %0 = arith.muli %x, %k : i32
  %1 = arith.xori %0, %k : i32
  %2 = arith.muli %1, %0 : i32
  %3 = arith.andi %2, %k : i32
  %4 = arith.addi %3, %x : i32
  return %4 : i32
}
func.func @main(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %0 = call @left(%x, %c0) : (i32, i32) -> i32
  %1 = call @right(%0, %x) : (i32, i32) -> i32
  return %1 : i32
}
