"""Proves or refutes rules."""
