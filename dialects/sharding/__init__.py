"""What JAX adds to StableHLO: XLA's attributes, and the `sdy` dialect."""
