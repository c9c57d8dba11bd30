// AFTER is what mlir-opt --affine-loop-tile=tile-size=2 makes of it.
// run: check {} pass_affine_tile.after --examples 20
module {
  func.func @f(%arg0: memref<4x6xi32>, %arg1: memref<6x5xi32>, %arg2: memref<4x5xi32>) {
    affine.for %arg3 = 0 to 4 {
      affine.for %arg4 = 0 to 5 {
        affine.for %arg5 = 0 to 6 {
          %0 = affine.load %arg0[%arg3, %arg5] : memref<4x6xi32>
          %1 = affine.load %arg1[%arg5, %arg4] : memref<6x5xi32>
          %2 = affine.load %arg2[%arg3, %arg4] : memref<4x5xi32>
          %3 = arith.muli %0, %1 : i32
          %4 = arith.addi %2, %3 : i32
          affine.store %4, %arg2[%arg3, %arg4] : memref<4x5xi32>
        }
      }
    }
    return
  }
}
