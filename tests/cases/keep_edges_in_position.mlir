// Each argument gets x along the first edge and y along another, which is not the same one.
// calls: main(0, 7, 2); main(1, 7, 2); main(2, 7, 2); main(3, 7, 2)
// gives: [7, 2]; [7, 2]; [2, 2]; [7, 7]
func.func @main(%k: i32, %x: i32, %y: i32) -> (i32, i32) {
  cf.switch %k : i32, [
    default: ^join(%x, %x : i32, i32),
    0: ^join(%x, %y : i32, i32),
    1: ^join(%x, %y : i32, i32),
    2: ^join(%y, %y : i32, i32)
  ]
^join(%a: i32, %b: i32):
  return %a, %b : i32, i32
}
