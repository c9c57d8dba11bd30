"""MLIR's text and objects to records, and back."""
