// Each global is loaded, advanced and stored in its turn. They fuse, and the one load stays above the store.
// calls: main(3); main(4)
// gives: [1]; [3]
// at most: ops=8, globals=1
util.global private mutable @a = 1 : i32
util.global private mutable @b = 1 : i32
util.func public @main(%x: i32) -> i32 {
  util.global.store %x, @a : i32
  %old = util.global.load @b : i32
  util.global.store %x, @b : i32
  util.return %old : i32
}
util.func public @read() -> i32 {
  %0 = util.global.load @a : i32
  util.return %0 : i32
}
