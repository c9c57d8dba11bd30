// Calls with an attribute that no table explains neither merge nor go, and their callee keeps its signature.
// count: func.call == 3
// has: @g\(%\w+: i32, %\w+: i32\)
func.func private @g(%a: i32, %dead: i32) -> i32 {
  return %a : i32
}
func.func @f(%x: i32) -> (i32, i32) {
  %0 = call @g(%x, %x) {my.traced} : (i32, i32) -> i32
  %1 = call @g(%x, %x) {my.traced} : (i32, i32) -> i32
  %2 = call @g(%x, %x) {my.traced} : (i32, i32) -> i32
  return %0, %1 : i32, i32
}
