"""What the rules in cuts.egg compute. A slice is given by its limits, its starts and its strides."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from math import gcd, prod

from eggfold.rules.language.registry import function
from eggfold.rules.tensor.takes import MOST_KEPT, taken_range, with_size
from eggfold.tensor.scatter import window_axes, window_sizes
from eggfold.tensor.spec import Spec, align, parts, require
from eggfold.tensor.types import GatherAxes, Ints, Tensor


def slice_of(x: Tensor, kept: Mapping[int, range]) -> tuple[Ints, Ints, Ints]:
    """The slice that keeps these ranges of some axes of `x`, and all of the others."""
    ranges = [kept.get(axis, range(size)) for axis, size in enumerate(x.shape)]
    return tuple(r.stop for r in ranges), tuple(r.start for r in ranges), tuple(r.step for r in ranges)


def ranges_of(limits: Ints, starts: Ints, strides: Ints) -> list[range]:
    return list(map(range, starts, limits, strides))


@function
def worth_cutting(result: Tensor, x: Tensor) -> bool:
    return result.size <= MOST_KEPT * x.size


@function
def slice_in_shape(s: Spec, x: Tensor, start: int, stride: int) -> tuple[Ints, Ints, Ints]:
    s, shape = align(s, parts(*x.shape))
    axis = next(axis for axis, indices in enumerate(shape.ins) if s.summed[0] in indices)
    return slice_of(x, {axis: taken_range(s, shape.ins[axis], start, stride)})


def shared(a: range, b: range) -> range:
    """The positions in `a` of the numbers that `b` has too."""
    period, between = b.step // gcd(a.step, b.step), range(bisect_left(a, b.start), bisect_left(a, b.stop))
    found = next((range(at, between.stop, period) for at in between[:period] if a[at] in b), None)
    return range(found[0], found[-1] + 1, period if len(found) > 1 else 1) if found else range(0)


@function
def sliced_pad(x: Tensor, low: Ints, gaps: Ints, *cut: Ints) -> tuple[Ints, ...]:
    """The slice of `x`, and the padding after, before and between what it keeps."""
    kept, paddings = {}, []
    for axis, wanted in enumerate(ranges_of(*cut)):
        places = range(low[axis], low[axis] + x.shape[axis] * (gaps[axis] + 1), gaps[axis] + 1)
        kept[axis], to = shared(places, wanted), shared(wanted, places)
        paddings.append((len(wanted) - to.stop, to.start, to.step - 1))
    require(paddings)
    return *slice_of(x, kept), *zip(*paddings, strict=True)


def sliced_alike(x: Tensor, y: Tensor, pairs: Mapping[int, int], cut: Sequence[range]) -> tuple[Ints, ...]:
    """Splits a slice of `x` into three: `x` cut along the axes in `pairs`, `y` cut alike, and the cut that is left."""
    moved = {axis: cut[axis] for axis, partner in pairs.items() if x.shape[axis] == y.shape[partner] > len(cut[axis])}
    require(moved and 0 < prod(map(len, moved.values())) <= MOST_KEPT * prod(x.sizes(tuple(moved))))
    rest = {axis: range(len(each)) if axis in moved else each for axis, each in enumerate(cut)}
    return *slice_of(x, moved), *slice_of(y, {pairs[axis]: each for axis, each in moved.items()}), *slice_of(x, rest)


@function
def sliced_update(x: Tensor, update: Tensor, *cut: Ints) -> tuple[Ints, ...]:
    return sliced_alike(x, update, {axis: axis for axis in range(x.rank)}, ranges_of(*cut))


@function
def around_update(x: Tensor, update: Tensor, starts: Ints) -> tuple[int, Ints, Ints]:
    """The one axis that the update does not fill, the limits of `x` before the update, and its starts after it."""
    short = [axis for axis in range(x.rank) if update.shape[axis] < x.shape[axis]]
    require(len(short) == 1)
    (axis,), size = short, update.shape[short[0]]
    start = min(max(starts[axis], 0), x.shape[axis] - size)
    return axis, with_size(x.shape, axis, start), with_size((0,) * x.rank, axis, start + size)


@function
def sliced_scatter(x: Tensor, updates: Tensor, numbers: GatherAxes, *cut: Ints) -> tuple[Ints, ...]:
    free = {axis: window for axis, window in window_axes(x, numbers).items() if axis not in numbers[4]}
    return sliced_alike(x, updates, free, ranges_of(*cut))


@function
def around_scatter(x: Tensor, updates: Tensor, numbers: GatherAxes, starts: Ints) -> tuple[object, ...]:
    """For a scatter of one window that lies inside `x`: the window's type at the rank of `x`, and `around_update`."""
    window = Tensor(window_sizes(x, updates, numbers), x.element)
    require(len(starts) == len(numbers[4]) and window.size == updates.size)
    starts = tuple(dict(zip(numbers[4], starts, strict=True)).get(axis, 0) for axis in range(x.rank))
    require(all(0 <= start <= whole - size for start, whole, size in zip(starts, x.shape, window.shape, strict=True)))
    return window, *around_update(x, window, starts)
