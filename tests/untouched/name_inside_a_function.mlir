// An op that has a name, inside a function, hides no symbol.
func.func private @g(%x: i32) -> i32 { "x.eff"() : () -> ()
 return %x : i32 }
func.func @f(%x: i32) -> i32 {
 "x.buffer"() {sym_name = "g"} : () -> ()
 %r = call @g(%x) : (i32) -> i32
 return %r : i32 }
