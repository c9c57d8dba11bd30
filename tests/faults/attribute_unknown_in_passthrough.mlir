// A name inside `passthrough` counts like any other.
// run: opt {} --foreign
// has: function_type = !llvm.func<i32 \(i32, i32\)>
"llvm.func"() <{function_type = !llvm.func<i32 (i32, i32)>, linkage = #llvm.linkage<internal>, passthrough = ["nounwind", ["my-format", "2"]], sym_name = "g"}> ({
^bb0(%a: i32, %dead: i32):
  %0 = "llvm.mul"(%a, %a) : (i32, i32) -> i32
  "llvm.return"(%0) : (i32) -> ()
}) : () -> ()
"llvm.func"() <{function_type = !llvm.func<i32 (i32)>, sym_name = "f"}> ({
^bb0(%x: i32):
  %0 = "llvm.call"(%x, %x) <{callee = @g, operandSegmentSizes = array<i32: 2, 0>}> : (i32, i32) -> i32
  "llvm.return"(%0) : (i32) -> ()
}) : () -> ()
