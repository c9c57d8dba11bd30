"""Tensor types, and what each reference op on tensors means."""
