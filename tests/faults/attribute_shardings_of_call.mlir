// Both kinds of sharding lose the entry of the result that goes.
// has: sdy\.sharding_per_value<\[<@mesh, \[\{"y"\}\]>\]>
// has: mhlo\.sharding = "\{devices=\[2\]<=\[2\]\}"
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func private @g(%a: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) attributes {no_inline} {
  %0 = stablehlo.sine %a : tensor<4xf32>
  %1 = stablehlo.cosine %a : tensor<4xf32>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0:2 = call @g(%x) {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"x"}]>, <@mesh, [{"y"}]>]>} : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  %1:2 = call @g(%0#1) {mhlo.sharding = "{{replicated}, {devices=[2]<=[2]}}"} : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  return %1#1 : tensor<4xf32>
}
