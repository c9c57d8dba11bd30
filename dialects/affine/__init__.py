"""Loops and choices whose bounds and conditions are affine maps."""
