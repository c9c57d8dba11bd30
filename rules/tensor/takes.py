"""What the rules in takes.egg compute. A `Take` stands for a slice, a dynamic slice or a gather along one axis.

Its operands are a source and a tensor of indices, as in `numpy.take`. Its spec is that of the source's product with a
one-hot matrix: the one einsum index that the result lacks, the *taken* one, is the axis that is looked up. In the
result, the axes of the index tensor stand where that axis stood.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from eggfold.rules.language.registry import function
from eggfold.rules.tensor.lifting import axes, sum_spec
from eggfold.tensor.spec import (
    OUT,
    Spec,
    align,
    distinct,
    inside,
    is_distinct,
    outside,
    parts,
    positions,
    require,
)
from eggfold.tensor.types import GatherAxes, Ints, Tensor

MOST_KEPT = 0.8  # of a tensor, by a slice that moves back; those of a stencil would multiply at each step


def taking(s: Spec, source: Ints, taken: Ints, indices: Ints) -> tuple[Spec, Ints]:
    """The spec of a Take with these two groups, and the group of its result. Sizes are those of `s`.

    `taken` is the one axis that is looked up, which may have been split into neighbouring einsum indices.
    """
    require(taken and taken[0] in source and is_distinct(source) and is_distinct(indices))
    start = source.index(taken[0])
    require(source[start : start + len(taken)] == taken)
    out = source[:start] + outside(indices, source) + source[start + len(taken) :]
    return s.of([source, indices], out), out


def along(x: Tensor, axis: int, count: int) -> Spec:
    """The spec that takes `count` entries along one axis of `x`."""
    require(x.shape[axis] > 1)
    return taking(parts(*x.shape, count), axes(x), (axis,), (x.rank,))[0]


def with_size(x: Ints, axis: int, size: int) -> Ints:
    return (*x[:axis], size, *x[axis + 1 :])


def list_of(count: int) -> Tensor:
    return Tensor((count,), "i64")


@function
def peeled_slice(result: Tensor, x: Tensor, limits: Ints, starts: Ints, strides: Ints) -> tuple[object, ...]:
    """The Take along the axis that is cut least, and the slice that is left."""
    cut = [axis for axis in axes(x) if result.shape[axis] < x.shape[axis]]
    require(cut and result.size)
    axis = max(cut, key=lambda each: result.shape[each] / x.shape[each])
    count, whole = result.shape[axis], x.shape[axis]
    rest = with_size(limits, axis, whole), with_size(starts, axis, 0), with_size(strides, axis, 1)
    s = along(Tensor(with_size(result.shape, axis, whole), x.element), axis, count)
    return s, list_of(count), starts[axis], strides[axis] if count > 1 else 1, *rest


@function
def peeled_window(x: Tensor, sizes: Ints, axis: int) -> tuple[Spec, Tensor, int, Ints]:
    """The Take along the first axis that is cut, its last start, and the sizes of the dynamic slice that is left."""
    require(axis < x.rank and sizes[:axis] == x.shape[:axis] and 0 < sizes[axis] < x.shape[axis])
    rest = with_size(sizes, axis, x.shape[axis])
    return along(Tensor(rest, x.element), axis, sizes[axis]), list_of(sizes[axis]), x.shape[axis] - sizes[axis], rest


def gather_indices(x: Tensor, starts: Tensor, numbers: GatherAxes, sizes: Ints) -> Spec:
    """The groups of a gather's source, index tensor and result. Along each axis it must take one entry or all."""
    offsets, collapsed, batching, start_batching, start_map, vector = numbers
    require(all(sizes[axis] == (1 if axis in start_map + batching else x.shape[axis]) for axis in axes(x)))
    require(min(x.shape + starts.shape, default=1) > 0)
    shared = dict(zip(start_batching, batching, strict=True))
    batch = [shared.get(axis, x.rank + axis) for axis in axes(starts) if axis != vector]
    kept = [-1 if axis in start_map else axis for axis in outside(axes(x), collapsed + batching)]
    ins, every = (axes(x), tuple(batch)), x.shape + starts.shape
    out = [(kept if axis in offsets else batch).pop(0) for axis in range(len(batch) + len(kept))]
    source, indices, result = (tuple(i for i in group if i >= 0 and every[i] > 1) for group in (*ins, out))
    return Spec((source, indices), result, every)


@function
def gather_specs(x: Tensor, starts: Tensor, numbers: GatherAxes, sizes: Ints) -> tuple[Spec, Spec]:
    """The order of a gather's result, and its Take."""
    require(len(numbers[4]) == 1)
    s = gather_indices(x, starts, numbers, sizes)
    take, order = taking(s, s.ins[0], s.summed, s.ins[1])
    return s.of([order], s.out), take


@function
def paired_gather_specs(
    x: Tensor, starts: Tensor, axis: int, numbers: GatherAxes, sizes: Ints, first: int
) -> tuple[Spec, Spec, Spec]:
    """The same for `x[p, q]`, as two Takes. `first` says whether the inner one is by `p` (0) or by `q` (1)."""
    require(len(numbers[4]) == 2 and axis == numbers[5])
    s = gather_indices(x, starts, numbers, sizes)
    inner, order = taking(s, s.ins[0], (numbers[4][first],), s.ins[1])
    outer, order = taking(s, order, (numbers[4][1 - first],), s.ins[1])
    return s.of([order], s.out), outer, inner


def around(s: Spec, x: Tensor) -> tuple[Tensor, int]:
    """The source's type as three axes, of which the taken one is the middle; and the number of indices."""
    source, indices = s.ins
    require(not inside(indices, source))
    at = source.index(s.summed[0])
    sizes = s.volume(source[:at]), s.sizes[source[at]], s.volume(source[at + 1 :])
    return Tensor(sizes, x.element), s.volume(indices)


@function
def as_slice(s: Spec, x: Tensor, start: int, stride: int) -> tuple[Tensor, Ints, Ints, Ints]:
    view, count = around(s, x)
    require(start + (count - 1) * stride < view.shape[1])
    view, axis = Tensor(tuple(size for size in view.shape if size > 1), x.element), int(view.shape[0] > 1)
    limits = with_size(view.shape, axis, start + (count - 1) * stride + 1)
    return view, limits, with_size((0,) * view.rank, axis, start), with_size((1,) * view.rank, axis, stride)


def as_range(numbers: Sequence[int]) -> range:
    """They must be evenly spaced."""
    found = range(numbers[0], numbers[-1] + 1, numbers[1] - numbers[0] if len(numbers) > 1 else 1)
    require(list(found) == numbers)
    return found


def taken_range(s: Spec, axis: Ints, start: int, stride: int) -> range:
    """What a Take at a range keeps of an axis of its source, which is made of these indices."""
    require(len(s.summed) == 1 and s.summed[0] in axis and not inside(s.ins[1], s.ins[0]))
    taken = start + stride * np.arange(s.volume(s.ins[1]))
    require(taken[-1] < s.volume(s.summed))
    places = np.arange(s.volume(axis)).reshape(s.shape(axis))
    return as_range(places.take(taken, axis.index(s.summed[0])).ravel().tolist())


@function
def as_window(s: Spec, x: Tensor, last: int) -> tuple[Tensor, Ints]:
    view, count = around(s, x)
    require(last + count == view.shape[1])
    return view, with_size(view.shape, 1, count)


@function
def as_gather(s: Spec, x: Tensor, starts: Tensor) -> tuple[Tensor, Tensor, GatherAxes, Ints, Spec]:
    source, indices = s.ins
    batch = inside(source, indices)
    order = s.out if inside(s.out, indices) == indices else indices + outside(s.out, indices)
    offsets = positions(order, outside(order, indices))
    taken = positions(source, s.summed)
    numbers = offsets, taken, positions(source, batch), positions(indices, batch), taken, len(indices)
    sizes = tuple(1 if index in batch + s.summed else s.sizes[index] for index in source)
    return s.type(source, x), Tensor((*s.shape(indices), 1), starts.element), numbers, sizes, s.of([order], s.out)


@function
def diagonal_as_slice(s: Spec, x: Tensor) -> tuple[Tensor, Ints, Ints]:
    """The type to reshape `x` to, and the limits and strides of the slice of that which is its diagonal.

    Two neighbouring axes of size n become one of size n * n, of which every (n + 1)th entry is taken.
    """
    (a,) = s.ins
    twice = [at for at in range(len(a) - 1) if a[at] == a[at + 1]]
    require(len(twice) == 1 and s.out == distinct(a) and len(s.out) == len(a) - 1)
    size = s.sizes[a[twice[0]]]
    sizes = s.volume(a[: twice[0]]), size * size, s.volume(a[twice[0] + 2 :])
    return Tensor(sizes, x.element), sizes, (1, size + 1, 1)


@function
def taken_in_order(s: Spec, iota: Spec) -> Spec:
    """A Take whose indices are an iota over the whole taken axis only rearranges its source."""
    require(s.volume(s.summed) == iota.volume(iota.ins[0]))
    s = align(s._replace(ins=(*s.ins, s.summed)), iota, (1, OUT), (2, 0))[0]
    return s.of(s.ins[:1], s.out)


@function
def worth_moving_back(s: Spec) -> bool:
    return s.volume(s.out) <= MOST_KEPT * s.volume(s.ins[0])


@function
def worth_moving_on(s: Spec) -> bool:
    return s.volume(s.out) > s.volume(s.ins[0])


@function
def taken_from(s: Spec, t: Spec, count: int) -> tuple[Spec, ...]:
    """Take `s` of `t` as `t` of Takes from its first `count` operands, which must be those with the taken index."""
    s, t = align(s, t)
    taken, indices = s.summed, s.ins[1]
    require(not any(inside(taken, group) for group in t.ins[count:]))
    takes = [taking(s, group, taken, indices) for group in t.ins[:count]]
    ins = [*(order for _, order in takes), *t.ins[count:]]
    return s.of(ins, s.out, t.mode), *(take for take, _ in takes)


@function
def taken_from_reduce(s: Spec, x: Tensor, reduced: Ints) -> tuple[Spec, Tensor, Ints]:
    s, t = align(s, sum_spec(x, reduced))
    take, order = taking(s, t.ins[0], s.summed, s.ins[1])
    require(t.summed and outside(order, t.summed) == s.out)
    return take, s.type(order, x), positions(order, t.summed)


@function
def taken_after(s: Spec, t: Spec) -> tuple[Spec, Spec, Spec]:
    """Product `s` of Take `t` as the order of a Take of a product."""
    s, t = align(s, t)
    (source, indices), b, taken = t.ins, s.ins[1], t.summed
    own = outside(indices, source)
    require(s.is_tight and not outside(indices, s.out) and not inside(own, b))
    batch = inside(inside(source, b), s.out)
    whole = batch + outside(source, b) + outside(b, source)
    take, order = taking(s, whole, taken, indices)
    return s.of([order], s.out), take, s.of([source, b], whole, s.mode)


def joined(s: Spec, whole: Tensor, axis: int) -> tuple[Spec, int]:
    """`s`, whose first operand is a concatenation, and the index that it is joined along."""
    s, t = align(s, parts(prod(whole.shape[:axis]), whole.shape[axis], prod(whole.shape[axis + 1 :])))
    require(len(t.ins[1]) == 1 and is_distinct(s.ins[0]))
    return s, t.ins[1][0]


def pieces(s: Spec, index: int, first: int) -> list[Spec]:
    return [s.resized(index, size).of(s.ins, s.out, s.mode) for size in (first, s.sizes[index] - first)]


@function
def split_sum(s: Spec, whole: Tensor, first: Tensor, axis: int) -> tuple[object, ...]:
    """Splits a sum over a concatenation. For each piece: its product, and the Take from the other operand."""
    s, index = joined(s, whole, axis)
    require(s.is_tight and index in s.summed)
    size, other = first.shape[axis], s.type(s.ins[1], whole)
    counts = size, whole.shape[axis] - size
    takes = [along(other, s.ins[1].index(index), count) for count in counts]
    return *pieces(s, index, size), *takes, *map(list_of, counts), size


@function
def split_result(s: Spec, result: Tensor, whole: Tensor, first: Tensor, axis: int) -> tuple[object, ...]:
    """A product or a Take that keeps the index of a concatenation. For each piece: its spec and its type."""
    s, index = joined(s, whole, axis)
    require(index in s.out and index not in s.ins[1])
    at, size = s.out.index(index), first.shape[axis]
    shapes = [(s.volume(s.out[:at]), count, s.volume(s.out[at + 1 :])) for count in (size, s.sizes[index] - size)]
    return *pieces(s, index, size), *(Tensor(shape, result.element) for shape in shapes)
