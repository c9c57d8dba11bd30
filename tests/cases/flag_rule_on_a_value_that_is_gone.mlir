// Each division gives way to a value that is itself replaced: by a loop's only trip, or by what a branch shows.
// calls: once(5, 3); below(20, 3); below(4, 3)
// gives: [5]; [140]; [11]
// at most: ops=20
func.func @once(%x: i32, %y: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r = scf.for %i = %c0 to %c1 step %c1 iter_args(%carried = %x) -> i32 : i32 {
    %product = arith.muli %carried, %y overflow<nsw> : i32
    %q = arith.divsi %product, %y : i32
    %next = arith.addi %q, %i : i32
    scf.yield %next : i32
  }
  return %r : i32
}
func.func @below(%n: i32, %y: i32) -> i32 {
  %c10 = arith.constant 10 : i32
  %c15 = arith.constant 15 : i32
  %small = arith.cmpi ult, %n, %c10 : i32
  %r = scf.if %small -> i32 {
    %low = arith.andi %n, %c15 : i32
    %product = arith.muli %low, %y overflow<nsw> : i32
    %q = arith.divsi %product, %y : i32
    %u = arith.addi %q, %y : i32
    %v = arith.addi %u, %n : i32
    scf.yield %v : i32
  } else {
    %low = arith.andi %n, %c15 : i32
    %product = arith.muli %low, %y overflow<nsw> : i32
    %q = arith.divsi %product, %y : i32
    %u = arith.addi %q, %y : i32
    %v = arith.muli %u, %n : i32
    scf.yield %v : i32
  }
  return %r : i32
}
