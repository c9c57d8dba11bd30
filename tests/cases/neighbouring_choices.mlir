// Two choices on one condition are one.
// calls: main(1, 3); main(0, 3)
// gives: []; []
// at most: ops=10
func.func private @ask(i32) -> i32
func.func private @log(i32)
func.func @main(%c: i1, %x: i32) {
  %0 = scf.if %c -> (i32) {
    %1 = func.call @ask(%x) : (i32) -> i32
    scf.yield %1 : i32
  } else {
    scf.yield %x : i32
  }
  scf.if %c {
    func.call @log(%0) : (i32) -> ()
  }
  call @log(%0) : (i32) -> ()
  return
}
