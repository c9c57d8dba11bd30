// The bindings cannot carry this name over, so the input is refused, with its place.
// exit: 2
func.func @f() attributes {"\FF" = 1} {
  return
}
