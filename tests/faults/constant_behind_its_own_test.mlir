// Each value changes only behind a test of itself that fails: at a call, a return, a store and a back edge.
// The test in @near_miss passes, so its product stays.
// count: arith.cmpi == 1
// count: arith.muli == 1
// count: ml_program.global == 0
func.func private @more() -> i1
func.func private @show(i64)
ml_program.global private mutable @mode(1 : i64) : i64
func.func private @retry(%n: i64) {
  %nine = arith.constant 9 : i64
  %hundred = arith.constant 100 : i64
  %over = arith.cmpi sgt, %n, %nine : i64
  scf.if %over {
    func.call @retry(%hundred) : (i64) -> ()
  }
  call @show(%n) : (i64) -> ()
  return
}
func.func private @clamp(%n: i64) -> i64 {
  %nine = arith.constant 9 : i64
  %over = arith.cmpi sgt, %n, %nine : i64
  cf.cond_br %over, ^limit, ^same
^limit:
  return %nine : i64
^same:
  return %n : i64
}
func.func private @near_miss(%n: i64) {
  %nine = arith.constant 9 : i64
  %under = arith.cmpi slt, %n, %nine : i64
  scf.if %under {
    %square = arith.muli %n, %n : i64
    func.call @near_miss(%square) : (i64) -> ()
  }
  call @show(%n) : (i64) -> ()
  return
}
func.func @main() -> (i64, i64) {
  %four = arith.constant 4 : i64
  call @retry(%four) : (i64) -> ()
  call @near_miss(%four) : (i64) -> ()
  %mode = ml_program.global_load @mode : i64
  %odd = arith.cmpi eq, %mode, %four : i64
  scf.if %odd {
    ml_program.global_store @mode = %four : i64
  }
  cf.br ^loop(%four : i64)
^loop(%n: i64):
  %changed = arith.cmpi ne, %n, %four : i64
  %square = arith.muli %n, %n : i64
  cf.cond_br %changed, ^loop(%square : i64), ^body
^body:
  %next = call @clamp(%n) : (i64) -> i64
  %again = call @more() : () -> i1
  cf.cond_br %again, ^loop(%next : i64), ^done
^done:
  return %n, %mode : i64, i64
}
