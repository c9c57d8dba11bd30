// The result is the first argument. The two start equal and differ from the second call on, so
// assuming them equal must not make their operands equal.
// calls: main(3, 2); main(5, 0); main(1, 3)
// gives: [12]; [5]; [10]
func.func private @first(%a: i32, %b: i32, %n: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %more = arith.cmpi sgt, %n, %c0 : i32
  %r = scf.if %more -> (i32) {
    %left = arith.subi %n, %c1 : i32
    %next = arith.addi %b, %n : i32
    %0:2 = func.call @first(%a, %next, %left) : (i32, i32, i32) -> (i32, i32)
    %sum = arith.addi %0#0, %0#1 : i32
    scf.yield %sum : i32
  } else {
    scf.yield %b : i32
  }
  return %a, %r : i32, i32
}
func.func @main(%x: i32, %n: i32) -> i32 {
  %c3 = arith.constant 3 : i32
  %few = arith.andi %n, %c3 : i32
  %0:2 = call @first(%x, %x, %few) : (i32, i32, i32) -> (i32, i32)
  return %0#1 : i32
}
