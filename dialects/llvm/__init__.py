"""The LLVM dialect."""
