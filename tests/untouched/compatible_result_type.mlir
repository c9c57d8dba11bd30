// The result has another type than what the regions give.
func.func @f(%p: tensor<i1>, %x: tensor<4xf32>) -> tensor<?xf32> {
 %r = "stablehlo.if"(%p) ({ stablehlo.return %x : tensor<4xf32> }, { stablehlo.return %x : tensor<4xf32> }) : (tensor<i1>) -> tensor<?xf32>
 return %r : tensor<?xf32> }
