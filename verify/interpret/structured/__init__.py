"""Ops on vectors, tensors and views of buffers, and the loops around them. They run element by element."""
