"""Random valid programs."""
