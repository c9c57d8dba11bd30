// Only the whole program shows that @layer's weights never change. Then their product is made once, and x needs one.
util.global private @first = #flow.parameter.named<"model"::"first"> : tensor<256x256xf32>
util.global private @second = #flow.parameter.named<"model"::"second"> : tensor<256x256xf32>
util.func private @layer(%x: tensor<16x256xf32>, %a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<16x256xf32> {
  %0 = stablehlo.dot %x, %a : (tensor<16x256xf32>, tensor<256x256xf32>) -> tensor<16x256xf32>
  %1 = stablehlo.dot %0, %b : (tensor<16x256xf32>, tensor<256x256xf32>) -> tensor<16x256xf32>
  util.return %1 : tensor<16x256xf32>
}
util.func private @model(%x: tensor<16x256xf32>, %a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<16x256xf32> {
  %0 = util.call @layer(%x, %a, %b) : (tensor<16x256xf32>, tensor<256x256xf32>, tensor<256x256xf32>) -> tensor<16x256xf32>
  %1 = stablehlo.tanh %0 : tensor<16x256xf32>
  util.return %1 : tensor<16x256xf32>
}
util.func public @main(%x: tensor<16x256xf32>) -> tensor<16x256xf32> {
  %a = util.global.load @first : tensor<256x256xf32>
  %b = util.global.load @second : tensor<256x256xf32>
  %0 = util.call @model(%x, %a, %b) : (tensor<16x256xf32>, tensor<256x256xf32>, tensor<256x256xf32>) -> tensor<16x256xf32>
  util.return %0 : tensor<16x256xf32>
}
