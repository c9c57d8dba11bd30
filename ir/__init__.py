"""MLIR in and out, and what each op is."""
