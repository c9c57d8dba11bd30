// The two choices are equal, but only the first stands where its loop is short.
// calls: main(3, 1); main(31, 1)
// gives: [0, 0]; [1, 2]
// at most: ops=30
func.func @main(%n: i32, %flag: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c10 = arith.constant 10 : i32
  %c15 = arith.constant 15 : i32
  %d = arith.cmpi ne, %flag, %c0 : i32
  %short = arith.cmpi ult, %n, %c10 : i32
  %outer = scf.if %short -> i32 {
    %first = scf.if %d -> i32 {
      %w = scf.while (%i = %c0) : (i32) -> i32 {
        %more = arith.cmpi ult, %i, %n : i32
        scf.condition(%more) %i : i32
      } do {
      ^bb0(%j: i32):
        %next = arith.addi %j, %c1 : i32
        scf.yield %next : i32
      }
      %q = arith.divui %w, %c15 : i32
      scf.yield %q : i32
    } else {
      scf.yield %c0 : i32
    }
    scf.yield %first : i32
  } else {
    scf.yield %c1 : i32
  }
  %second = scf.if %d -> i32 {
    %w = scf.while (%i = %c0) : (i32) -> i32 {
      %more = arith.cmpi ult, %i, %n : i32
      scf.condition(%more) %i : i32
    } do {
    ^bb0(%j: i32):
      %next = arith.addi %j, %c1 : i32
      scf.yield %next : i32
    }
    %q = arith.divui %w, %c15 : i32
    scf.yield %q : i32
  } else {
    scf.yield %c0 : i32
  }
  return %outer, %second : i32, i32
}
