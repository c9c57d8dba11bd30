// What JAX writes for `shard_map` and `with_sharding_constraint` has `sdy` ops, with a call in one of them.
// count: stablehlo.tanh == 1
// has: "sdy\.manual_computation"\(.*manual_axes\{"x"\}.*\(\{\n *\^bb0
// has: "sdy\.sharding_constraint"\(%\w+\) <\{sharding = #sdy\.sharding<@mesh, \[\{"x", \?\}\], replicated=\{"y"\}>\}>
// has: "sdy\.sharding_group"
sdy.mesh @mesh = <["x"=2, "y"=2]> {stablehlo.mesh = {axes = [{name = "x", size = 2 : i64}, {name = "y", size = 2 : i64}]}}
func.func public @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %0 = sdy.manual_computation(%arg0) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} (%arg1: tensor<4xf32>) {
    %2 = stablehlo.tanh %arg1 : tensor<4xf32>
    %3 = stablehlo.tanh %arg1 : tensor<4xf32>
    %4 = func.call @both(%2, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    sdy.return %4 : tensor<4xf32>
  } : (tensor<8xf32>) -> tensor<8xf32>
  %1 = sdy.sharding_constraint %0 <@mesh, [{"x", ?}], replicated={"y"}> : tensor<8xf32> loc("f.py":1:2)
  sdy.sharding_group %1 group_id=0 : tensor<8xf32>
  return %1 : tensor<8xf32>
}
func.func private @both(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.atan2 %a, %b : tensor<4xf32>
  return %0 : tensor<4xf32>
}
