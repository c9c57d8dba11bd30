// Scales a vector to length 1. One reciprocal and three products are quicker than three divisions, but the first
// division to switch pays for the reciprocal alone. So `greedy`, which tries one switch at a time, keeps all three,
// and `ilp` switches them together:
//
//   eggfold compare normalize.mlir --rules reciprocal.egg --cost latency --cost size
func.func @normalize(%x: f32, %y: f32, %z: f32) -> (f32, f32, f32) {
  %xx = arith.mulf %x, %x : f32
  %yy = arith.mulf %y, %y : f32
  %zz = arith.mulf %z, %z : f32
  %plane = arith.addf %xx, %yy : f32
  %square = arith.addf %plane, %zz : f32
  %length = math.sqrt %square : f32
  %u = arith.divf %x, %length : f32
  %v = arith.divf %y, %length : f32
  %w = arith.divf %z, %length : f32
  return %u, %v, %w : f32, f32, f32
}
