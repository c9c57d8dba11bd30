// A table says that this op calls nothing.
// run: opt {} --dialect callback_ruled_out_by_table.toml
// count: ml_program.global_load == 0
ml_program.global private mutable @count(0 : i32) : i32
func.func @on_item(%x: i32) {
  ml_program.global_store @count = %x : i32
  return
}
func.func @count_items() -> i32 {
  %zero = arith.constant 0 : i32
  ml_program.global_store @count = %zero : i32
  "my.run"() : () -> ()
  %n = ml_program.global_load @count : i32
  return %n : i32
}
