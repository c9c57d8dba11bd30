// One way to the join stores, so the load after it is not the load before it.
// calls: main(0, 5); main(1, 6); main(0, 7)
// gives: [1, 1]; [1, 6]; [6, 6]
util.global private mutable @g = 1 : i32
util.func public @main(%k: i1, %x: i32) -> (i32, i32) {
  %old = util.global.load @g : i32
  cf.cond_br %k, ^store, ^join
^store:
  util.global.store %x, @g : i32
  cf.br ^join
^join:
  %new = util.global.load @g : i32
  util.return %old, %new : i32, i32
}
