// ((A B) C) D takes 48,000 multiplications, and (A (B C)) D takes 26,000. The two transposes cancel.
//
//   eggfold opt linalg.mlir --rules linalg.egg --cost latency
func.func @chain(%a: tensor<40x20xi32>, %b: tensor<20x30xi32>, %c: tensor<30x10xi32>, %d: tensor<10x30xi32>)
    -> tensor<40x30xi32> {
  %zero = arith.constant 0 : i32
  %wide = tensor.empty() : tensor<40x30xi32>
  %tall = tensor.empty() : tensor<30x40xi32>
  %thin = tensor.empty() : tensor<40x10xi32>
  %wide_zeros = linalg.fill ins(%zero : i32) outs(%wide : tensor<40x30xi32>) -> tensor<40x30xi32>
  %thin_zeros = linalg.fill ins(%zero : i32) outs(%thin : tensor<40x10xi32>) -> tensor<40x10xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<40x20xi32>, tensor<20x30xi32>)
                      outs(%wide_zeros : tensor<40x30xi32>) -> tensor<40x30xi32>
  %flipped = linalg.transpose ins(%ab : tensor<40x30xi32>) outs(%tall : tensor<30x40xi32>) permutation = [1, 0]
  %back = linalg.transpose ins(%flipped : tensor<30x40xi32>) outs(%wide : tensor<40x30xi32>) permutation = [1, 0]
  %abc = linalg.matmul ins(%back, %c : tensor<40x30xi32>, tensor<30x10xi32>)
                       outs(%thin_zeros : tensor<40x10xi32>) -> tensor<40x10xi32>
  %abcd = linalg.matmul ins(%abc, %d : tensor<40x10xi32>, tensor<10x30xi32>)
                        outs(%wide_zeros : tensor<40x30xi32>) -> tensor<40x30xi32>
  return %abcd : tensor<40x30xi32>
}
