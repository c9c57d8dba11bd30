// The inner choices are equal, but each is decided by the arm that it is in. What uses them may not become one.
// calls: known(1, 2, 4); known(20, 2, 4); ranged(1, 2, 4); ranged(20, 2, 4)
// gives: [7]; [240]; [7]; [240]
// at most: ops=40
func.func @known(%n: i32, %a: i32, %b: i32) -> i32 {
  %c10 = arith.constant 10 : i32
  %c15 = arith.constant 15 : i32
  %small = arith.cmpi ult, %n, %c10 : i32
  %outer = scf.if %small -> i32 {
    %r = scf.if %small -> i32 {
      scf.yield %a : i32
    } else {
      %product = arith.muli %a, %b : i32
      scf.yield %product : i32
    }
    %u = arith.xori %r, %b : i32
    %v = arith.addi %u, %n : i32
    scf.yield %v : i32
  } else {
    %r = scf.if %small -> i32 {
      scf.yield %a : i32
    } else {
      %product = arith.muli %a, %b : i32
      scf.yield %product : i32
    }
    %u = arith.xori %r, %b : i32
    %v = arith.muli %u, %n : i32
    scf.yield %v : i32
  }
  return %outer : i32
}
func.func @ranged(%n: i32, %a: i32, %b: i32) -> i32 {
  %c10 = arith.constant 10 : i32
  %c15 = arith.constant 15 : i32
  %small = arith.cmpi ult, %n, %c10 : i32
  %outer = scf.if %small -> i32 {
    %fits = arith.cmpi ult, %n, %c15 : i32
    %r = scf.if %fits -> i32 {
      scf.yield %a : i32
    } else {
      %product = arith.muli %a, %b : i32
      scf.yield %product : i32
    }
    %u = arith.xori %r, %b : i32
    %v = arith.addi %u, %n : i32
    scf.yield %v : i32
  } else {
    %fits = arith.cmpi ult, %n, %c15 : i32
    %r = scf.if %fits -> i32 {
      scf.yield %a : i32
    } else {
      %product = arith.muli %a, %b : i32
      scf.yield %product : i32
    }
    %u = arith.xori %r, %b : i32
    %v = arith.muli %u, %n : i32
    scf.yield %v : i32
  }
  return %outer : i32
}
