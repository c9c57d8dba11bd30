// A miscompile of before.mlir: the two globals were fused.
util.global private mutable @cursor = 0 : i32
util.func public @reset(%to: i32) {
  util.global.store %to, @cursor : i32
  util.return
}
util.func public @advance(%by: i32) {
  %old = util.global.load @cursor : i32
  %new = arith.addi %old, %by : i32
  util.global.store %new, @cursor : i32
  util.return
}
util.func public @read() -> (i32, i32) {
  %origin = util.global.load @cursor : i32
  %cursor = util.global.load @cursor : i32
  util.return %origin, %cursor : i32, i32
}
