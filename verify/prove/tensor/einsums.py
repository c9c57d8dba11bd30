"""For each helper term of the tensor algebra, the operands and specs that can give a result.

The bound's rank limits the indices of each tensor, and a term has at most one index more.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product

from eggfold.tensor.spec import PLAIN, Mode, Spec, spec
from eggfold.tensor.types import Ints, Tensor
from eggfold.verify.prove.tensor.space import ANY, Bound, Fields, Space, shapes_of_size
from eggfold.verify.prove.tensor.stablehlo import factors, indices, reshape


def proper(space: Space) -> Ints:
    return tuple(size for size in space.bound.sizes if size > 1)


def cuts(t: Tensor, space: Space) -> Sequence[Ints]:
    """The sizes of the indices that the result is read by."""
    own = tuple(size for size in t.shape if size > 1)
    return space.pick([own, *shapes_of_size(Bound(space.bound.rank, proper(space)), t.size)] if t.size else [])


def viewed(s: Spec, group: Ints, element: str, space: Space) -> Tensor:
    """Any shape of that many elements would do, but only samples try others."""
    others = shapes_of_size(space.bound, s.volume(group)) if space.rng and space.rng.random() < 0.3 else None
    return Tensor(space.pick(others)[0] if others else s.shape(group), element)


@cache
def groups(count: int, rank: int) -> list[Ints]:
    return [group for length in range(rank + 1) for group in product(range(count), repeat=length)]


def groups_of(count: int, space: Space) -> Sequence[Ints]:
    """The indices of an operand. Samples mostly repeat none: most possible groups do, but few in real programs."""
    if space.rng and space.rng.random() < 0.85:
        return list(space.axes(range(count), space.rng.randint(min(count, 1), min(count, space.bound.rank))))
    return space.pick(groups(count, space.bound.rank))


def specs(t: Tensor, operands: int, space: Space) -> Iterator[Spec]:
    for cut in cuts(t, space):
        spare = max(space.bound.rank + operands - 1 - len(cut), 0)
        for more in space.pick(range(spare + 1)) if space.rng else [spare]:
            for summed in space.each([proper(space) or (1,)] * more):
                for ins in product(*(groups_of(len(cut) + more, space) for _ in range(operands))):
                    yield spec(ins, range(len(cut)), cut + summed)


def einsum(t: Tensor, count: int, space: Space) -> Fields:
    for s, element in ((s, element) for s in specs(t, 2, space) for element in factors(t.element, space)):
        stated = space.rng and s.contracts and space.rng.random() < 0.3
        mode = Mode(ANY, t.element) if element != t.element else Mode(ANY) if stated else PLAIN
        if s.contracts or mode is PLAIN:
            yield *(viewed(s, group, element, space) for group in s.ins), s._replace(mode=mode)


def scaled(t: Tensor, count: int, space: Space) -> Fields:
    return ((Tensor((1,), t.element), *fields) for fields in einsum(t, 2, space))


def arrange(t: Tensor, count: int, space: Space) -> Fields:
    return ((viewed(s, s.ins[0], t.element, space), s) for s in specs(t, 1, space))


def take(t: Tensor, count: int, space: Space) -> Fields:
    for cut in cuts(t, space):
        out = tuple(range(len(cut)))
        for start, end in space.pick([(first, last) for last in range(len(cut) + 1) for first in range(last + 1)]):
            source = (*out[:start], len(cut), *out[end:])
            for shared, size in product(space.axes(out[:start] + out[end:]), space.pick(proper(space))):
                for order in space.axes(range(len(shared) + end - start), len(shared) + end - start):
                    s = spec([source, [(shared + out[start:end])[each] for each in order]], out, (*cut, size))
                    x = viewed(s, s.ins[0], t.element, space)
                    yield x, Tensor((s.volume(s.ins[1]),), "i64"), s  # as a Range or a Window lists them
                    yield from ((x, viewed(s, s.ins[1], index, space), s) for index in indices(space))


def put(t: Tensor, count: int, space: Space) -> Fields:
    for cut in cuts(t, space):
        source, new = tuple(range(len(cut))), len(cut)
        for axis, size in product(space.pick(source), space.pick((1, *proper(space)))):
            for shared, index in product(space.axes(source[:axis] + source[axis + 1 :]), indices(space)):
                s = spec([source, (*shared, new)], (*source[:axis], new, *source[axis + 1 :]), (*cut, size))
                yield viewed(s, s.out, t.element, space), viewed(s, s.ins[1], index, space), s


def range_(t: Tensor, count: int, space: Space) -> Fields:
    return iter(space.each([range(most := space.bound.sizes[-1]), range(1, max(most, 2))]))


def window(t: Tensor, count: int, space: Space) -> Fields:
    return ((Tensor((), index), last) for index in indices(space) for last in space.pick(range(space.bound.sizes[-1])))


def iota(t: Tensor, count: int, space: Space) -> Fields:
    return ((spec([(i,)], range(len(cut)), cut),) for cut in cuts(t, space) for i in space.pick(range(len(cut))))


def one_hot(t: Tensor, count: int, space: Space) -> Fields:
    for shape, index in product(space.pick([t.shape[:1], ()]), indices(space)):
        yield (Tensor(shape, index),)


def eye(t: Tensor, count: int, space: Space) -> Fields:
    heights = [rows for rows in range(1, t.size + 1) if not t.size % rows]
    return iter(space.each([heights, (0, 1, -1, 2), (1, 2)]))


SOURCES: dict[str, Callable[[Tensor, int, Space], Fields]] = {
    each.__name__.title().replace("_", ""): each
    for each in (einsum, scaled, arrange, take, put, range_, window, iota, one_hot, eye)
} | {"Flat": reshape, "Shaped": reshape, "Built": reshape, "Tangent": einsum}
