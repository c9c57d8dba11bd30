// The last `if` equals the block argument, which stands for it only without the arms' `nsw`.
// run: opt {}
// lacks: nsw
func.func private @effect()
func.func @main(%c: i1, %d: i1, %a: i32, %b: i32) -> (i32, i32) {
  cf.cond_br %c, ^left, ^right
^left:
  func.call @effect() : () -> ()
  %0 = arith.addi %a, %b overflow<nsw> : i32
  %1 = scf.if %d -> i32 {
    %square = arith.muli %0, %0 : i32
    scf.yield %square : i32
  } else {
    scf.yield %a : i32
  }
  cf.br ^join(%1 : i32)
^right:
  %2 = arith.addi %a, %b overflow<nsw> : i32
  %3 = scf.if %d -> i32 {
    %square = arith.muli %2, %2 : i32
    scf.yield %square : i32
  } else {
    scf.yield %a : i32
  }
  cf.br ^join(%3 : i32)
^join(%either: i32):
  %4 = arith.addi %a, %b : i32
  %5 = scf.if %d -> i32 {
    %square = arith.muli %4, %4 : i32
    scf.yield %square : i32
  } else {
    scf.yield %a : i32
  }
  return %either, %5 : i32, i32
}
