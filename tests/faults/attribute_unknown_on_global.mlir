// Something that eggfold cannot see may read or write a global with an attribute that no table explains.
// count: util.global == 2
// count: util.global.store == 2
// count: util.global.load == 1
util.global private mutable @port {my.mapped} = 0 : i32
util.global private @unused {my.retained} = 1 : i32
util.func public @f(%x: i32) -> i32 {
  util.global.store %x, @port : i32
  util.global.store %x, @port : i32
  %0 = util.global.load @port : i32
  util.return %0 : i32
}
