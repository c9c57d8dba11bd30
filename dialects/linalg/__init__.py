"""MLIR's own tensor ops: `linalg`, and the reshapes and slices of `tensor`."""
