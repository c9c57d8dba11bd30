"""How the elements of tensors are computed on.

An op's evaluation only moves elements about, and leaves all computing to an `Arithmetic`. So one evaluation serves
constant folding, where elements are numbers, and the prover, where they are symbols.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.types import Array, Dense, Ints, dense


class Arithmetic(ABC):
    """In each method, `element` is the element type of the result."""

    @abstractmethod
    def map(self, op: str, element: str, operands: Sequence[Dense], *attributes: Any) -> Array:
        """Applies an elementwise StableHLO op, named without its dialect, to operands of one shape."""

    @abstractmethod
    def numbers(self, element: str, array: Array) -> Array:
        """Turns an array of plain numbers into elements."""

    @abstractmethod
    def indices(self, x: Dense) -> Array:
        """Turns integer elements into plain integers, to index with."""

    def reduce(self, combiner: str, x: Dense, initial: Dense, axes: Ints) -> Array:
        """Combines the scalar `initial` and the elements along some axes of `x`, by the elementwise op `combiner`."""
        kept = x.type.other_axes(axes)
        rows = x.array.transpose(axes + kept).reshape(math.prod(x.type.sizes(axes)), *x.type.sizes(kept))
        first = np.broadcast_to(initial.array, (1, *rows.shape[1:]))
        return self.pairwise(combiner, x.type.element, np.concatenate([first, rows]))

    def matmul(self, element: str, x: Dense, y: Dense) -> Array:
        """The einsum `bik,bjk->bij`. The operands are first converted to the result's element type."""
        factors = [x.array.transpose(2, 0, 1)[..., :, None], y.array.transpose(2, 0, 1)[..., None, :]]
        if x.type.element != element:
            factors = [self.map("convert", element, [dense(x.type.element, each)]) for each in factors]
        products = self.map("multiply", element, [dense(element, each) for each in np.broadcast_arrays(*factors)])
        zeros = self.numbers(element, np.zeros((1, *products.shape[1:]), int))
        return self.pairwise("add", element, np.concatenate([zeros, products]))

    def pairwise(self, combiner: str, element: str, rows: Array) -> Array:
        """Reduces the first axis, which must not be empty, as a balanced tree. StableHLO allows any order."""
        while len(rows) > 1:
            half = len(rows) // 2
            pairs = self.map(combiner, element, [dense(element, rows[:half]), dense(element, rows[half : 2 * half])])
            rows = np.concatenate([pairs, rows[2 * half :]])
        return rows[0, ...]
