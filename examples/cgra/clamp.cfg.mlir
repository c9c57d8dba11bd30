// The kernel of clamp.mlir as a CFG, with its constants passed from block to block.
//   eggfold check examples/cgra/clamp.cfg.mlir examples/cgra/clamp.mlir
func.func @clamp(%arg0: !llvm.ptr) attributes {accelerator = "neura"} {
  %data0 = "neura.constant"() <{value = "%arg0"}> : () -> !llvm.ptr
  %zero = "neura.constant"() <{value = 0 : i64}> : () -> i64
  %step0 = "neura.constant"() <{value = 1 : i64}> : () -> i64
  neura.br %zero, %data0, %step0 : i64, !llvm.ptr, i64 to ^head
^head(%i: i64, %data: !llvm.ptr, %step: i64):
  %cell = "neura.gep"(%data, %i) <{operandSegmentSizes = array<i32: 1, 1>}> : (!llvm.ptr, i64) -> !llvm.ptr
  %old = "neura.load"(%cell) : (!llvm.ptr) -> i64
  %negative = "neura.icmp"(%old, %zero) <{cmpType = "slt"}> : (i64, i64) -> i1
  neura.cond_br %negative : i1 then to ^clear else to ^latch
^clear:
  %also_zero = "neura.constant"() <{value = 0 : i64}> : () -> i64
  "neura.store"(%also_zero, %cell) : (i64, !llvm.ptr) -> ()
  neura.br to ^latch
^latch:
  %end = "neura.constant"() <{value = 16 : i64}> : () -> i64
  %next = "neura.add"(%i, %step) : (i64, i64) -> i64
  %done = "neura.icmp"(%next, %end) <{cmpType = "eq"}> : (i64, i64) -> i1
  neura.cond_br %done : i1 then to ^exit else %next, %data, %step : i64, !llvm.ptr, i64 to ^head
^exit:
  "neura.return"() : () -> ()
}
