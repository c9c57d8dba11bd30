// With the dialect registered, a loop's locations cannot be rebuilt. They go, and its other fields stay.
// run: opt {} --inline --mlir-print-debuginfo
// count: llvm.call == 1
// has: mustProgress = true
// lacks: startLoc|endLoc
#file = #llvm.di_file<"a.c" in "">
#unit = #llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C11, file = #file, isOptimized = true, emissionKind = Full>
#type = #llvm.di_subroutine_type<types = #llvm.di_null_type>
#drain = #llvm.di_subprogram<id = distinct[1]<>, compileUnit = #unit, scope = #file, name = "drain", file = #file, subprogramFlags = Definition, type = #type>
#run = #llvm.di_subprogram<id = distinct[2]<>, compileUnit = #unit, scope = #file, name = "run", file = #file, subprogramFlags = Definition, type = #type>
#in_drain = loc(fused<#drain>["a.c":2:1])
#in_run = loc(fused<#run>["a.c":3:1])
#loop = #llvm.loop_annotation<mustProgress = true, startLoc = #in_drain, endLoc = #in_drain>
"llvm.func"() <{function_type = !llvm.func<i1 ()>, sym_name = "more"}> ({}) : () -> ()
"llvm.func"() <{function_type = !llvm.func<void ()>, linkage = #llvm.linkage<internal>, sym_name = "drain"}> ({
  "llvm.br"()[^again] : () -> () loc(#in_drain)
^again:
  %more = "llvm.call"() <{callee = @more, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 0, 0>}> : () -> i1 loc(#in_drain)
  "llvm.cond_br"(%more)[^again, ^done] <{loop_annotation = #loop, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> () loc(#in_drain)
^done:
  "llvm.return"() : () -> () loc(#in_drain)
}) : () -> () loc(#in_drain)
"llvm.func"() <{function_type = !llvm.func<void ()>, sym_name = "run"}> ({
  "llvm.call"() <{callee = @drain, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 0, 0>}> : () -> () loc(#in_run)
  "llvm.return"() : () -> () loc(#in_run)
}) : () -> () loc(#in_run)
