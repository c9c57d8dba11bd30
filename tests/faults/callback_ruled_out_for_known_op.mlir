// An assertion calls nothing, so the store reaches the load.
// count: ml_program.global_load == 0
ml_program.global private mutable @count(0 : i32) : i32
func.func @on_item(%x: i32) {
  ml_program.global_store @count = %x : i32
  return
}
func.func @count_items(%c: i1) -> i32 {
  %zero = arith.constant 0 : i32
  ml_program.global_store @count = %zero : i32
  cf.assert %c, "no"
  %n = ml_program.global_load @count : i32
  return %n : i32
}
