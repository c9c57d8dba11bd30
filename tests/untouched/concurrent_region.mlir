// Other threads store to the global between the two loads.
llvm.mlir.global internal @g(0 : i32) : i32
func.func @f(%m: memref<?xi32>, %n: index) {
 gpu.launch blocks(%a,%b,%c) in (%d=%n,%e=%n,%f=%n) threads(%g,%h,%i) in (%j=%n,%k=%n,%l=%n) {
  %p = llvm.mlir.addressof @g : !llvm.ptr
  %old = llvm.load %p : !llvm.ptr -> i32
  gpu.barrier
  %z = arith.constant 0 : index
  %first = arith.cmpi eq, %g, %z : index
  scf.if %first { %v = memref.load %m[%z] : memref<?xi32>
    llvm.store %v, %p : i32, !llvm.ptr
    gpu.barrier } else { gpu.barrier
    %new = llvm.load %p : !llvm.ptr -> i32
    %s = arith.subi %new, %old : i32
    memref.store %s, %m[%g] : memref<?xi32> }
  gpu.terminator }
 return }
