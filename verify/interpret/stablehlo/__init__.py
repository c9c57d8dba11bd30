"""StableHLO on NumPy arrays, after its specification. Where that leaves a result open, this gives what XLA does."""
