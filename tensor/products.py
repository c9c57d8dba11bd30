"""Ops that combine many elements into one. StableHLO leaves the order open; here it is by pairs."""

import math
import re
from typing import Any

import numpy as np

from eggfold.tensor.elementwise import apply
from eggfold.tensor.layout import are_axes
from eggfold.tensor.operation import Arithmetic, Operation
from eggfold.tensor.types import Array, Dense, DotAxes, Ints, Tensor, dense


def others(x: Tensor, axes: Ints) -> Ints:
    return tuple(axis for axis in range(x.rank) if axis not in axes)


def sizes(x: Tensor, axes: Ints) -> Ints:
    return tuple(x.shape[axis] for axis in axes)


def combine(arithmetic: Arithmetic, combiner: str, element: str, rows: Array) -> Array:
    """Along the first axis, which is not empty."""
    while len(rows) > 1:
        half = len(rows) // 2
        pairs = arithmetic.map(combiner, element, [dense(element, rows[:half]), dense(element, rows[half : 2 * half])])
        rows = np.concatenate([pairs, rows[2 * half :]])
    return rows[0, ...]


def reduced(stated: Tensor | None, x: Tensor, initial: Tensor, axes: Ints, combiner: str) -> Tensor | None:
    is_valid = initial == Tensor((), x.element) and not (x.kind == "float" and combiner in ("and", "or", "xor"))
    return Tensor(sizes(x, others(x, axes)), x.element) if is_valid and are_axes(axes, x.rank) else None


def reduce(arithmetic: Arithmetic, result: Tensor, x: Dense, initial: Dense, axes: Ints, combiner: str) -> Array:
    rows = x.array.transpose(axes + others(x.type, axes)).reshape(math.prod(sizes(x.type, axes)), *result.shape)
    first = np.broadcast_to(initial.array, (1, *result.shape))
    return combine(arithmetic, combiner, result.element, np.concatenate([first, rows]))


def contracted(stated: Tensor | None, x: Tensor, y: Tensor, axes: DotAxes, *_: str) -> Tensor | None:
    """A stated type may have other elements, which the sum is then made in."""
    x_batch, y_batch, x_summed, y_summed = axes
    if not (are_axes(x_batch + x_summed, x.rank) and are_axes(y_batch + y_summed, y.rank) and x.element == y.element):
        return None
    if sizes(x, x_batch) != sizes(y, y_batch) or sizes(x, x_summed) != sizes(y, y_summed):
        return None
    shape = sizes(x, x_batch + others(x, x_batch + x_summed)) + sizes(y, others(y, y_batch + y_summed))
    return Tensor(shape, (stated or x).element)


def dot_general(arithmetic: Arithmetic, result: Tensor, x: Dense, y: Dense, axes: DotAxes, *_: str) -> Array:
    x_batch, y_batch, x_summed, y_summed = axes
    element, batch, terms = result.element, sizes(x.type, x_batch), math.prod(sizes(x.type, x_summed))
    x_free, y_free = others(x.type, x_batch + x_summed), others(y.type, y_batch + y_summed)
    left = x.array.transpose(x_summed + x_batch + x_free).reshape(
        terms, *batch, *sizes(x.type, x_free), *[1] * len(y_free)
    )
    right = y.array.transpose(y_summed + y_batch + y_free).reshape(
        terms, *batch, *[1] * len(x_free), *sizes(y.type, y_free)
    )
    factors = [dense(x.type.element, left), dense(y.type.element, right)]
    if x.type.element != element:
        factors = [dense(element, arithmetic.map("convert", element, [each])) for each in factors]
    products = apply("multiply", arithmetic, Tensor((terms, *result.shape), element), *factors)
    zeros = arithmetic.numbers(element, np.zeros((1, *result.shape), int))
    return combine(arithmetic, "add", element, np.concatenate([zeros, products]))


def dot_general_multiplies(result: Tensor, x: Tensor, y: Tensor, axes: DotAxes, *_: str) -> int:
    return result.size * math.prod(sizes(x, axes[2]))


def dot_axes(x: Tensor) -> DotAxes:
    return (), (), (x.rank - 1,), (0,)


def dotted(stated: Tensor | None, x: Tensor, y: Tensor, *_: str) -> Tensor | None:
    return contracted(stated, x, y, dot_axes(x)) if {x.rank, y.rank} <= {1, 2} else None


def dot(arithmetic: Arithmetic, result: Tensor, x: Dense, y: Dense, *_: str) -> Array:
    return dot_general(arithmetic, result, x, y, dot_axes(x.type))


def dot_multiplies(result: Tensor, x: Tensor, y: Tensor, *_: str) -> int:
    return dot_general_multiplies(result, x, y, dot_axes(x))


def convolution_multiplies(result: Tensor, x: Tensor, kernel: Tensor, groups: int, layout: str, *_: Any) -> int:
    """Each element of the result takes all of the kernel's for one output feature."""
    labels = re.findall(r"\[(.*?)\]", layout)[1].split(", ")
    return result.size * math.prod(sizes(kernel, others(kernel, (labels.index("o"),))))


OPERATIONS = {
    "reduce": Operation(reduced, reduce),
    "dot_general": Operation(contracted, dot_general, dot_general_multiplies),
    "dot": Operation(dotted, dot, dot_multiplies),
    "convolution": Operation(lambda stated, *_: stated, None, convolution_multiplies, infers=False),
}
