// Under `strictfp` an op on floats may raise an exception. Anywhere, `rint` follows the rounding mode.
// count: llvm.fdiv == 1
// count: llvm.intr.experimental.constrained.fadd == 1
// count: llvm.intr.rint == 2
llvm.func @fesetround(i32) -> i32
llvm.func @strict(%x: f64) attributes {passthrough = ["strictfp"]} {
  %0 = llvm.fdiv %x, %x : f64
  %1 = llvm.intr.experimental.constrained.fadd %x, %x dynamic strict : f64
  llvm.return
}
llvm.func @spread(%x: f64, %mode: i32) -> f64 {
  %0 = llvm.intr.rint(%x) : (f64) -> f64
  %1 = llvm.call @fesetround(%mode) : (i32) -> i32
  %2 = llvm.intr.rint(%x) : (f64) -> f64
  %3 = llvm.fsub %0, %2 : f64
  llvm.return %3 : f64
}
