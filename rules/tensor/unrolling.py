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

LEAST_ELEMENTS = 512  # in a result that is unrolled; with fewer, starting the ops takes longer than computing them
MOST_TAPS = 256  # in one unrolled op; XLA takes about 2 ms to compile each tap
# A *plane* is the slice of a tensor at one index of a short axis.
MOST_PLANES = 8  # in an unrolled reduction or product; with more, the slices have strides too long to be faster
FEW_PLANES = 4  # a sum that keeps a last axis of at most this size may be split into one sum for each plane
LARGE_PLANE = 1 << 15  # elements; the slice for a smaller plane is not moved back through the ops that compute it
MANY_TAPS = 16  # a pooling with more taps may be faster as two poolings in a row


def sliding(windows: Sequence[Window]) -> Taps:
    """The taps of windows on an operand that is already padded."""
    return Taps(tuple(offsets(windows)), tuple(each.stride for each in windows), tuple(range(len(windows))))


def divided(windows: Windows, is_later: Sequence[bool]) -> list[Windows]:
    """Splits a window into two that run one after the other: the second has the axes marked in `is_later`."""
    pairs = list(zip(windows, is_later, strict=True))
    return [tuple(each if later == second else Window() for each, later in pairs) for second in (False, True)]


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
    """The windows of a pooling that does not dilate its operand. On one that does, XLA and StableHLO may disagree."""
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
    halves = divided(windows, [axis != long[0] for axis in range(len(windows))])
    columns = (zip(*each, strict=True) for each in halves)
    return [
        (spreads, tuple(zip(lows, highs, strict=True)), dilations, sizes, strides)
        for sizes, strides, dilations, spreads, lows, highs in columns
    ]


@function
def scatter_taps(x: Tensor, source: Tensor, sizes: Ints, strides: Any) -> tuple[Any, ...]:
    """The type and the taps of a pooling gradient's `Chosen`, then the padding and the taps of its `Routed`."""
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
    """The type that must be `reassociable`. A maximum is exact in any order, so it gets an integer type, which is."""
    require(combiner in ("add", "maximum", "minimum"))
    return type_ if combiner == "add" else Tensor((), "i32")


@function
def overlaps_in(type_: Tensor, sizes: Ints, strides: Any) -> Tensor:
    """Like `rounds_in`, for a `select_and_scatter`. That adds nothing up unless its windows overlap."""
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
    return Tensor(taps.unbroadcast(result), result.element)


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
