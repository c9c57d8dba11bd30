"""Proves rules on tensors for all element values, at each shape and attribute up to a bound."""
