// AFTER is what mlir-opt --affine-super-vectorize=virtual-vector-size=4 makes of it.
// run: check {} pass_affine_vectorize.after --examples 20
module {
  func.func @f(%arg0: memref<8xi32>) -> i32 {
    %alloc = memref.alloc() : memref<8xi32>
    %c0_i32 = arith.constant 0 : i32
    affine.for %arg1 = 0 to 8 {
      %0 = affine.load %arg0[%arg1] : memref<8xi32>
      %1 = arith.muli %0, %0 : i32
      affine.store %1, %alloc[%arg1] : memref<8xi32>
      %2 = affine.load %alloc[%arg1] : memref<8xi32>
      affine.store %2, %arg0[%arg1] : memref<8xi32>
    }
    affine.for %arg1 = 0 to 8 {
      %0 = affine.load %alloc[%arg1] : memref<8xi32>
      %1 = arith.addi %0, %0 : i32
      affine.store %1, %arg0[%arg1] : memref<8xi32>
    }
    return %c0_i32 : i32
  }
}
