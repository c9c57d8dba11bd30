// Each of these loops, choices and regions runs once or never.
// lacks: scf\.|affine\.|alloca_scope|@never
// count: tensor.insert_slice == 1
// count: arith.subi == 1
// count: cf.cond_br == 1
// has: constant -6 : i8
// then: mlir-opt-22
func.func private @never()
func.func private @show(index)
func.func private @show_byte(i8)
func.func @unsigned() {
  %one = arith.constant 1 : i8
  %four = arith.constant 4 : i8
  %below = arith.constant 126 : i8
  %above = arith.constant 129 : i8
  %high = arith.constant 250 : i8
  %higher = arith.constant 251 : i8
  scf.for unsigned %i = %high to %four step %one : i8 {
    func.call @never() : () -> ()
  }
  scf.for unsigned %i = %high to %higher step %one : i8 {
    func.call @show_byte(%i) : (i8) -> ()
  }
  scf.for unsigned %i = %below to %above step %four : i8 {
    func.call @show_byte(%i) : (i8) -> ()
  }
  return
}
func.func @parallel(%n: index, %x: i32, %y: i32, %whole: tensor<4xf32>, %part: tensor<1xf32>) -> (i32, i32, tensor<4xf32>) {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %none = scf.parallel (%i, %j) = (%one, %n) to (%n, %n) step (%one, %one) init(%x) -> i32 {
    func.call @never() : () -> ()
    scf.reduce(%y : i32) {
    ^bb0(%a: i32, %b: i32):
      scf.reduce.return %b : i32
    }
  }
  %once = scf.parallel (%i) = (%one) to (%two) step (%one) init(%x) -> i32 {
    scf.reduce(%y : i32) {
    ^bb0(%a: i32, %b: i32):
      %c = arith.subi %a, %b : i32
      scf.reduce.return %c : i32
    }
  }
  %filled = scf.forall (%i) = (2) to (3) step (1) shared_outs(%out = %whole) -> tensor<4xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  scf.forall (%i, %j) in (%n, 0) {
    func.call @never() : () -> ()
  }
  return %none, %once, %filled : i32, i32, tensor<4xf32>
}
func.func @maps(%n: index) -> index {
  %three = arith.constant 3 : index
  affine.for %i = %three to 2 {
    func.call @never() : () -> ()
  }
  %last = affine.for %i = 7 to 9 step 2 iter_args(%carried = %n) -> index {
    func.call @show(%carried) : (index) -> ()
    affine.yield %i : index
  }
  affine.if affine_set<(d0) : (d0 - 2 >= 0, d0 - 4 == 0)>(%three) {
    func.call @never() : () -> ()
  }
  affine.if affine_set<(d0) : (d0 - 3 >= 0, d0 mod 3 == 0)>(%three) {
    func.call @show(%three) : (index) -> ()
  } else {
    func.call @never() : () -> ()
  }
  return %last : index
}
func.func @blocks(%c: i1, %m: index, %n: index) -> index {
  %chosen = scf.execute_region -> index {
    cf.cond_br %c, ^first, ^second
  ^first:
    func.call @show(%m) : (index) -> ()
    scf.yield %m : index
  ^second:
    scf.yield %n : index
  }
  memref.alloca_scope {
    func.call @show(%chosen) : (index) -> ()
  }
  return %chosen : index
}
