// Two accumulators that always hold the same tensor.
util.global private mutable @sum = dense<1.0> : tensor<2xf32>
util.global private mutable @copy = dense<1.0> : tensor<2xf32>
util.func public @step(%x: tensor<2xf32>) -> tensor<2xf32> {
  %sum = util.global.load @sum : tensor<2xf32>
  %copy = util.global.load @copy : tensor<2xf32>
  %0 = arith.addf %sum, %x : tensor<2xf32>
  %1 = arith.addf %copy, %x : tensor<2xf32>
  util.global.store %0, @sum : tensor<2xf32>
  util.global.store %1, @copy : tensor<2xf32>
  %2 = arith.addf %0, %1 : tensor<2xf32>
  %3 = arith.mulf %2, %x : tensor<2xf32>
  util.return %3 : tensor<2xf32>
}
