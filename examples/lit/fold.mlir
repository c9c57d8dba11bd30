// RUN: eggfold opt --split-input-file %s | FileCheck %s
// RUN: eggfold opt --split-input-file --mlir-print-op-generic %s | FileCheck %s --check-prefix=GENERIC
// RUN: eggfold opt --split-input-file --mlir-print-debuginfo %s | FileCheck %s --check-prefix=DEBUG

// CHECK-LABEL: func.func @identity
// CHECK-NEXT: return %arg0
// GENERIC: "func.return"(%arg0)
func.func @identity(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %0 = arith.addi %x, %c0 : i32
  return %0 : i32
}

// -----

// CHECK-LABEL: func.func @twice
// CHECK-NEXT: %[[SQUARE:.*]] = arith.muli
// CHECK-NEXT: return %[[SQUARE]], %[[SQUARE]]
func.func @twice(%x: i32) -> (i32, i32) {
  // DEBUG: loc("{{.*}}fold.mlir":[[@LINE+2]]:8)
  // DEBUG: loc(fused[
  %0 = arith.muli %x, %x : i32
  %1 = arith.muli %x, %x : i32
  return %0, %1 : i32, i32
}
