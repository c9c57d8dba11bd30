// Each call hands back its first argument. The second call gets different operands, which stay different.
// calls: main(3, 9); main(4, 4)
// gives: [3, 81]; [4, 256]
func.func private @log(i32)
func.func private @pick(%a: i32, %b: i32) -> (i32, i32) {
  call @log(%b) : (i32) -> ()
  %0 = arith.muli %b, %b : i32
  return %a, %0 : i32, i32
}
func.func @main(%x: i32, %y: i32) -> (i32, i32) {
  %0:2 = call @pick(%x, %x) : (i32, i32) -> (i32, i32)
  %1:2 = call @pick(%0#0, %0#1) : (i32, i32) -> (i32, i32)
  return %1#0, %1#1 : i32, i32
}
