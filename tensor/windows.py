"""The ops that slide a window over a tensor: convolutions, poolings, and the gradient of a pooling."""

import re
from collections.abc import Sequence
from itertools import compress, product
from math import prod
from typing import Any, NamedTuple

from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.layout import pad
from eggfold.tensor.types import Array, Dense, Ints, Tensor, dense


class Window(NamedTuple):
    """How a window moves along one axis. The operand is first dilated by `spread`, and padded by `low` and `high`."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    spread: int = 1
    low: int = 0
    high: int = 0

    @property
    def span(self) -> int:
        return max((self.size - 1) * self.dilation + 1, 0)

    def padded(self, length: int) -> int:
        return self.low + max((length - 1) * self.spread + 1, 0) + self.high

    def positions(self, length: int) -> int:
        """How many positions the window takes along an axis of this length."""
        padded = self.padded(length)
        return (padded - self.span) // self.stride + 1 if padded >= max(self.span, 1) else 0


Windows = tuple[Window, ...]


def windows_of(sizes: Ints, strides: Any, dilations: Any, spreads: Any, padding: Any) -> Windows | None:
    """The windows that an op's attributes describe, or None if they are invalid. All but `sizes` may be empty."""
    steps = [each or (1,) * len(sizes) for each in (strides, dilations, spreads)]
    edges = padding or ((0, 0),) * len(sizes)
    if any(len(each) != len(sizes) for each in (*steps, edges)) or any(len(each) != 2 for each in edges):
        return None
    found = tuple(Window(*row, *edge) for *row, edge in zip(sizes, *steps, edges, strict=True))
    return found if all(min(each.stride, each.dilation, each.spread) > 0 for each in found) else None


def counts(windows: Windows, shape: Ints) -> Ints:
    return tuple(map(Window.positions, windows, shape))


def padding_of(windows: Sequence[Window]) -> tuple[Ints, Ints, Ints]:
    """The fields of the `pad` that the windows stand for."""
    return tuple(w.high for w in windows), tuple(w.low for w in windows), tuple(w.spread - 1 for w in windows)


def offsets(windows: Sequence[Window]) -> list[Ints]:
    """Where each element of the first window lies in the padded operand, in row order."""
    return list(product(*(range(0, each.span, each.dilation) for each in windows)))


def patches(arithmetic: Arithmetic, x: Dense, fill: Dense, windows: Windows) -> Array:
    """Every window of `x`. The first axis runs over a window's elements, and the others over its positions."""
    shape = counts(windows, x.type.shape)
    found = np.empty((len(offsets(windows)), *shape), x.array.dtype)
    if found.size:
        whole = Tensor(tuple(map(Window.padded, windows, x.type.shape)), x.type.element)
        padded = pad(arithmetic, whole, x, fill, *padding_of(windows))
        for number, offset in enumerate(offsets(windows)):
            found[number, ...] = padded[reach(offset, shape, [each.stride for each in windows])]
    return found


def reach(start: Ints, shape: Ints, strides: Sequence[int]) -> Any:
    """The NumPy index that takes this shape from a start."""
    return *(slice(at, at + size * by, by) for at, size, by in zip(start, shape, strides, strict=True)), ...


def pooling_windows(spreads: Any, padding: Any, dilations: Any, sizes: Ints, strides: Any, *_: str) -> Windows | None:
    """The windows of a `reduce_window`, from its attributes in their order."""
    return windows_of(sizes, strides, dilations, spreads, padding) if min(sizes, default=1) > 0 else None


def reduce_window_type(stated: Tensor | None, x: Tensor, initial: Tensor, *fields: Any) -> Tensor | None:
    windows = pooling_windows(*fields)
    if windows is None or len(windows) != x.rank or initial != Tensor((), x.element):
        return None
    if x.kind == "float" and fields[-1] in ("and", "or", "xor"):
        return None
    return Tensor(counts(windows, x.shape), x.element)


def reduce_window(arithmetic: Arithmetic, result: Tensor, x: Dense, initial: Dense, *fields: Any) -> Array:
    rows = patches(arithmetic, x, initial, pooling_windows(*fields) or ())
    return arithmetic.reduce(fields[-1], dense(result.element, rows), initial, (0,))


def selection_windows(sizes: Ints, strides: Any) -> Windows | None:
    """The windows of a `select_and_scatter`. They have no padding, since rules never see an op that has some."""
    return pooling_windows("", "", "", sizes, strides)


def select_and_scatter_type(
    stated: Tensor | None, x: Tensor, source: Tensor, initial: Tensor, sizes: Ints, strides: Any, direction: str
) -> Tensor | None:
    pooled = reduce_window_type(None, x, initial, "", "", "", sizes, strides, "add")
    return x if pooled == source and x.kind == "float" else None


def kept(arithmetic: Arithmetic, best: Dense, candidate: Dense, direction: str) -> Dense:
    """A mask of where `best` is not replaced by `candidate`."""
    return dense("i1", arithmetic.map("compare", "i1", [best, candidate], "FLOAT", direction))


def where(arithmetic: Arithmetic, condition: Dense, x: Dense, y: Dense) -> Dense:
    return Dense(x.type, arithmetic.map("select", x.type.element, [condition, x, y]))


def filled(arithmetic: Arithmetic, type_: Tensor, number: int) -> Dense:
    return Dense(type_, arithmetic.numbers(type_.element, np.full(type_.shape, number)))


def select_and_scatter(
    arithmetic: Arithmetic, result: Tensor, x: Dense, source: Dense, initial: Dense, *fields: Any
) -> Array:
    """Each window is read in row order, and its element of `source` is added where the best one was."""
    windows, direction = selection_windows(*fields[:2]) or (), fields[2]
    rows = patches(arithmetic, x, initial, windows)
    best, *others = (Dense(source.type, rows[number, ...]) for number in range(len(rows)))
    parts, zeros = [source], filled(arithmetic, source.type, 0)
    for candidate in others:
        stays = kept(arithmetic, best, candidate, direction)
        best = where(arithmetic, stays, best, candidate)
        parts = [*(where(arithmetic, stays, each, zeros) for each in parts), where(arithmetic, stays, zeros, source)]
    total = np.broadcast_to(initial.array, result.shape).copy()
    for offset, part in zip(offsets(windows), parts, strict=True):
        place = reach(offset, source.type.shape, [each.stride for each in windows])
        total[place] = arithmetic.map("add", result.element, [Dense(source.type, total[place]), part])
    return total


class Convolution(NamedTuple):
    """The attributes of a convolution. Each layout has the positions of two special axes, then of the spatial ones."""

    image: Ints  # batch, feature
    kernel: Ints  # input feature, output feature
    output: Ints  # batch, feature
    inputs: int  # features that each output feature is made from
    outputs: int
    windows: Windows
    reversed: tuple[bool, ...]
    feature_groups: int
    batch_groups: int
    precision: str

    @property
    def kernel_shape(self) -> Ints:
        return laid_out(self.kernel, (self.inputs, self.outputs, *(each.size for each in self.windows)))

    @property
    def reversed_axes(self) -> Ints:
        return tuple(sorted(compress(self.kernel[2:], self.reversed)))

    def attributes(self) -> tuple[Any, ...]:
        """The fields of the op after its operands."""
        _, strides, dilations, spreads, lows, highs = zip(*self.windows, strict=True) if self.windows else [()] * 6
        lists = [
            ", ".join(label for _, label in sorted(zip(layout, labels(special, len(layout)), strict=True)))
            for layout, special in zip(self[:3], SPECIAL_AXES, strict=True)
        ]
        numbers = "#stablehlo.conv<[{}]x[{}]->[{}]>".format(*lists)
        reversal = f"array<i1: {', '.join(map(str, self.reversed)).lower()}>" if any(self.reversed) else ""
        padding = tuple(zip(lows, highs, strict=True)) or ""
        first = self.batch_groups, numbers, self.feature_groups, spreads, padding
        return *first, self.precision, dilations, reversal, strides


SPECIAL_AXES = ("bf", "io", "bf")


def labels(special: str, rank: int) -> list[str]:
    return [*special, *map(str, range(rank - 2))]


def convolution_of(kernel: Tensor, *attributes: Any) -> Convolution | None:
    """The record for a kernel's type and the op's attributes, in their order. None if they are invalid."""
    batch_groups, numbers, feature_groups, spreads, padding, precision, dilations, reversal, strides = attributes
    written = [each.split(", ") for each in re.findall(r"\[(.*?)\]", numbers)]
    wanted = [labels(special, kernel.rank) for special in SPECIAL_AXES]
    if [*map(sorted, written)] != [*map(sorted, wanted)]:
        return None
    image, own, output = (tuple(map(each.index, names)) for each, names in zip(written, wanted, strict=True))
    windows = windows_of(kernel.sizes(own[2:]), strides, dilations, spreads, padding)
    flips = tuple(each == "true" for each in re.findall("true|false", reversal)) or (False,) * (kernel.rank - 2)
    if windows is None or len(flips) != len(windows):
        return None
    inputs, outputs = kernel.sizes(own[:2])
    return Convolution(image, own, output, inputs, outputs, windows, flips, feature_groups, batch_groups, precision)


def laid_out(layout: Ints, items: Sequence[Any]) -> tuple[Any, ...]:
    """Each item at the position that the layout has for it."""
    return tuple(items[layout.index(axis)] for axis in range(len(layout)))


def convolution_type(stated: Tensor | None, x: Tensor, k: Tensor, c: Convolution | None) -> Tensor | None:
    """The sum is accumulated in the element type of the stated result. The kernel may have any shape of its size."""
    if not c or x.element != k.element or x.rank != len(c.image) or k.size != prod(c.kernel_shape):
        return None
    (batch, features, *lengths), groups = x.sizes(c.image), (c.feature_groups, c.batch_groups)
    if min(groups) != 1 or features != c.inputs * c.feature_groups or batch % c.batch_groups or c.outputs % max(groups):
        return None
    shape = batch // c.batch_groups, c.outputs, *counts(c.windows, tuple(lengths))
    return Tensor(laid_out(c.output, shape), (stated or x).element)


def convolution(arithmetic: Arithmetic, result: Tensor, x: Dense, k: Dense, c: Convolution | None) -> Array:
    """A product of patches and filters for each group."""
    assert c
    element, groups = x.type.element, c.feature_groups * c.batch_groups
    (batch, outputs, *lengths), inputs = result.sizes(c.output), c.inputs
    taps, positions, zero = prod(each.size for each in c.windows), prod(lengths), Tensor((), element)
    image = dense(element, x.array.transpose(c.image))
    rows = patches(arithmetic, image, filled(arithmetic, zero, 0), (Window(), Window(), *c.windows))
    rows = rows.reshape(taps, c.batch_groups, batch, c.feature_groups, inputs, positions).transpose(1, 3, 2, 5, 4, 0)
    flipped = np.flip(k.array.reshape(c.kernel_shape), c.reversed_axes).transpose(c.kernel)
    filters = flipped.swapaxes(0, 1).reshape(groups, outputs // groups, inputs * taps)
    left = dense(element, rows.reshape(groups, batch * positions, inputs * taps))
    sums = arithmetic.matmul(result.element, left, dense(element, filters))
    ordered = sums.reshape(groups, batch, positions, outputs // groups).transpose(1, 0, 3, 2)
    return ordered.reshape(batch, outputs, *lengths).transpose(laid_out(c.output, range(result.rank)))
