"""The exact rules for StableHLO, and the functions that they call."""
