// This target's index has 32 bits, so the cast there and back drops the upper half.
// run: opt {} --allow-unregistered-dialect
// count: arith.index_cast == 4
// count: arith.cmpi == 1
module attributes {dlti.dl_spec = #dlti.dl_spec<index = 32 : i64>} {
  func.func @f(%x: i64) -> (i64, i64, i1, index) {
    %big = arith.constant 4294967296 : i64
    %0 = arith.index_cast %x : i64 to index
    %1 = arith.index_cast %0 : index to i64
    %2 = arith.index_cast %big : i64 to index
    %3 = arith.index_cast %2 : index to i64
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %half = arith.constant 65536 : index
    %wraps = arith.muli %half, %half : index
    %4 = arith.cmpi eq, %wraps, %zero : index
    %5 = scf.for %i = %zero to %half step %one iter_args(%s = %0) -> index {
      %t = arith.addi %s, %i : index
      scf.yield %t : index
    }
    return %1, %3, %4, %5 : i64, i64, i1, index
  }
}
