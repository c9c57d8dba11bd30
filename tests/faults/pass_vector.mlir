// AFTER is what mlir-opt --canonicalize makes of it.
// run: check {} pass_vector.after --examples 20
module {
  func.func @f(%arg0: i32, %arg1: i32) -> i32 {
    %0 = vector.broadcast %arg0 : i32 to vector<4xi32>
    %1 = vector.insert %arg1, %0 [1] : i32 into vector<4xi32>
    %2 = vector.extract %1[1] : i32 from vector<4xi32>
    %3 = vector.reduction <add>, %1, %2 : vector<4xi32> into i32
    return %3 : i32
  }
}
