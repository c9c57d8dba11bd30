// A loop with an attribute that no table explains keeps what it carries, and stays though it runs once.
// has: :2 = scf\.for
func.func @f(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %c1 step %c1 iter_args(%dead = %x, %a = %x) -> (i32, i32) {
    %b = arith.muli %a, %a : i32
    scf.yield %dead, %b : i32, i32
  } {my.reductions = [1]}
  return %r#1 : i32
}
