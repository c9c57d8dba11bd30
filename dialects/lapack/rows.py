"""Follows the rows of a matrix through transposes and reshapes, to the gather that permutes them."""

import math

from eggfold.dialects.lapack import idioms
from eggfold.dialects.lapack.idioms import source
from eggfold.ir.model import Op, Value
from eggfold.ir.tables import Effect
from eggfold.rules.language.attributes import field_of


def rearranged(value: Value) -> tuple[Value, list[Op]]:
    """Where the value's elements come from, and the transposes and reshapes that lead from there."""
    steps: list[Op] = []
    while value.op and (idioms.is_view(value.op) or source(value, "transpose")):
        steps.insert(0, value.op)
        (value,) = value.op.operands
    return value, steps


Axes = list[tuple[int, int]]  # each axis as its size and its stride, which identify it across reshapes


def axes_of(value: Value) -> Axes:
    shape = value.type.shape
    return [(size, math.prod(shape[axis + 1 :])) for axis, size in enumerate(shape)]


def rows_of(matrix: Value) -> Axes:
    return axes_of(matrix)[:-1]


def keeps_rows(steps: list[Op], before: Axes, after: Axes, p: Value, matrix: Value) -> bool:
    """Whether the steps take the axes `before` to those `after`, and `p` has an index for each row of the matrix."""
    axes: list[tuple[int, int] | None] = [each for each in before if each[0] > 1]
    for step in (each for each in steps if each.name == "stablehlo.transpose"):
        old = axes_of(step.operands[0])
        moved = dict(zip([old[axis] for axis in field_of(step, "permutation")], axes_of(step.results[0]), strict=True))
        axes = [each and moved.get(each) for each in axes]
    return p.type.shape == matrix.type.shape[:-1] and axes == [each for each in after if each[0] > 1]


def taken_along(gather: Op) -> tuple[Value, Axes] | None:
    """If the gather is `x[..., p, ...]` and keeps the shape of `x`: `p`, and the axes of `x` that `p` runs along."""
    (x, starts), numbers = gather.operands, idioms.dimension_numbers(gather)
    axes = numbers[2] + numbers[1]  # those of the batch, then the one that is indexed
    others = tuple(axis for axis in range(len(x.type.shape)) if axis not in axes)
    wanted = others, axes[-1:], axes[:-1], tuple(range(len(axes) - 1)), axes[-1:], len(axes)
    is_plain = numbers == wanted and list(axes) == sorted(axes)
    if not (axes and is_plain and gather.effect is Effect.PURE and gather.results[0].type is x.type):
        return None
    p = idioms.wrapped(idioms.unchanged(starts), x.type.shape[axes[-1]])
    return (p, [axes_of(x)[axis] for axis in axes]) if p and starts.type.shape == (*p.type.shape, 1) else None
