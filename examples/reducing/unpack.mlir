// Reads the nibbles of a packed byte. MLIR 22's --arith-int-range-narrowing miscompiles one of its shifts:
//   eggfold reduce examples/reducing/unpack.mlir --pass 'mlir-opt-22 --arith-int-range-narrowing=int-bitwidths-supported=8,16,32'
func.func private @low_nibble(%byte: i8) -> i32 {
  %mask = arith.constant 15 : i32
  %wide = arith.extui %byte : i8 to i32
  %low = arith.andi %wide, %mask : i32
  return %low : i32
}

func.func private @scaled(%byte: i8, %exponent: i8) -> i32 {
  %mask = arith.constant 15 : i32
  %four = arith.constant 4 : i32
  %wide = arith.extui %byte : i8 to i32
  %high = arith.shrui %wide, %four : i32
  %places = arith.extui %exponent : i8 to i32
  %count = arith.andi %places, %mask : i32
  %result = arith.shrui %high, %count : i32
  return %result : i32
}

func.func @unpack(%byte: i8, %exponent: i8, %negate: i1) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %start = arith.constant 0 : index
  %stop = arith.constant 3 : index
  %step = arith.constant 1 : index
  %low = func.call @low_nibble(%byte) : (i8) -> i32
  %sum = scf.for %i = %start to %stop step %step iter_args(%total = %low) -> i32 {
    %term = func.call @scaled(%byte, %exponent) : (i8, i8) -> i32
    %next = arith.addi %total, %term : i32
    scf.yield %next : i32
  }
  %signed = scf.if %negate -> i32 {
    %negated = arith.subi %zero, %sum : i32
    scf.yield %negated : i32
  } else {
    scf.yield %sum : i32
  }
  return %signed, %low : i32, i32
}
