// An op under a mask is not the same op without it.
func.func @f(%v: vector<4xi32>, %m: vector<4xi1>) -> (i32,i32) {
 %a = vector.reduction <add>, %v : vector<4xi32> into i32
 %b = vector.mask %m { vector.reduction <add>, %v : vector<4xi32> into i32 } : vector<4xi1> -> i32
 return %a,%b : i32,i32 }
