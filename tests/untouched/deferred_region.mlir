// The store of 7 happens later than its place in the text.
// foreign
"ml_program.global"() <{is_mutable, sym_name="g", sym_visibility="private", type=i32, value=0 : i32}> : () -> ()
"func.func"() <{sym_name="f", function_type=() -> i32}> ({
 %d = "async.runtime.create"() : () -> !async.token
 %t = "async.execute"(%d) <{operandSegmentSizes = array<i32: 1, 0>}> ({
   %k = "arith.constant"() <{value = 7 : i32}> : () -> i32
   "ml_program.global_store"(%k) <{global=@g}> : (i32) -> ()
   "async.yield"() : () -> () }) : (!async.token) -> !async.token
 %c = "arith.constant"() <{value = 1 : i32}> : () -> i32
 "ml_program.global_store"(%c) <{global=@g}> : (i32) -> ()
 "async.runtime.set_available"(%d) : (!async.token) -> ()
 "async.await"(%t) : (!async.token) -> ()
 %r = "ml_program.global_load"() <{global=@g}> : () -> i32
 "func.return"(%r) : (i32) -> () }) : () -> ()
