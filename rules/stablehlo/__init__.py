"""The exact rules for StableHLO, the functions that they call, and a builder of its ops."""
