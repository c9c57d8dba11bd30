// The second call never runs, so the arguments are equal. That must not make what it would have passed equal.
// calls: main(7, 9)
// gives: [0, 7, 9]
// at most: ops=4, globals=0, signature=5
func.func private @first(%a: i32, %b: i32) -> i32 {
  return %a : i32
}
func.func @main(%x: i32, %y: i32) -> (i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %r = call @first(%zero, %zero) : (i32, i32) -> i32
  %over = arith.cmpi sgt, %r, %zero : i32
  %s = scf.if %over -> i32 {
    %t = func.call @first(%x, %y) : (i32, i32) -> i32
    scf.yield %t : i32
  } else {
    scf.yield %r : i32
  }
  return %s, %x, %y : i32, i32, i32
}
