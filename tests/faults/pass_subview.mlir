// AFTER is what mlir-opt --fold-memref-alias-ops makes of it.
// run: check {} pass_subview.after --examples 20
module {
  func.func @f(%arg0: memref<8x8xi32>) -> i32 {
    %c1 = arith.constant 1 : index
    %subview = memref.subview %arg0[%c1, 2] [4, 4] [1, 1] : memref<8x8xi32> to memref<4x4xi32, strided<[8, 1], offset: ?>>
    %0 = memref.load %subview[%c1, %c1] : memref<4x4xi32, strided<[8, 1], offset: ?>>
    return %0 : i32
  }
}
