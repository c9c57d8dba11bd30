// A custom call runs code that we cannot see.
// count: ml_program.global_load == 1
ml_program.global private mutable @count(0 : i32) : i32
func.func @on_item(%x: i32) {
  ml_program.global_store @count = %x : i32
  return
}
func.func @count_items() -> i32 {
  %zero = arith.constant 0 : i32
  ml_program.global_store @count = %zero : i32
  stablehlo.custom_call @each_item() {has_side_effect = true} : () -> ()
  %n = ml_program.global_load @count : i32
  return %n : i32
}
