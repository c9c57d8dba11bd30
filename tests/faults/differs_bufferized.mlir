// mlir-opt-22 --one-shot-bufferize is right here.
// run: check {} differs_bufferized.after
// exit: 0
func.func @f(%x: tensor<4xi32>, %v: i32) -> tensor<4xi32> {
  %c1 = arith.constant 1 : index
  %y = tensor.insert %v into %x[%c1] : tensor<4xi32>
  return %y : tensor<4xi32>
}
