"""Random StableHLO, built backwards: each maker is asked for a value of some type, and asks for its operands."""
