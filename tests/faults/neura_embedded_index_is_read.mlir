// An index that comes embedded is written as a constant, which Neura's code generator does not drop.
// run: opt {} --cost cgra --check
// lacks: operand_\d_value
// has: value = 3 : i64.*-> !neura.data<i64, i1>
func.func @third(%arg0: !llvm.ptr) -> i32 attributes {accelerator = "neura", dataflow_mode = "predicate"} {
  %p = "neura.grant_once"() <{constant_value = "%arg0"}> : () -> !neura.data<!llvm.ptr, i1>
  %row = "neura.load"(%p) : (!neura.data<!llvm.ptr, i1>) -> !neura.data<!llvm.ptr, i1>
  %at = "neura.gep"(%row) <{operandSegmentSizes = array<i32: 1, 0>}> {operand_1_value = 3 : i64} : (!neura.data<!llvm.ptr, i1>) -> !neura.data<!llvm.ptr, i1>
  %v = "neura.load"(%at) : (!neura.data<!llvm.ptr, i1>) -> !neura.data<i32, i1>
  neura.return_value %v : !neura.data<i32, i1>
  neura.yield
}
