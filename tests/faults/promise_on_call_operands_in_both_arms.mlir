// The last call equals the result of the `if`, which stands for it only without the arms' `nsw`.
// run: opt {}
// count: arith.addi <= 1
// lacks: nsw
func.func @square(%x: i32) -> i32 {
  %0 = arith.muli %x, %x : i32
  return %0 : i32
}
func.func private @effect()
func.func @main(%c: i1, %a: i32, %b: i32) -> (i32, i32) {
  %either = scf.if %c -> i32 {
    func.call @effect() : () -> ()
    %0 = arith.addi %a, %b overflow<nsw> : i32
    %1 = func.call @square(%0) : (i32) -> i32
    scf.yield %1 : i32
  } else {
    %0 = arith.addi %a, %b overflow<nsw> : i32
    %1 = func.call @square(%0) : (i32) -> i32
    scf.yield %1 : i32
  }
  %2 = arith.addi %a, %b : i32
  %3 = func.call @square(%2) : (i32) -> i32
  return %either, %3 : i32, i32
}
