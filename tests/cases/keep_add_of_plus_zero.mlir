// Adding 0.0 turns -0.0 into 0.0, so the addition stays.
// calls: main(-0.0); main(1.5)
// gives: [0.0]; [1.5]
func.func @main(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %0 = arith.addf %x, %zero : f32
  return %0 : f32
}
