// A nested symbol that an outer module names stays as it is, and its unused neighbour goes.
// has: func.func nested @used\(%arg0: i32\)
// lacks: @spare
module attributes {test.entry = @inner::@used} {
  module @inner {
    func.func nested @used(%unread: i32) {
      return
    }
    func.func nested @spare() {
      return
    }
  }
}
