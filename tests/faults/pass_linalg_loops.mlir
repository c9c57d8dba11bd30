// AFTER is what mlir-opt --convert-linalg-to-loops makes of it.
// run: check {} pass_linalg_loops.after --examples 20
module {
  func.func @f(%arg0: memref<4x6xi32>, %arg1: memref<6x5xi32>, %arg2: memref<4x5xi32>) {
    linalg.matmul ins(%arg0, %arg1 : memref<4x6xi32>, memref<6x5xi32>) outs(%arg2 : memref<4x5xi32>)
    return
  }
}
