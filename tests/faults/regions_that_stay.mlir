// Near misses: an unsigned loop that would be empty if it were signed, loops of two trips, a loop that is mapped to
// threads, and regions that mean something. The parallel loop loses only its dimension of one trip.
// count: scf.for == 2
// count: affine.for == 1
// count: affine.if == 1
// count: scf.forall == 1
// count: scf.execute_region == 1
// count: memref.alloca_scope == 1
// has: scf.parallel \(%\w+\) =
func.func private @show(index)
func.func private @show_byte(i8)
func.func private @fill(memref<4xi8>)
func.func @main(%n: index) {
  %four = arith.constant 4 : i8
  %nine = arith.constant 9 : i8
  %high = arith.constant 250 : i8
  scf.for unsigned %i = %four to %high step %four : i8 {
    func.call @show_byte(%i) : (i8) -> ()
  }
  scf.for unsigned %i = %four to %nine step %four : i8 {
    func.call @show_byte(%i) : (i8) -> ()
  }
  affine.for %i = 7 to 10 step 2 {
    func.call @show(%i) : (index) -> ()
  }
  affine.if affine_set<(d0) : (d0 >= 0)>(%n) {
    func.call @show(%n) : (index) -> ()
  }
  scf.forall (%i) in (1) {
    func.call @show(%i) : (index) -> ()
  } {mapping = [#gpu.thread<x>]}
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  scf.parallel (%i, %j) = (%one, %one) to (%two, %n) step (%one, %one) {
    %k = arith.addi %i, %j : index
    func.call @show(%k) : (index) -> ()
  }
  scf.execute_region {
    func.call @show(%n) : (index) -> ()
    scf.yield
  } {test.tag}
  memref.alloca_scope {
    %slot = memref.alloca() : memref<4xi8>
    func.call @fill(%slot) : (memref<4xi8>) -> ()
  }
  return
}
