"""What the exact rules compute of axes and types."""

import math

from eggfold.rules.language.functions import replace
from eggfold.rules.language.registry import function
from eggfold.rules.stablehlo import constants as constants
from eggfold.tensor.elementwise import usual_comparison
from eggfold.tensor.numbers import bounds
from eggfold.tensor.types import FLOAT_FORMATS, Ints, Tensor

function(usual_comparison)


@function
def opposite(direction: str) -> str:
    return {"EQ": "NE", "NE": "EQ", "LT": "GE", "GE": "LT", "GT": "LE", "LE": "GT"}[direction]


def holds(wide: Tensor, narrow: Tensor) -> bool:
    """Whether the element type of `wide` has every number that the element type of `narrow` has."""
    if narrow.kind == "float":
        return wide.kind == "float" and all(map(int.__ge__, *(FLOAT_FORMATS[x.element] for x in (wide, narrow))))
    least, most = bounds(narrow.element)
    if wide.kind == "float":
        return max(-least, most) <= 1 << FLOAT_FORMATS[wide.element][1]
    return bounds(wide.element)[0] <= least and most <= bounds(wide.element)[1]


@function
def passes_through(source: Tensor, middle: Tensor, target: Tensor) -> bool:
    """Whether converting through `middle` changes nothing. Out of range, an integer may wrap and a float saturate."""
    return holds(middle, source) and ((source.kind == "float") == (middle.kind == "float") or holds(target, source))


@function
def keeps_order(type_: Tensor, targets: Ints) -> bool:
    """Whether the axes that are longer than 1 stay in order when each goes to its target."""
    long = [target for target, size in zip(targets, type_.shape, strict=True) if size != 1]
    return long == sorted(long)


def counterpart(axis: int, before: Tensor, after: Tensor) -> int | None:
    """The axis of a reshape's result that is this whole axis of its operand."""
    outer, size = math.prod(before.shape[:axis]), before.shape[axis]
    found = (i for i, other in enumerate(after.shape) if other == size and math.prod(after.shape[:i]) == outer)
    return next(found, None) if before.size else None


def ascending_axes(x: Tensor, targets: list[int | None], rank: int) -> Ints | None:
    """The targets as broadcast dimensions, if they ascend. An axis of size 1 goes to the next axis that is free."""
    axes = [-1]
    for size, target in zip(x.shape, targets, strict=True):
        if (target := axes[-1] + 1 if size == 1 else target) is None or not axes[-1] < target < rank:
            return None
        axes.append(target)
    return tuple(axes[1:])


@function
def axes_before_reshape(x: Tensor, reshaped: Tensor, axes: Ints, result: Tensor) -> Ints | None:
    targets = (counterpart(axis, x, reshaped) for axis in range(x.rank))
    return ascending_axes(x, [None if target is None else axes[target] for target in targets], result.rank)


@function
def axes_after_reshape(x: Tensor, axes: Ints, broadcast: Tensor, result: Tensor) -> Ints | None:
    return ascending_axes(x, [counterpart(axis, broadcast, result) for axis in axes], result.rank)


@function
def limits(result: Tensor, starts: Ints, strides: Ints) -> Ints | None:
    """The least limits with which a slice has this type."""
    steps = zip(result.shape, starts, strides, strict=True)
    return tuple(start + (size - 1) * stride + 1 for size, start, stride in steps) if result.size else None


@function
def unpadded(result: Tensor, low: Ints, gaps: Ints, starts: Ints, strides: Ints) -> tuple[Ints, Ints] | None:
    """The starts and strides of a slice before padding, if it takes nothing from the gaps."""
    firsts, steps = [], []
    for size, before, gap, start, stride in zip(result.shape, low, gaps, starts, strides, strict=True):
        if (start - before) % (gap + 1) or (size > 1 and stride % (gap + 1)):
            return None
        firsts.append((start - before) // (gap + 1))
        steps.append(stride // (gap + 1) if size > 1 else 1)
    return tuple(firsts), tuple(steps)


@function
def side_by_side(starts: tuple[Ints, ...], ends: tuple[Ints, ...], axis: int) -> Ints | None:
    """The start of the first slice, if each other starts where the one before it ends along this axis."""
    pairs = zip(starts, ends, starts[1:], strict=False)
    return starts[0] if all(after == replace(start, axis, end[axis]) for start, end, after in pairs) else None


@function
def cuts_again(result: Tensor, middle: Tensor, x: Tensor) -> bool:
    """Whether two slices in a row shorten one axis."""
    return any(a < b < c for a, b, c in zip(result.shape, middle.shape, x.shape, strict=True))


@function
def is_beside(starts: Ints, limits: Ints, other_starts: Ints, other_limits: Ints) -> bool:
    """Whether two blocks have no element in common."""
    return any(map(int.__le__, limits + other_limits, other_starts + starts))


@function
def scattered(items: Ints, targets: Ints, length: int) -> Ints | None:
    """A list with these items at these positions, and 0 in the others."""
    if len(items) != len(targets):
        return None
    return tuple(items[targets.index(target)] if target in targets else 0 for target in range(length))
