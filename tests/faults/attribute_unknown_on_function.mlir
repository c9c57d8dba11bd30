// An attribute that no table explains may name an argument, or keep a function that nothing calls.
// has: @g\(%\w+: i32, %\w+: i32\) -> i32
// has: @h\(%\w+: i32 \{my.flag\}, %\w+: i32\) -> i32
// has: @unused
// count: func.call == 2
func.func private @g(%a: i32, %dead: i32) -> i32 attributes {my.position = 1} {
  return %a : i32
}
func.func private @h(%dead: i32 {my.flag}, %a: i32) -> i32 {
  return %a : i32
}
func.func private @unused() attributes {my.constructor} {
  return
}
func.func @f(%x: i32) -> i32 {
  %0 = call @g(%x, %x) : (i32, i32) -> i32
  %1 = call @h(%x, %0) : (i32, i32) -> i32
  return %1 : i32
}
