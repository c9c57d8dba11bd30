"""For the ops with windows and the terms that unroll them, the operands and attributes that can give a result.

There are too many to list. So beyond the first that are listed here, layouts and windows are only drawn at random.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from operator import add

from eggfold.tensor.taps import DIRECTIONS, NO_AXIS, Taps
from eggfold.tensor.types import Ints, Tensor
from eggfold.tensor.windows import Convolution, Window, counts, laid_out
from eggfold.verify.prove.tensor.space import ANY, Fields, Space
from eggfold.verify.prove.tensor.stablehlo import columns, factors, placed

COMBINERS = ("add", "maximum", "minimum")
PLAIN = 0.4  # the share of random windows that have no padding and no dilation, as some rules need


@cache
def windows_for(count: int, sizes: Ints, most: int) -> list[tuple[int, Window]]:
    """Of one axis: its length, and a window that has this many positions on it. No step is above `most`."""
    steps, edges = range(1, most + 1), range(1 - most, most + 1)
    found = product(sizes, filter(None, sizes), steps, steps, {1, 2, 2 * most - 2} - {0}, edges, edges)
    return [(length, each) for length, *fields in found if (each := Window(*fields)).positions(length) == count]


def windows(shape: Ints, space: Space) -> Iterator[tuple[Ints, tuple[Window, ...]]]:
    choices = [windows_for(count, space.bound.sizes[:4], 3 if space.rng else 1) for count in shape]
    if space.rng and space.rng.random() < PLAIN:
        choices = [[(length, w) for length, w in each if w.stride == w.dilation == 1] for each in choices]
    for rows in space.each(choices):
        yield tuple(length for length, _ in rows), tuple(each for _, each in rows)


def reduce_window(t: Tensor, count: int, space: Space) -> Fields:
    for (shape, found), combiner in product(windows(t.shape, space), space.pick(COMBINERS)):
        sizes, strides, dilations, spreads, lows, highs = columns(found, 6)
        padding = tuple(zip(lows, highs, strict=True))
        yield Tensor(shape, t.element), Tensor((), t.element), spreads, padding, dilations, sizes, strides, combiner


def select_and_scatter(t: Tensor, count: int, space: Space) -> Fields:
    for sizes in space.each([range(1, length + 1) for length in t.shape]):
        for strides, direction in product(space.each([(1, 2)] * t.rank), space.pick(DIRECTIONS)):
            source = Tensor(counts(tuple(map(Window, sizes, strides)), t.shape), t.element)
            yield t, source, Tensor((), t.element), sizes, strides, direction


def layouts(rank: int, space: Space) -> Sequence[Ints]:
    return list(space.axes(range(rank), rank)) if space.rng else [(0, rank - 1, *range(1, rank - 1))]


def convolved(t: Tensor, count: int, space: Space) -> Fields:
    for image, kernel, output in product(*(layouts(t.rank, space) for _ in range(3))) if t.rank > 1 else ():
        batch, outputs, *spatial = t.sizes(output)
        divisors = [each for each in range(2, outputs + 1) if not outputs % each]
        groups = [(1, 1), *((each, 1) for each in divisors), *((1, each) for each in divisors)]
        for (lengths, found), flips, (by_feature, by_batch), inputs, element in product(
            windows(tuple(spatial), space),
            space.each([(False, True) if space.rng else (False,)] * len(spatial)),
            space.pick(groups),
            space.pick(space.bound.sizes[:2]),
            factors(t.element, space),
        ):
            c = Convolution(image, kernel, output, inputs, outputs, found, flips, by_feature, by_batch, ANY)
            shape = laid_out(image, (batch * by_batch, inputs * by_feature, *lengths))
            yield Tensor(shape, element), Tensor(c.kernel_shape, element), c


def convolution(t: Tensor, count: int, space: Space) -> Fields:
    return ((x, k, *c.attributes()) for x, k, c in convolved(t, count, space))


def taps(t: Tensor, count: int, space: Space) -> Iterator[tuple[Tensor, Taps]]:
    """Each way to take `count` taps, with the tensor that they come from. It may have one more axis than `t`."""
    for kept, more in product(space.each([(True, False)] * t.rank), space.pick((0, 1))):
        axes = (*(axis for axis in range(t.rank) if kept[axis]), *[NO_AXIS] * more)
        for strides in space.each([(1, 2) if space.rng else (1,)] * len(axes)):
            for spare in space.each([range(3 if space.rng else 2)] * len(axes)):
                least = Taps((), strides, axes).limits((0,) * len(axes), t)
                places = list(product(*(range(each, -1, -1) for each in spare)))
                for starts in space.each([places] * count) if space.rng else [(places * count)[:count]]:
                    yield Tensor(tuple(map(add, least, spare)), t.element), Taps(tuple(starts), strides, axes)


def tap_counts(space: Space) -> Sequence[int]:
    return space.pick((1, 1, 1, 2, 3, 4, 5) if space.rng else (1, 2, 3))


def pooled(t: Tensor, count: int, space: Space) -> Fields:
    for each, combiner in product(tap_counts(space), space.pick((*COMBINERS, *DIRECTIONS))):
        yield from ((x, found, combiner) for x, found in taps(t, each, space))


def weighted(t: Tensor, count: int, space: Space) -> Fields:
    for each in tap_counts(space):
        yield from ((x, k, p, q) for (x, p), (k, q) in product(taps(t, each, space), taps(t, each, space)))


def chosen(t: Tensor, count: int, space: Space) -> Fields:
    for each, direction in product(tap_counts(space), space.pick(DIRECTIONS)):
        yield from ((x, found, direction) for x, found in taps(Tensor(t.shape, "f32"), each, space))


def routed(t: Tensor, count: int, space: Space) -> Fields:
    for each, first in product(tap_counts(space), space.pick((0, 3))):
        yield from ((x, Tensor(x.shape, "i32"), found, first) for x, found in taps(t, each, space))


def stacked(t: Tensor, count: int, space: Space) -> Fields:
    for (length,), summed in product(space.sizes(1), space.axes(range(t.rank), 1)):
        x, rank = Tensor((*placed([length], summed, t.shape[:-1]), t.shape[-1] + 1), t.element), t.rank
        starts = tuple((*[0] * rank, 1 + each) for each in range(t.shape[-1]))
        yield x, Taps(starts, (1,) * x.rank, (*range(rank), NO_AXIS)), summed


SOURCES: dict[str, Callable[[Tensor, int, Space], Fields]] = {
    **{f"stablehlo.{each.__name__}": each for each in (reduce_window, select_and_scatter, convolution)},
    **{each.__name__.title(): each for each in (convolved, pooled, weighted, chosen, routed, stacked)},
    "Fenced": lambda t, count, space: iter([(t,)]),
    "Modulo": lambda t, count, space: ((t, t, steps) for steps in space.pick(range(3))),
}
