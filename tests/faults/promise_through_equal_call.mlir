// The `if` equals the call, which hands back its operand. So that operand stands for a shift that was not exact.
// lacks: exact
func.func private @show(i32)
func.func @same(%x: i32) -> i32 {
  return %x : i32
}
func.func @main(%c: i1, %x: i32, %n: i32) {
  %three = arith.constant 3 : i32
  %promising = arith.shrsi %x, %three exact : i32
  %unused = func.call @same(%promising) : (i32) -> i32
  %either = scf.if %c -> i32 {
    %plain = arith.shrsi %x, %three : i32
    scf.yield %plain : i32
  } else {
    %plain = arith.shrsi %x, %three : i32
    scf.yield %plain : i32
  }
  func.call @show(%either) : (i32) -> ()
  return
}
