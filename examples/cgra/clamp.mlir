// for (long i = 0; i != 16; i++) if (data[i] < 0) data[i] = 0;
// Lowered before its constants were folded, so `data`, 0, 1 and 16 each go round the loop in a ring.
//   eggfold opt examples/cgra/clamp.mlir --cost cgra --check
func.func @clamp(%arg0: !llvm.ptr) attributes {accelerator = "neura", dataflow_mode = "predicate"} {
  %data0 = "neura.grant_once"() <{constant_value = "%arg0"}> : () -> !neura.data<!llvm.ptr, i1>
  %zero0 = "neura.grant_once"() <{constant_value = 0 : i64}> : () -> !neura.data<i64, i1>
  %step0 = "neura.grant_once"() <{constant_value = 1 : i64}> : () -> !neura.data<i64, i1>
  %end0 = "neura.grant_once"() <{constant_value = 16 : i64}> : () -> !neura.data<i64, i1>
  %data_back = neura.reserve : !neura.data<!llvm.ptr, i1>
  %data = neura.phi_start %data0, %data_back : !neura.data<!llvm.ptr, i1>, !neura.data<!llvm.ptr, i1> -> !neura.data<!llvm.ptr, i1>
  %zero_back = neura.reserve : !neura.data<i64, i1>
  %zero = neura.phi_start %zero0, %zero_back : !neura.data<i64, i1>, !neura.data<i64, i1> -> !neura.data<i64, i1>
  %step_back = neura.reserve : !neura.data<i64, i1>
  %step = neura.phi_start %step0, %step_back : !neura.data<i64, i1>, !neura.data<i64, i1> -> !neura.data<i64, i1>
  %end_back = neura.reserve : !neura.data<i64, i1>
  %end = neura.phi_start %end0, %end_back : !neura.data<i64, i1>, !neura.data<i64, i1> -> !neura.data<i64, i1>
  %i_back = neura.reserve : !neura.data<i64, i1>
  %i = neura.phi_start %zero0, %i_back : !neura.data<i64, i1>, !neura.data<i64, i1> -> !neura.data<i64, i1>
  %cell = "neura.gep"(%data, %i) <{operandSegmentSizes = array<i32: 1, 1>}> : (!neura.data<!llvm.ptr, i1>, !neura.data<i64, i1>) -> !neura.data<!llvm.ptr, i1>
  %old = "neura.load"(%cell) : (!neura.data<!llvm.ptr, i1>) -> !neura.data<i64, i1>
  %negative = "neura.icmp"(%old, %zero) <{cmpType = "slt"}> : (!neura.data<i64, i1>, !neura.data<i64, i1>) -> !neura.data<i1, i1>
  %zero_if = neura.grant_predicate %zero, %negative : !neura.data<i64, i1>, !neura.data<i1, i1> -> !neura.data<i64, i1>
  %cell_if = neura.grant_predicate %cell, %negative : !neura.data<!llvm.ptr, i1>, !neura.data<i1, i1> -> !neura.data<!llvm.ptr, i1>
  "neura.store"(%zero_if, %cell_if) : (!neura.data<i64, i1>, !neura.data<!llvm.ptr, i1>) -> ()
  %next = "neura.add"(%i, %step) : (!neura.data<i64, i1>, !neura.data<i64, i1>) -> !neura.data<i64, i1>
  %done = "neura.icmp"(%next, %end) <{cmpType = "eq"}> : (!neura.data<i64, i1>, !neura.data<i64, i1>) -> !neura.data<i1, i1>
  %again = "neura.not"(%done) : (!neura.data<i1, i1>) -> !neura.data<i1, i1>
  %data_again = neura.grant_predicate %data, %again : !neura.data<!llvm.ptr, i1>, !neura.data<i1, i1> -> !neura.data<!llvm.ptr, i1>
  neura.ctrl_mov %data_again -> %data_back : !neura.data<!llvm.ptr, i1> !neura.data<!llvm.ptr, i1>
  %zero_again = neura.grant_predicate %zero, %again : !neura.data<i64, i1>, !neura.data<i1, i1> -> !neura.data<i64, i1>
  neura.ctrl_mov %zero_again -> %zero_back : !neura.data<i64, i1> !neura.data<i64, i1>
  %step_again = neura.grant_predicate %step, %again : !neura.data<i64, i1>, !neura.data<i1, i1> -> !neura.data<i64, i1>
  neura.ctrl_mov %step_again -> %step_back : !neura.data<i64, i1> !neura.data<i64, i1>
  %end_again = neura.grant_predicate %end, %again : !neura.data<i64, i1>, !neura.data<i1, i1> -> !neura.data<i64, i1>
  neura.ctrl_mov %end_again -> %end_back : !neura.data<i64, i1> !neura.data<i64, i1>
  %i_again = neura.grant_predicate %next, %again : !neura.data<i64, i1>, !neura.data<i1, i1> -> !neura.data<i64, i1>
  neura.ctrl_mov %i_again -> %i_back : !neura.data<i64, i1> !neura.data<i64, i1>
  %exit = neura.grant_predicate %done, %done : !neura.data<i1, i1>, !neura.data<i1, i1> -> !neura.data<i1, i1>
  neura.return_void %exit : !neura.data<i1, i1>
  neura.yield
}
