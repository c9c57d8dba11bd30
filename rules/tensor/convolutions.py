"""What the rules in convolutions.egg compute."""

from itertools import compress
from math import prod
from typing import Any

from eggfold.rules.language.registry import function
from eggfold.rules.stablehlo.functions import counterpart
from eggfold.rules.tensor.takes import with_size
from eggfold.rules.tensor.unrolling import LEAST_ELEMENTS, MOST_TAPS, divided
from eggfold.tensor.spec import OUT, PLAIN, Spec, align, inside, outside, parts, require
from eggfold.tensor.taps import NO_AXIS, Taps
from eggfold.tensor.types import Ints, Tensor
from eggfold.tensor.windows import Convolution, Window, convolution_of, laid_out, offsets, padding_of

MOST_OUTPUTS = 16  # output features in a group; with more, a product of matrices is faster than slices
FEW_INPUTS = 4  # input features in a group; with no more than this, slices are sure to be faster
LEAST_INSIDE = 0.55  # the share of taps that must read no padding, or slices would double the flops
FEW_GROUPS = 32  # XLA convolves up to this many groups of the batch as fast together as apart

function(convolution_of)


def taps_of(c: Convolution) -> int:
    return c.inputs * prod(each.size for each in c.windows)


def with_window(c: Convolution, number: int, window: Window) -> Convolution:
    return c._replace(windows=(*c.windows[:number], window, *c.windows[number + 1 :]))


@function
def kernel_type(c: Convolution, like: Tensor) -> Tensor:
    require(like.size)
    return Tensor(c.kernel_shape, like.element)


@function
def as_convolution(c: Convolution) -> tuple[Any, ...]:
    """The axes of the kernel to reverse, and all other attributes."""
    *first, _, strides = c.attributes()
    return c.reversed_axes, *first, strides


@function
def padded(c: Convolution, x: Tensor, high: Ints, low: Ints, gaps: Ints) -> Convolution:
    require(x.size and min(high + low) >= 0 and all(each.spread == 1 for each in c.windows))
    require(not any(high[axis] or low[axis] or gaps[axis] for axis in c.image[:2]))
    windows = (
        each._replace(spread=gaps[axis] + 1, low=each.low + low[axis], high=each.high + high[axis])
        for each, axis in zip(c.windows, c.image[2:], strict=True)
    )
    return c._replace(windows=tuple(windows))


@function
def factor_on_kernel(c: Convolution, k: Tensor, factor: Tensor, targets: Ints, side: str) -> tuple[Tensor, Ints]:
    """The type to give a factor that varies only by feature, and the kernel's axis to broadcast it along."""
    require(k == kernel_type(c, factor))
    if factor.size == 1:
        return Tensor((), k.element), ()
    feature = (c.output if side == "output" else c.image)[1]
    require([target for target, size in zip(targets, factor.shape, strict=True) if size != 1] == [feature])
    is_depthwise = c.feature_groups == c.outputs == factor.size
    require(side == "output" or is_depthwise or c.feature_groups == 1)
    return Tensor((factor.size,), k.element), (c.kernel[side == "output" or is_depthwise],)


@function
def read_backwards(c: Convolution, k: Tensor, axes: Ints) -> Convolution:
    """The convolution with these axes of `k` read in reverse. `k` is the kernel, perhaps in another shape."""
    own = [counterpart(axis, k, kernel_type(c, k)) for axis in axes if k.shape[axis] > 1]
    require(set(own) <= set(c.kernel[2:]))
    return c._replace(reversed=tuple(was != (axis in own) for was, axis in zip(c.reversed, c.kernel[2:], strict=True)))


@function
def separated(c: Convolution, s: Spec) -> list[tuple[Spec, Convolution]]:
    """Each factor as a kernel, and their convolutions. The second is depthwise, along the axes that its factor has."""
    require(not s.summed and s.mode == PLAIN)
    s, axes = align(s, parts(*c.kernel_shape), (OUT, OUT))
    a, b = s.ins
    later = [bool(inside(axes.ins[axis], b)) for axis in c.kernel[2:]]
    own = tuple(index for axis in compress(c.kernel[2:], later) for index in axes.ins[axis])
    features = axes.ins[c.kernel[1]]
    require(not inside(a, own) and not outside(b, own + features))
    first, second = (c._replace(windows=each) for each in divided(c.windows, later))
    second = second._replace(image=c.output, inputs=1, feature_groups=c.outputs, batch_groups=1)
    return [(s.of([a], outside(s.out, own)), first), (s.of([b], inside(s.out, own + features)), second)]


@function
def convolution_taps(result: Tensor, x: Tensor, c: Convolution) -> tuple[Any, ...]:
    """The types of the sum, the operand and the kernel; the operand's new order and its padding; the taps of both.

    Where several groups have several output features each, the sum and the kernel get an axis for the groups.
    """
    require(result.size and x.size and result.kind == x.kind == "float" and c.batch_groups == 1 and taps_of(c))
    element, groups, rank = "f64" if "f64" in (result.element, x.element) else "f32", c.feature_groups, x.rank
    features = (groups, c.outputs // groups) if 1 < groups < c.outputs else (c.outputs,)

    def split(items: Ints, axis: int, new: Ints) -> Ints:
        return *items[:axis], *new, *items[axis + 1 :]

    at, order, more = c.output[1], laid_out(c.output, c.image), len(features) - 1
    windows = laid_out(c.output, (Window(), Window(c.inputs, stride=c.inputs), *c.windows))
    axes = tuple(NO_AXIS if axis == at and groups == 1 else axis + more * (axis > at) for axis in range(rank))
    taps, weights = [], []
    for inputs, *place in offsets([Window(c.inputs), *(Window(each.size) for each in c.windows)]):
        spatial = list(zip(place, c.windows, c.reversed, strict=True))
        taps.append(laid_out(c.output, (0, inputs, *(j * w.dilation for j, w, _ in spatial))))
        start = laid_out(c.kernel, (inputs, 0, *(w.size - 1 - j if flips else j for j, w, flips in spatial)))
        weights.append(split(start, c.kernel[1], (0,) * len(features)))
    shapes = split(result.shape, at, features), x.sizes(order), split(c.kernel_shape, c.kernel[1], features)
    kernel_axes = split((NO_AXIS,) * rank, c.kernel[1], tuple(range(at, at + len(features))))
    return (
        *(Tensor(shape, element) for shape in shapes),
        order,
        *padding_of(windows),
        Taps(tuple(taps), tuple(each.stride for each in windows), axes),
        Taps(tuple(weights), (1,) * len(kernel_axes), kernel_axes),
    )


@function
def phases(result: Tensor, x: Tensor, c: Convolution) -> tuple[Any, ...]:
    """Splits a convolution of a dilated operand into two *phases*: its even and its odd results along one axis.

    Gives the type of a phase, that type with a new axis to interleave along, and the type of both phases interleaved;
    the new axis; the strides that slice the kernel; and each phase's convolution and start in the kernel.
    """
    fit = [n for n, w in enumerate(c.windows) if w.spread % 2 == 0 and w.stride == w.dilation == 1 and w.size > 1]
    require(fit and result.size and x.size)
    number = fit[0]
    window, axis, own = c.windows[number], c.output[2 + number], c.kernel[2 + number]
    count = -(-result.shape[axis] // 2)

    def phase(parity: int) -> tuple[Convolution, Ints]:
        first = (window.low - parity) % 2  # the first tap that meets no zero
        half = Window((window.size - first + 1) // 2, spread=window.spread // 2, low=(window.low - parity - first) // 2)
        half = half._replace(high=count - 1 + half.size - half.padded(x.shape[c.image[2 + number]]))
        start = (window.size - 1 - first) % 2 if c.reversed[number] else first
        return with_window(c, number, half), with_size((0,) * x.rank, own, start)

    shape = with_size(result.shape, axis, count)
    shapes = shape, (*shape[: axis + 1], 1, *shape[axis + 1 :]), with_size(shape, axis, 2 * count)
    types = (Tensor(each, result.element) for each in shapes)
    return *types, axis + 1, with_size((1,) * x.rank, own, 2), phase(0), phase(1)


@function
def batch_halves(result: Tensor, x: Tensor, c: Convolution) -> tuple[Any, ...]:
    """Halves the groups of the batch. Gives the axis to join along, and each half's convolution, shape and slices."""
    groups, zeros = c.batch_groups, (0,) * x.rank
    require(groups > 1 and result.size and x.size)

    def half(start: int, end: int) -> tuple[Any, ...]:
        def bounds(shape: Ints, axis: int) -> tuple[Ints, Ints]:
            each = shape[axis] // groups
            return with_size(shape, axis, end * each), with_size(zeros, axis, start * each)

        own = c._replace(batch_groups=end - start, outputs=c.outputs // groups * (end - start))
        shape = with_size(result.shape, c.output[1], own.outputs)
        return own, shape, *bounds(x.shape, c.image[0]), *bounds(c.kernel_shape, c.kernel[1])

    middle = -(-groups // FEW_GROUPS) // 2 * FEW_GROUPS or groups // 2
    return c.output[1], half(0, middle), half(middle, groups)


def worth_thin(result: Tensor, c: Convolution) -> bool:
    return c.batch_groups == 1 and c.outputs <= MOST_OUTPUTS * c.feature_groups and result.size >= LEAST_ELEMENTS


@function
def worth_unrolling(result: Tensor, x: Tensor, c: Convolution) -> bool:
    def inside_share(w: Window, length: int) -> float:
        count = w.positions(length)
        places = (
            at * w.stride + j - w.low for at in range(0, count, 1 + count // 64) for j in range(0, w.span, w.dilation)
        )
        found = [0 <= place < length * w.spread and place % w.spread == 0 for place in places]
        return sum(found) / len(found)

    is_small = worth_thin(result, c) and 0 < taps_of(c) <= MOST_TAPS
    return is_small and prod(map(inside_share, c.windows, x.sizes(c.image[2:]))) >= LEAST_INSIDE


@function
def worth_phases(result: Tensor, c: Convolution) -> bool:
    """Phases gain only if they are then unrolled."""
    return worth_thin(result, c) and c.inputs <= FEW_INPUTS


@function
def worth_separating(result: Tensor, c: Convolution) -> bool:
    return worth_thin(result, c) and sum(each.size > 1 for each in c.windows) > 1


@function
def worth_two_convolutions(first: Convolution, second: Convolution, factor: Tensor) -> bool:
    """A scalar factor of the kernel is split off too, since it may hide the other factors."""
    return taps_of(first) > 1 and (taps_of(second) > 1 or factor.size == 1)


@function
def worth_fewer_groups(c: Convolution) -> bool:
    return c.batch_groups > FEW_GROUPS
