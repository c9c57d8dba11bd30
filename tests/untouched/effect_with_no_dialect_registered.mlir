// The trace is an effect, though it gives no result.
// foreign
"builtin.module"() ({
  "func.func"() <{function_type = (!stream.resource<staging>, index) -> (), sym_name = "t", sym_visibility = "private"}> ({
  ^bb0(%arg2: !stream.resource<staging>, %arg3: index):
    "stream.tensor.trace"(%arg2, %arg3) <{key = "k", operandSegmentSizes = array<i32: 1, 1, 0>, resource_encodings = [tensor<4xf32>]}> : (!stream.resource<staging>, index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (!stream.resource<staging>, index) -> (), sym_name = "f"}> ({
  ^bb0(%arg0: !stream.resource<staging>, %arg1: index):
    "func.call"(%arg0, %arg1) <{callee = @t}> : (!stream.resource<staging>, index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
