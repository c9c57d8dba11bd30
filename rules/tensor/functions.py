"""Importing this registers the functions that the tensor algebra's rules call."""

from eggfold.rules.tensor import accuracy, lifting, masks, products, solves, takes  # noqa: F401
