// Adds one of two fields of an instruction to an accumulator. One field is decoded in two halves.
func.func @step(%instruction: i32, %accumulator: i8, %wide: i1) -> i8 {
  %half = "logic.slice"(%instruction) <{low = 8 : i32}> : (i32) -> i16
  %upper = "logic.slice"(%half) <{low = 4 : i32}> : (i16) -> i4
  %lower = "logic.slice"(%half) <{low = 0 : i32}> : (i16) -> i4
  %first = "logic.concat"(%upper, %lower) : (i4, i4) -> i8
  %flipped = "logic.not"(%first) : (i8) -> i8
  %again = "logic.not"(%flipped) : (i8) -> i8
  %second = "logic.slice"(%instruction) <{low = 24 : i32}> : (i32) -> i8
  %a = "logic.add"(%accumulator, %again) : (i8, i8) -> i8
  %b = "logic.add"(%second, %accumulator) : (i8, i8) -> i8
  %sum = "logic.mux"(%wide, %a, %b) : (i1, i8, i8) -> i8
  return %sum : i8
}
