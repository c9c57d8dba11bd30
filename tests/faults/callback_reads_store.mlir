// @show may be called during @pause, so the first store is not dead.
// count: util.global.store == 2
util.global private mutable @state = 0 : i32
util.func private @pause()
util.func public @show() -> i32 {
  %state = util.global.load @state : i32
  util.return %state : i32
}
util.func public @work(%x: i32, %y: i32) {
  util.global.store %x, @state : i32
  util.call @pause() : () -> ()
  util.global.store %y, @state : i32
  util.return
}
