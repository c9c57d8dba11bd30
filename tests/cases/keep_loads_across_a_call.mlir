// The callee stores between two loads, of a global and of memory.
// calls: main(5); main(8)
// gives: [1, 2, 5, 5]; [5, 5, 8, 8]
memref.global "private" @cell : memref<i32> = dense<1>
ml_program.global private mutable @last(2 : i32) : i32
func.func private @put(%x: i32) {
  %cell = memref.get_global @cell : memref<i32>
  memref.store %x, %cell[] : memref<i32>
  ml_program.global_store @last = %x : i32
  return
}
func.func @main(%x: i32) -> (i32, i32, i32, i32) {
  %cell = memref.get_global @cell : memref<i32>
  %a = memref.load %cell[] : memref<i32>
  %b = ml_program.global_load @last : i32
  call @put(%x) : (i32) -> ()
  %c = memref.load %cell[] : memref<i32>
  %d = ml_program.global_load @last : i32
  return %a, %b, %c, %d : i32, i32, i32, i32
}
