func.func @f(%x: tensor<2x3xi32>, %y: tensor<2x3xi32>) -> (tensor<2x3xi1>, tensor<2x2xi32>, tensor<4x3xi32>) {
  %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xi32>) -> tensor<3x2xi32>
  %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<3x2xi32>) -> tensor<2x3xi32>
  %2 = stablehlo.compare LT, %x, %1, SIGNED : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi1>
  %3 = stablehlo.negate %x : tensor<2x3xi32>
  %4 = stablehlo.negate %y : tensor<2x3xi32>
  %5 = stablehlo.dot_general %3, %4, contracting_dims = [1] x [1] : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x2xi32>
  %6 = stablehlo.abs %x : tensor<2x3xi32>
  %7 = stablehlo.abs %y : tensor<2x3xi32>
  %8 = stablehlo.concatenate %6, %7, dim = 0 : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<4x3xi32>
  return %2, %5, %8 : tensor<2x3xi1>, tensor<2x2xi32>, tensor<4x3xi32>
}
