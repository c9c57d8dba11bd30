"""Importing this registers the functions that the tensor algebra's rules call."""

from eggfold.rules.tensor import accuracy, convolutions, lifting, masks, products, remainder, solves, takes, unrolling  # noqa: F401
