// Each extract, size, cast and map has a simpler value.
// lacks: extract|insert|\.dim|\.rank|cast |affine\.m|from_elements|broadcast|splat|empty
// count: affine.apply == 1
// has: affine_map<\(d0\) -> \(d0 \+ 3\)>
!pair = !llvm.struct<(i64, struct<(f32, f32)>)>
func.func @fields(%s: !pair, %n: i64, %x: f32, %v: vector<4xf32>, %k: i32) -> (i64, f32) {
  %0 = llvm.insertvalue %n, %s[0] : !pair
  %1 = llvm.insertvalue %x, %0[1, 1] : !pair
  %2 = llvm.extractvalue %1[0] : !pair
  %3 = llvm.insertelement %x, %v[%k : i32] : vector<4xf32>
  %4 = llvm.extractelement %3[%k : i32] : vector<4xf32>
  return %2, %4 : i64, f32
}
func.func @lanes(%x: f32, %y: f32, %v: vector<4xf32>, %i: index) -> (f32, f32, f32) {
  %one = arith.constant 1 : index
  %0 = vector.insert %x, %v[1] : f32 into vector<4xf32>
  %1 = vector.insert %y, %0[2] : f32 into vector<4xf32>
  %2 = vector.extract %1[%one] : f32 from vector<4xf32>
  %3 = vector.from_elements %x, %x, %x, %x, %y, %x : vector<2x3xf32>
  %4 = vector.extract %3[1, 1] : f32 from vector<2x3xf32>
  %5 = vector.insert %y, %v[%i] : f32 into vector<4xf32>
  %6 = vector.extract %5[%i] : f32 from vector<4xf32>
  return %2, %4, %6 : f32, f32, f32
}
func.func @tensors(%t: tensor<?x4xf32>, %row: tensor<1x4xf32>, %x: f32, %i: index, %n: index)
    -> (f32, index, index, tensor<?x4xf32>, tensor<1x4xf32>) {
  %two = arith.constant 2 : index
  %0 = tensor.insert %x into %t[%i, %n] : tensor<?x4xf32>
  %1 = tensor.extract %0[%i, %n] : tensor<?x4xf32>
  %2 = tensor.empty(%i, %n) : tensor<?x3x?xf32>
  %3 = tensor.dim %2, %two : tensor<?x3x?xf32>
  %4 = tensor.rank %t : tensor<?x4xf32>
  %5 = tensor.cast %t : tensor<?x4xf32> to tensor<*xf32>
  %6 = tensor.cast %5 : tensor<*xf32> to tensor<?x4xf32>
  %7 = tensor.insert_slice %row into %t[1, 0] [1, 4] [1, 1] : tensor<1x4xf32> into tensor<?x4xf32>
  %8 = tensor.extract_slice %7[1, 0] [1, 4] [1, 1] : tensor<?x4xf32> to tensor<1x4xf32>
  return %1, %3, %4, %6, %8 : f32, index, index, tensor<?x4xf32>, tensor<1x4xf32>
}
func.func @maps(%i: index, %n: index) -> (index, index, index) {
  %three = arith.constant 3 : index
  %0 = affine.max affine_map<(a) -> ((-a) floordiv 2, (-a) mod 2 - 5)>(%three)
  %1 = affine.apply affine_map<(a)[b] -> (b)>(%i)[%n]
  %2 = affine.apply affine_map<(a)[b] -> (a + b)>(%i)[%three]
  return %0, %1, %2 : index, index, index
}
