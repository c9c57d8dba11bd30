"""The terms through which windows and short axes are unrolled. Like those of terms.py, they are never written as ops.

A *tap* is one element of a window, at all of the window's positions together. So it is a slice of the operand.
"""

from collections.abc import Sequence
from typing import NamedTuple

from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.layout import are_axes
from eggfold.tensor.operation import Operation
from eggfold.tensor.types import Array, Dense, Ints, Tensor
from eggfold.tensor.windows import convolution, convolution_type, filled, kept, reach, where

NO_AXIS = -1
DIRECTIONS = ("GE", "LE")  # as a combiner, "GE" is `where(best >= next, best, next)`


class Taps(NamedTuple):
    """Slices of one tensor that differ only in their starts. Each is broadcast to the shape of a result."""

    starts: tuple[Ints, ...]
    strides: Ints
    axes: Ints  # for each axis of the tensor, the result's axis that it becomes, or NO_AXIS if one element is taken

    def shape(self, result: Tensor) -> Ints:
        return tuple(1 if axis == NO_AXIS else result.shape[axis] for axis in self.axes)

    def unbroadcast(self, result: Tensor) -> Ints:
        """The shape of the result, with size 1 along the axes that a tap lacks."""
        return tuple(size if axis in self.axes else 1 for axis, size in enumerate(result.shape))

    def limits(self, start: Ints, result: Tensor) -> Ints:
        steps = zip(start, self.shape(result), self.strides, strict=True)
        return tuple(at + (size - 1) * by + 1 for at, size, by in steps)

    def split(self, count: int) -> tuple["Taps", "Taps"]:
        return self._replace(starts=self.starts[:count]), self._replace(starts=self.starts[count:])

    def fit(self, x: Tensor, result: Tensor) -> bool:
        return bool(result.size and self.starts) and all(
            min(start, default=0) >= 0 and all(map(int.__le__, self.limits(start, result), x.shape))
            for start in self.starts
        )

    def of(self, x: Dense, result: Tensor) -> list[Dense]:
        slices = (x.array[reach(start, self.shape(result), self.strides)] for start in self.starts)
        spaced, type_ = self.unbroadcast(result), Tensor(result.shape, x.type.element)
        return [Dense(type_, np.broadcast_to(each.reshape(spaced), result.shape)) for each in slices]


def combined(arithmetic: Arithmetic, combiner: str, parts: Sequence[Dense]) -> Dense:
    """Combines the parts as a balanced tree or, if the combiner is a direction, from left to right."""
    if len(parts) == 1:
        return parts[0]
    cut = -1 if combiner in DIRECTIONS else len(parts) // 2
    a, b = combined(arithmetic, combiner, parts[:cut]), combined(arithmetic, combiner, parts[cut:])
    if combiner in DIRECTIONS:
        return where(arithmetic, kept(arithmetic, a, b, combiner), a, b)
    return Dense(a.type, arithmetic.map(combiner, a.type.element, [a, b]))


def pooled_type(stated: Tensor | None, x: Tensor, taps: Taps, combiner: str) -> Tensor | None:
    is_valid = combiner not in (("and", "or", "xor") if x.kind == "float" else DIRECTIONS)
    return stated if stated and is_valid and stated.element == x.element and taps.fit(x, stated) else None


def pooled(arithmetic: Arithmetic, result: Tensor, x: Dense, taps: Taps, combiner: str) -> Array:
    return combined(arithmetic, combiner, taps.of(x, result)).array


def weighted_type(stated: Tensor | None, x: Tensor, k: Tensor, taps: Taps, weights: Taps) -> Tensor | None:
    is_valid = len(taps.starts) == len(weights.starts) and pooled_type(stated, x, taps, "add")
    return pooled_type(stated, k, weights, "add") if is_valid else None


def weighted(arithmetic: Arithmetic, result: Tensor, x: Dense, k: Dense, taps: Taps, weights: Taps) -> Array:
    pairs = zip(taps.of(x, result), weights.of(k, result), strict=True)
    products = [Dense(result, arithmetic.map("multiply", result.element, pair)) for pair in pairs]
    return combined(arithmetic, "add", products).array


def chosen_type(stated: Tensor | None, x: Tensor, taps: Taps, direction: str) -> Tensor | None:
    return stated if stated and (stated.element, x.kind) == ("i32", "float") and taps.fit(x, stated) else None


def chosen(arithmetic: Arithmetic, result: Tensor, x: Dense, taps: Taps, direction: str) -> Array:
    (best, *others), numbers = taps.of(x, result), filled(arithmetic, result, 0)
    for number, candidate in enumerate(others, 1):
        stays = kept(arithmetic, best, candidate, direction)
        best = where(arithmetic, stays, best, candidate)
        numbers = where(arithmetic, stays, numbers, filled(arithmetic, result, number))
    return numbers.array


def routed_type(stated: Tensor | None, x: Tensor, numbers: Tensor, taps: Taps, first: int) -> Tensor | None:
    return pooled_type(stated, x, taps, "add") if numbers == Tensor(x.shape, "i32") else None


def routed(arithmetic: Arithmetic, result: Tensor, x: Dense, numbers: Dense, taps: Taps, first: int) -> Array:
    parts = []
    for own, (part, given) in enumerate(zip(taps.of(x, result), taps.of(numbers, result), strict=True), first):
        is_own = arithmetic.map("compare", "i1", [given, filled(arithmetic, given.type, own)], "SIGNED", "EQ")
        parts.append(where(arithmetic, Dense(Tensor(result.shape, "i1"), is_own), part, filled(arithmetic, result, 0)))
    return combined(arithmetic, "add", parts).array


def stacked_type(stated: Tensor | None, x: Tensor, taps: Taps, summed: Ints) -> Tensor | None:
    plane = Tensor(x.shape[:-1], x.element)
    is_valid = x.rank and are_axes(summed, plane.rank) and taps.fit(x, plane)
    return Tensor((*plane.sizes(plane.other_axes(summed)), len(taps.starts)), x.element) if is_valid else None


def stacked(arithmetic: Arithmetic, result: Tensor, x: Dense, taps: Taps, summed: Ints) -> Array:
    planes = taps.of(x, Tensor(x.type.shape[:-1], result.element))
    zero = filled(arithmetic, Tensor((), result.element), 0)
    return np.stack([arithmetic.reduce("add", each, zero, summed) for each in planes], -1)


def modulo_type(stated: Tensor | None, x: Tensor, c: Tensor, steps: int) -> Tensor | None:
    return x if x == c and x.kind == "float" else None


def modulo(arithmetic: Arithmetic, result: Tensor, x: Dense, c: Dense, steps: int) -> Array:
    """`x - c * floor(x / c)`. The value does not depend on `steps`, which says how often wide.egg reduces `x` first."""

    def op(name: str, *operands: Dense) -> Dense:
        return Dense(result, arithmetic.map(name, result.element, operands))

    return op("subtract", x, op("multiply", c, op("floor", op("divide", x, c)))).array


OPERATIONS = [
    # A convolution, with its attributes as one record.
    Operation("Convolved", result=convolution_type, evaluate=convolution),
    # All taps under one combiner, such as their sum.
    Operation("Pooled", result=pooled_type, evaluate=pooled, infers=False),
    # The sum of the products of two tensors' taps.
    Operation("Weighted", result=weighted_type, evaluate=weighted, infers=False),
    # The number of the greatest or least tap.
    Operation("Chosen", result=chosen_type, evaluate=chosen, infers=False),
    # The sum of the taps, of which each counts only where a second tensor holds that tap's number.
    Operation("Routed", result=routed_type, evaluate=routed, infers=False),
    # The sum of each tap over some axes, along a new last axis. A tap has the operand's shape but for its last axis.
    Operation("Stacked", result=stacked_type, evaluate=stacked),
    # `x mod c`, for a positive `c`. Rules unroll it into a few multiplications, in place of a call of `fmod`.
    Operation("Modulo", result=modulo_type, evaluate=modulo),
    # The operand, which a back end must compute whole before any reduction of it.
    Operation("Fenced", result=lambda stated, x: x, evaluate=lambda _, result, x: x.array, copies=1),
]
