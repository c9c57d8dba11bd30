// An import sees the stores before it, an alias writes its storage, and each string is a buffer of its own.
// count: hal.tensor.import == 2
// count: hal.tensor.alias == 1
// count: util.string.itoa == 2
util.func public @f(%b: !hal.buffer, %v: i32, %i: index) -> (tensor<4xi32>, tensor<4xi32>, !util.buffer, !util.buffer) {
  %0 = hal.tensor.import %b : !hal.buffer -> tensor<4xi32>
  hal.buffer.store<%b : !hal.buffer>[%i] value(%v : i32)
  %1 = hal.tensor.import %b : !hal.buffer -> tensor<4xi32>
  %2 = hal.tensor.alias %0 : tensor<4xi32> to %b : !hal.buffer
  %3 = util.string.itoa %i : index -> !util.buffer
  %4 = util.string.itoa %i : index -> !util.buffer
  util.return %0, %1, %3, %4 : tensor<4xi32>, tensor<4xi32>, !util.buffer, !util.buffer
}
