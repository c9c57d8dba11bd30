// In a shared library another @exported may win, so the call stays with @mine. @local can stand in for its twin.
// lacks: llvm\.call @exported
// has: llvm\.call @local
llvm.func @exported(%x: i32) -> i32 attributes {no_inline} {
  %r = llvm.mul %x, %x : i32
  llvm.return %r : i32
}
llvm.func internal @mine(%x: i32) -> i32 attributes {no_inline} {
  %r = llvm.mul %x, %x : i32
  llvm.return %r : i32
}
llvm.func @local(%x: i32) -> i32 attributes {dso_local, no_inline} {
  %r = llvm.add %x, %x : i32
  llvm.return %r : i32
}
llvm.func internal @twin(%x: i32) -> i32 attributes {no_inline} {
  %r = llvm.add %x, %x : i32
  llvm.return %r : i32
}
llvm.func @f(%x: i32) -> i32 {
  %0 = llvm.call @mine(%x) : (i32) -> i32
  %1 = llvm.call @twin(%0) : (i32) -> i32
  llvm.return %1 : i32
}
