// In a graph region, a choice may give its own result.
"x.g"() ({
"x.use"(%r,%k) : (i32,i32) -> ()
%t = arith.constant true
%r = scf.if %t -> i32 { scf.yield %r : i32 } else { scf.yield %k : i32 }
%k = arith.constant 3 : i32
"x.end"() : () -> ()
}) : () -> ()
