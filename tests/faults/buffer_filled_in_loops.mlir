// Writes through views, in loops and from one unread buffer to another all go. A buffer that is read, returned, passed
// on or written by a volatile store stays.
// count: memref.alloc == 3
// count: memref.alloca == 0
// count: scf.parallel == 0
// count: memref.copy == 1
// count: memref.store == 3
// count: llvm.alloca == 1
// count: llvm.store == 1
func.func private @sink(memref<?xf32>)
func.func @main(%x: f32, %i: index, %n: index, %out: memref<8xf32>) -> (f32, memref<8xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %first = memref.alloca() : memref<8xf32>
  %second = memref.alloc() : memref<8xf32>
  %half = memref.subview %first[4] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 4>>
  scf.parallel (%k) = (%zero) to (%n) step (%one) {
    memref.store %x, %half[%k] : memref<4xf32, strided<[1], offset: 4>>
  }
  linalg.fill ins(%x : f32) outs(%second : memref<8xf32>)
  memref.copy %first, %second : memref<8xf32> to memref<8xf32>
  memref.dealloc %second : memref<8xf32>

  %read = memref.alloc() : memref<8xf32>
  memref.store %x, %read[%i] : memref<8xf32>
  memref.copy %read, %out : memref<8xf32> to memref<8xf32>
  %passed = memref.alloc() : memref<8xf32>
  memref.store %x, %passed[%i] : memref<8xf32>
  %any = memref.cast %passed : memref<8xf32> to memref<?xf32>
  func.call @sink(%any) : (memref<?xf32>) -> ()
  %returned = memref.alloc() : memref<8xf32>
  memref.store %x, %returned[%i] : memref<8xf32>
  return %x, %returned : f32, memref<8xf32>
}
llvm.func @slots(%x: i32) {
  %one = llvm.mlir.constant(1 : i32) : i32
  %plain = llvm.alloca %one x !llvm.array<2 x i32> : (i32) -> !llvm.ptr
  %second = llvm.getelementptr %plain[1] : (!llvm.ptr) -> !llvm.ptr, i32
  llvm.store %x, %second : i32, !llvm.ptr
  %watched = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  llvm.store volatile %x, %watched : i32, !llvm.ptr
  llvm.return
}
