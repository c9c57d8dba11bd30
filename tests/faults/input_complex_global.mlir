// Complex constants merge like any others, as splats and in globals too.
// count: util.global == 0
// has: return (%\w+), \1 :
util.global private @g = dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>
util.func public @f() -> (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) {
  %0 = stablehlo.constant dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>
  %1 = util.global.load @g : tensor<2xcomplex<f32>>
  util.return %0, %1 : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>
}
