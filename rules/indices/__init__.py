"""The functions that the rules on sizes, positions and affine maps call."""
