// A region that does not end in a yield cannot be replaced by its ops.
// run: opt {}
// count: llvm.unreachable == 1
func.func private @abort()
func.func @main() -> i32 {
  %r = scf.execute_region -> i32 {
    func.call @abort() : () -> ()
    llvm.unreachable
  }
  return %r : i32
}
