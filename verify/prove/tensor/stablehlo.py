"""For each StableHLO op, the operands and attributes that can give a result. Invalid ones are dropped later."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

from eggfold.tensor.numbers import DIRECTIONS
from eggfold.tensor.types import Ints, Tensor
from eggfold.verify.prove.tensor.space import ANY, Fields, Space, shapes_of_size

COMPARISONS = {"float": ("FLOAT", "TOTALORDER"), "signed": ("SIGNED",)}
COMBINERS = ("add", "maximum", "multiply", "minimum", "and", "or", "xor")
NARROWER = {"f32": "bf16", "i32": "i8"}
INDICES = ("i32", "ui8", "i64")


def placed(sizes: Sequence[int], axes: Ints, others: Sequence[int]) -> Ints:
    """A shape with `sizes` at `axes`, and `others` in order between them."""
    given, rest = dict(zip(axes, sizes, strict=True)), iter(others)
    return tuple(given[axis] if axis in given else next(rest) for axis in range(len(sizes) + len(others)))


def columns(rows: Sequence[Ints], count: int) -> list[Ints]:
    return [tuple(row[position] for row in rows) for position in range(count)]


def indices(space: Space) -> Sequence[str]:
    return space.pick([each for each in INDICES if each in space.elements] or INDICES[:1])


def factors(element: str, space: Space) -> Sequence[str]:
    """The operands of a product may be narrower than its sum."""
    narrower = NARROWER.get(element, "")
    return space.pick([element] * (4 if space.rng else 1) + [narrower] * (narrower in space.elements))


def alike(t: Tensor, count: int, space: Space) -> Fields:
    yield (t,) * count


def converted(t: Tensor, count: int, space: Space) -> Fields:
    return ((Tensor(t.shape, element),) for element in space.pick(space.elements))


def compare(t: Tensor, count: int, space: Space) -> Fields:
    for (x,) in converted(t, 1, space):
        for how, direction in space.each([COMPARISONS.get(x.kind, ("UNSIGNED",)), tuple(DIRECTIONS)]):
            yield x, x, how, direction


def select(t: Tensor, count: int, space: Space) -> Fields:
    return ((Tensor(shape, "i1"), t, t) for shape in space.pick([t.shape, ()]))


def clamp(t: Tensor, count: int, space: Space) -> Fields:
    return ((low, t, high) for low, high in space.each([[t, Tensor((), t.element)]] * 2))


def transpose(t: Tensor, count: int, space: Space) -> Fields:
    return ((Tensor(placed(t.shape, order, ()), t.element), order) for order in space.axes(range(t.rank), t.rank))


def reshape(t: Tensor, count: int, space: Space) -> Fields:
    return ((Tensor(shape, t.element),) for shape in space.pick(shapes_of_size(space.bound, t.size) or [t.shape]))


def broadcast_in_dim(t: Tensor, count: int, space: Space) -> Fields:
    for axes in space.axes(range(t.rank)):
        for shape in space.each([(t.shape[axis], 1) for axis in axes]):
            yield Tensor(shape, t.element), axes


def reverse(t: Tensor, count: int, space: Space) -> Fields:
    return ((t, axes) for axes in space.axes(range(t.rank)))


def iota(t: Tensor, count: int, space: Space) -> Fields:
    return ((axis,) for axis in space.pick(range(t.rank)))


@cache
def slices(length: int, sizes: Ints) -> list[Ints]:
    """Of one dimension: its size, and a limit, a start and a stride that leave this length."""
    return [
        (size, limit, start, stride)
        for size in sizes
        for stride in range(1, max(min(size, 4), 2) + 1)
        for start in range(size + 1)
        for limit in range(start + max((length - 1) * stride + 1, 0), min(start + length * stride, size) + 1)
    ]


def slice_(t: Tensor, count: int, space: Space) -> Fields:
    for rows in space.each([slices(length, space.bound.sizes) for length in t.shape]):
        shape, *attributes = columns(rows, 4)
        yield Tensor(shape, t.element), *attributes


@cache
def paddings(length: int, sizes: Ints) -> list[Ints]:
    """Of one dimension: its size, and the padding after, before and between that makes this length."""
    edges = range(-(most := max(sizes[-1] - 1, 1)), most + 2)
    return [
        (size, high, low, gap)
        for size, gap, low in product(sizes, range(min(most, 2) + 1), sorted(edges, key=abs))
        if (high := length - low - size - max(size - 1, 0) * gap) in edges
    ]


def pad(t: Tensor, count: int, space: Space) -> Fields:
    for rows in space.each([paddings(length, space.bound.sizes) for length in t.shape]):
        shape, *attributes = columns(rows, 4)
        yield Tensor(shape, t.element), Tensor((), t.element), *attributes


@cache
def splits(length: int, count: int, least: int) -> list[Ints]:
    if count <= 1:
        return [(length,)] * (count == 1 and length >= least)
    return [(first, *rest) for first in range(least, length + 1) for rest in splits(length - first, count - 1, least)]


def concatenate(t: Tensor, count: int, space: Space) -> Fields:
    for axis in space.pick(range(t.rank)):
        for lengths in space.pick(splits(t.shape[axis], count, min(space.bound.sizes[0], 1))):
            yield *(Tensor((*t.shape[:axis], each, *t.shape[axis + 1 :]), t.element) for each in lengths), axis


def dynamic_slice(t: Tensor, count: int, space: Space) -> Fields:
    wholes = [[size for size in space.bound.sizes if size >= length] for length in t.shape]
    for shape, index in product(space.each(wholes) if count == t.rank + 1 else (), indices(space)):
        yield Tensor(shape, t.element), *[Tensor((), index)] * t.rank, t.shape


def dynamic_update_slice(t: Tensor, count: int, space: Space) -> Fields:
    parts = [[size for size in space.bound.sizes if size <= length] for length in t.shape]
    for shape, index in product(space.each(parts) if count == t.rank + 2 else (), indices(space)):
        yield t, Tensor(shape, t.element), *[Tensor((), index)] * t.rank


def gather(t: Tensor, count: int, space: Space) -> Fields:
    for chosen, dropped in product(space.each([(False, True)] * t.rank), space.pick(range(space.bound.rank + 1))):
        offsets = tuple(axis for axis in range(t.rank) if chosen[axis])
        batch, rank = [t.shape[axis] for axis in range(t.rank) if not chosen[axis]], len(offsets) + dropped
        for gone in map(sorted, space.axes(range(rank), dropped) if rank <= space.bound.rank else ()):
            sizes = placed([1] * dropped, tuple(gone), [t.shape[axis] for axis in offsets])
            wholes = [[size for size in space.bound.sizes if size >= length] for length in sizes]
            for shape in space.each(wholes):
                yield from gather_starts(Tensor(shape, t.element), offsets, tuple(gone), sizes, batch, space)


def gather_starts(x: Tensor, offsets: Ints, gone: Ints, sizes: Ints, batch: list[int], space: Space) -> Fields:
    """Each dimension that goes is collapsed, or is a batch dimension of the same size as one of the starts'."""
    partners = [[-1, *(place for place, size in enumerate(batch) if size == x.shape[axis])] for axis in gone]
    for paired in space.each(partners):
        batching = tuple(axis for axis, place in zip(gone, paired, strict=True) if place >= 0)
        collapsed = tuple(axis for axis in gone if axis not in batching)
        for mapped in filter(None, space.axes(axis for axis in range(x.rank) if axis not in batching)):
            for place, index in product(space.pick(range(len(batch) + 1 + (len(mapped) == 1))), indices(space)):
                vector = min(place, len(batch))
                shape = (*batch[:vector], *[len(mapped)] * (place == vector), *batch[vector:])
                theirs = tuple(each + (each >= vector) for each in paired if each >= 0)
                yield x, Tensor(shape, index), (offsets, collapsed, batching, theirs, mapped, vector), "false", sizes


def scatter(t: Tensor, count: int, space: Space) -> Fields:
    """It writes the places that a gather from its result reads, or with indices of no entries, all of them."""
    if not space.rng:
        yield t, Tensor((0,), indices(space)[0]), t, "false", (tuple(range(t.rank)), (), (), (), (), 0), "false", "add"
    for gone in (tuple(sorted(each)) for each in space.axes(range(t.rank)) if space.rng or list(each) == sorted(each)):
        parts = [[size for size in space.bound.sizes if size <= t.shape[axis]] for axis in t.other_axes(gone)]
        for window, more in product(space.each(parts), space.spare(len(parts))):
            places = space.axes(range(len(window) + more), len(window))
            for offsets, batch in product(dict.fromkeys(tuple(sorted(each)) for each in places), space.sizes(more)):
                updates = Tensor(placed(window, offsets, batch), t.element)
                sizes = placed([1] * len(gone), gone, window)
                for _, starts, axes, *_ in gather_starts(t, offsets, gone, sizes, list(batch), space):
                    for combiner in space.pick(("add", "set", "maximum")):
                        yield t, starts, updates, "false", axes, "false", combiner


def reduce(t: Tensor, count: int, space: Space) -> Fields:
    for more in space.spare(t.rank):
        for axes, sizes in product(space.axes(range(t.rank + more), more), space.sizes(more)):
            for combiner in space.pick(COMBINERS[: 4 if t.kind == "float" else None]):
                yield Tensor(placed(sizes, axes, t.shape), t.element), Tensor((), t.element), axes, combiner


def dot_general(t: Tensor, count: int, space: Space) -> Fields:
    for batch, end in space.pick([(first, last) for last in range(t.rank + 1) for first in range(last + 1)]):
        frees = t.shape[batch:end], t.shape[end:]
        for more in space.spare(batch + max(map(len, frees))):
            layouts = (space.axes(range(batch + more + len(free)), batch + more) for free in frees)
            for (a, b), summed, element in product(product(*layouts), space.sizes(more), factors(t.element, space)):
                shared = (*t.shape[:batch], *summed)
                x, y = Tensor(placed(shared, a, frees[0]), element), Tensor(placed(shared, b, frees[1]), element)
                yield x, y, (a[:batch], b[:batch], a[batch:], b[batch:]), ANY


def dot(t: Tensor, count: int, space: Space) -> Fields:
    for end, (size,), element in product(space.pick((0, 1)), space.sizes(1), factors(t.element, space)):
        yield Tensor((*t.shape[:end], size), element), Tensor((size, *t.shape[end:]), element), ANY


SOURCES: dict[str, Callable[[Tensor, int, Space], Fields]] = {
    f"stablehlo.{each.__name__.rstrip('_')}": each
    for each in (
        *(compare, select, clamp, transpose, reshape, broadcast_in_dim, reverse, iota, slice_, pad, concatenate),
        *(dynamic_slice, dynamic_update_slice, gather, scatter, reduce, dot_general, dot),
    )
} | {"stablehlo.convert": converted, "stablehlo.is_finite": converted}
