"""What the rules in unrolling.egg compute: the taps of each op, and how they are split."""

from collections.abc import Sequence
from math import prod
from typing import Any

from eggfold.rules.language.registry import function
from eggfold.rules.tensor import takes
from eggfold.tensor.spec import Spec, outside, require
from eggfold.tensor.taps import NO_AXIS, Taps
from eggfold.tensor.types import DotAxes, Ints, Tensor
from eggfold.tensor.windows import Window, Windows, offsets, padding_of, pooling_windows, selection_windows

LEAST_ELEMENTS = 512  # of a result; for fewer, starting the ops takes longer than computing them
MOST_TAPS = 256  # XLA takes about 2 ms to compile each
MOST_PLANES = 8  # of a reduction or a product; with more, slices that skip so far are no faster
FEW_PLANES = 4  # that are each worth a sum of their own
LARGE_PLANE = 1 << 15  # elements; a smaller one is not worth the search of moving it back
MANY_TAPS = 16  # of a pooling, above which two in a row may be faster


def sliding(windows: Sequence[Window]) -> Taps:
    """The taps of windows on an operand that is already padded."""
    return Taps(tuple(offsets(windows)), tuple(each.stride for each in windows), tuple(range(len(windows))))


def along(x: Tensor, summed: Ints, targets: dict[int, int]) -> Taps:
    """A tap for each index of the summed axes. `targets` has the result's axis for each other axis."""
    axes = tuple(targets.get(axis, NO_AXIS) for axis in range(x.rank))
    require(list(targets.values()) == sorted(targets.values()) and list(targets) == sorted(targets))
    require(1 < prod(x.sizes(summed)) <= MOST_TAPS and x.size and x.kind == "float")
    indices = (dict(zip(summed, each, strict=True)) for each in offsets([Window(size) for size in x.sizes(summed)]))
    return Taps(tuple(tuple(each.get(axis, 0) for axis in range(x.rank)) for each in indices), (1,) * x.rank, axes)


@function
def reduced_taps(x: Tensor, summed: Ints) -> Taps:
    return along(x, summed, {axis: at for at, axis in enumerate(x.other_axes(summed))})


@function
def last_axis_taps(x: Tensor, summed: Ints) -> Taps:
    require(summed and x.rank - 1 not in summed)
    return reduced_taps(x, (x.rank - 1,))


@function
def plane_type(x: Tensor) -> Tensor:
    return Tensor(x.shape[:-1], x.element)


@function
def squeezed(x: Tensor) -> Tensor:
    require(x.shape[-1:] == (1,))
    return plane_type(x)


@function
def tap_as_take(taps: Taps, result: Tensor, x: Tensor) -> tuple[Spec, tuple[Tensor, int]]:
    require(len(taps.starts) == 1 and taps.axes.count(NO_AXIS) == 1 and tap_type(taps, result) == result)
    axis = taps.axes.index(NO_AXIS)
    require(taps.shape(result) == takes.with_size(x.shape, axis, 1))
    return takes.along(x, axis, 1), (takes.list_of(1), taps.starts[0][axis])


@function
def product_taps(result: Tensor, x: Tensor, y: Tensor, numbers: DotAxes) -> tuple[Taps, Taps]:
    x_batch, y_batch, x_summed, y_summed = numbers
    require(x.element == result.element)
    rows, columns = x.other_axes(x_batch + x_summed), y.other_axes(y_batch + y_summed)
    left = {axis: at for at, axis in enumerate(x_batch + rows)}
    right = {axis: at for at, axis in enumerate(y_batch)} | {axis: at for at, axis in enumerate(columns, len(left))}
    return along(x, x_summed, left), along(y, y_summed, right)


def undilated(*attributes: Any) -> Windows:
    """Where a pooling dilates its operand, XLA may give other results than StableHLO specifies. So it stays."""
    windows = pooling_windows(*attributes) or ()
    require(all(each.spread == 1 for each in windows))
    return windows


@function
def pooling_taps(result: Tensor, *attributes: Any) -> tuple[Ints, Ints, Ints, Taps]:
    windows = undilated(*attributes)
    require(result.size and result.kind == "float" and prod(each.size for each in windows) > 1)
    return *padding_of(windows), sliding(windows)


@function
def first_and_other_axes(*attributes: Any) -> list[tuple[Any, ...]]:
    windows = undilated(*attributes)
    long = [axis for axis, each in enumerate(windows) if each.size > 1]
    require(long)
    first = [each if axis == long[0] else Window() for axis, each in enumerate(windows)]
    others = [Window() if axis == long[0] else each for axis, each in enumerate(windows)]
    columns = (zip(*each, strict=True) for each in (first, others))
    return [
        (spreads, tuple(zip(lows, highs, strict=True)), dilations, sizes, strides)
        for sizes, strides, dilations, spreads, lows, highs in columns
    ]


@function
def scatter_taps(x: Tensor, source: Tensor, sizes: Ints, strides: Any) -> tuple[Any, ...]:
    """The type and the taps with which each window chooses; then the padding and the taps that lead back from it."""
    windows = selection_windows(sizes, strides) or ()
    require(source.size and prod(sizes) > 1)
    back = [
        Window(each.size, spread=each.stride, low=each.size - 1, high=length - (count - 1) * each.stride - 1)
        for each, length, count in zip(windows, x.shape, source.shape, strict=True)
    ]
    taps = sliding(back)
    return Tensor(source.shape, "i32"), sliding(windows), *padding_of(back), taps._replace(starts=taps.starts[::-1])


@function
def rounds_in(type_: Tensor, combiner: str) -> Tensor:
    """The type in which the order of combining could show. A maximum is the same in any order, as for integers."""
    require(combiner in ("add", "maximum", "minimum"))
    return type_ if combiner == "add" else Tensor((), "i32")


@function
def overlaps_in(type_: Tensor, sizes: Ints, strides: Any) -> Tensor:
    """The same for a scatter, which adds nothing up unless its windows overlap."""
    overlaps = any(each.size > each.stride for each in selection_windows(sizes, strides) or ())
    return rounds_in(type_, "add" if overlaps else "maximum")


@function
def tap_count(taps: Taps) -> int:
    return len(taps.starts)


@function
def halves(taps: Taps) -> tuple[Taps, Taps]:
    require(len(taps.starts) > 1)
    return taps.split(len(taps.starts) // 2)


@function
def all_but_last(taps: Taps) -> tuple[Taps, Taps]:
    require(len(taps.starts) > 1)
    return taps.split(-1)


@function
def only_tap(taps: Taps, result: Tensor) -> tuple[Ints, Ints, Ints]:
    require(len(taps.starts) == 1)
    return taps.limits(taps.starts[0], result), taps.starts[0], taps.strides


@function
def tap_type(taps: Taps, result: Tensor) -> Tensor:
    """With size 1 along the axes that a tap lacks."""
    return Tensor(tuple(size if axis in taps.axes else 1 for axis, size in enumerate(result.shape)), result.element)


@function
def tap_to_broadcast(taps: Taps, result: Tensor) -> tuple[Tensor, Ints]:
    require(tap_type(taps, result) != result)
    axes = tuple(axis for axis in outside(taps.axes, (NO_AXIS,)) if result.shape[axis] > 1)
    return Tensor(result.sizes(axes), result.element), axes


@function
def worth_taps(result: Tensor, sizes: Ints) -> bool:
    return result.size >= LEAST_ELEMENTS and prod(sizes) <= MOST_TAPS


@function
def worth_planes(x: Tensor, summed: Ints) -> bool:
    count = prod(x.sizes(summed))
    return count <= MOST_PLANES and x.size >= LEAST_ELEMENTS * count


@function
def worth_narrowing(plane: Tensor) -> bool:
    return plane.size >= LARGE_PLANE


@function
def worth_stacking(x: Tensor, summed: Ints) -> bool:
    return bool(x.rank) and x.shape[-1] <= FEW_PLANES and worth_narrowing(plane_type(x))


@function
def worth_short_product(result: Tensor, taps: Taps) -> bool:
    return len(taps.starts) <= MOST_PLANES and result.size >= LEAST_ELEMENTS


@function
def worth_two_poolings(result: Tensor, sizes: Ints, strides: Any) -> bool:
    """Only windows that overlap share work."""
    windows = selection_windows(sizes, strides) or ()
    is_shared = sum(each.size > each.stride for each in windows) > 1
    return is_shared and result.kind == "float" and result.size >= LEAST_ELEMENTS and prod(sizes) > MANY_TAPS
