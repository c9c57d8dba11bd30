// ((A B) C) D takes 48,000 multiplications, and (A (B C)) D takes 26,000. The two transposes cancel.
//
//   eggfold opt stablehlo.mlir --rules stablehlo.egg --cost latency
func.func @chain(%a: tensor<40x20xi32>, %b: tensor<20x30xi32>, %c: tensor<30x10xi32>, %d: tensor<10x30xi32>)
    -> tensor<40x30xi32> {
  %ab = stablehlo.dot %a, %b : (tensor<40x20xi32>, tensor<20x30xi32>) -> tensor<40x30xi32>
  %flipped = stablehlo.transpose %ab, dims = [1, 0] : (tensor<40x30xi32>) -> tensor<30x40xi32>
  %back = stablehlo.transpose %flipped, dims = [1, 0] : (tensor<30x40xi32>) -> tensor<40x30xi32>
  %abc = stablehlo.dot %back, %c : (tensor<40x30xi32>, tensor<30x10xi32>) -> tensor<40x10xi32>
  %abcd = stablehlo.dot %abc, %d : (tensor<40x10xi32>, tensor<10x30xi32>) -> tensor<40x30xi32>
  return %abcd : tensor<40x30xi32>
}
