// Without `has_side_effect`, a custom call may still write a buffer, or be a collective. Only the third may go.
// count: stablehlo.custom_call == 2
// lacks: @square
func.func @main(%x: tensor<4xf32>, %m: memref<4xf32>) {
  %0 = stablehlo.custom_call @ragged_all_to_all(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = stablehlo.custom_call @fill(%m) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (memref<4xf32>) -> memref<4xf32>
  %2 = stablehlo.custom_call @square(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return
}
