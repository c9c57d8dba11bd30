// The carried value has another type than its initial value.
func.func @f(%p: tensor<i1>, %x: tensor<4xf32>) -> tensor<?xf32> {
 %r = "stablehlo.while"(%x) ({ ^b(%a: tensor<?xf32>): stablehlo.return %p : tensor<i1> }, { ^b(%a: tensor<?xf32>): stablehlo.return %a : tensor<?xf32> }) : (tensor<4xf32>) -> tensor<?xf32>
 return %r : tensor<?xf32> }
