"""Importing this registers the functions that the tensor algebra's rules call."""

from eggfold.rules.tensor import (  # noqa: F401
    accuracy,
    convolutions,
    cuts,
    lifting,
    masks,
    products,
    remainder,
    scatters,
    solves,
    takes,
    tangents,
    unrolling,
)
