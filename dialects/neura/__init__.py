"""Neura's kernels for reconfigurable arrays."""
