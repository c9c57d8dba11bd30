// Near misses: another index, a part that was overwritten, a divisor of zero, and a size that a cast claims behind a test.
// count: tensor.extract == 1
// count: llvm.extractvalue == 1
// count: vector.extract == 1
// count: affine.apply == 1
// count: tensor.dim == 1
// count: arith.cmpi == 1
!pair = !llvm.struct<(i64, struct<(f32, f32)>)>
func.func private @use(tensor<?xf32>)
func.func @main(%t: tensor<?xf32>, %s: !pair, %v: vector<4xf32>, %x: f32, %i: index, %j: index)
    -> (f32, !llvm.struct<(f32, f32)>, f32, index, index) {
  %zero = arith.constant 0 : index
  %five = arith.constant 5 : index
  %0 = tensor.insert %x into %t[%i] : tensor<?xf32>
  %1 = tensor.extract %0[%j] : tensor<?xf32>
  %2 = llvm.insertvalue %x, %s[1, 0] : !pair
  %3 = llvm.extractvalue %2[1] : !pair
  %4 = vector.insert %x, %v[%i] : f32 into vector<4xf32>
  %5 = vector.extract %4[2] : f32 from vector<4xf32>
  %6 = affine.apply affine_map<(a)[b] -> (a floordiv b)>(%five)[%zero]
  %size = tensor.dim %t, %zero : tensor<?xf32>
  %fits = arith.cmpi eq, %size, %five : index
  scf.if %fits {
    %fixed = tensor.cast %t : tensor<?xf32> to tensor<5xf32>
    %open = tensor.cast %fixed : tensor<5xf32> to tensor<?xf32>
    func.call @use(%open) : (tensor<?xf32>) -> ()
  }
  return %1, %3, %5, %6, %size : f32, !llvm.struct<(f32, f32)>, f32, index, index
}
