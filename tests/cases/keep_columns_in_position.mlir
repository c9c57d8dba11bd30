// Each argument gets x twice and y twice, but at different calls.
// calls: main(7, 2)
// gives: []
func.func private @log(i32)
func.func private @show(%a: i32, %b: i32) {
  %0 = arith.subi %a, %b : i32
  call @log(%0) : (i32) -> ()
  return
}
func.func @main(%x: i32, %y: i32) {
  call @show(%x, %x) : (i32, i32) -> ()
  call @show(%x, %y) : (i32, i32) -> ()
  call @show(%y, %x) : (i32, i32) -> ()
  call @show(%y, %y) : (i32, i32) -> ()
  return
}
