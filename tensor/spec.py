"""An einsum's indices, which stand for every layout at once.

Each tensor is read as its elements in row order, cut into the sizes of its indices. So a reshape changes no spec.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from math import prod
from typing import NamedTuple

from eggfold.tensor.types import Ints, NoMatch, Tensor

OUT = -1  # the position of the result among a spec's groups
FIRST = 1  # of a product's operands; the second is -1


class Mode(NamedTuple):
    """How a product is summed, as its op said."""

    precision: str = ""  # empty if it was no `dot_general`, and so has the full precision of its type
    accumulator: str = ""  # the result's element type, if it is not the operands'
    mask: int = 0  # the operand that was the condition of a select, if one was


PLAIN = Mode()


class Spec(NamedTuple):
    """An index that is not in `out` is summed, one only in `out` is broadcast, and one that repeats is a diagonal."""

    ins: tuple[Ints, ...]
    out: Ints
    sizes: Ints
    mode: Mode = PLAIN

    @property
    def groups(self) -> tuple[Ints, ...]:
        return (*self.ins, self.out)

    @property
    def summed(self) -> Ints:
        return outside(distinct(*self.ins), self.out)

    @property
    def is_view(self) -> bool:
        return self.ins == (self.out,)

    @property
    def contracts(self) -> bool:
        return len(self.ins) == 2 and any(index in self.ins[0] and index in self.ins[1] for index in self.summed)

    @property
    def is_matmul(self) -> bool:
        """It uses an element more than once, which a product of rows with rows does not."""
        return self.contracts and set(self.ins[0]) != set(self.ins[1])

    @property
    def is_tight(self) -> bool:
        """No diagonal, and no index that only one tensor has."""
        every = list(chain(*self.groups))
        return all(map(is_distinct, self.ins)) and all(every.count(index) > 1 for index in every)

    def shape(self, indices: Iterable[int]) -> Ints:
        return tuple([self.sizes[index] for index in indices])

    def volume(self, indices: Iterable[int]) -> int:
        return prod(self.shape(indices))

    def type(self, indices: Iterable[int], like: Tensor) -> Tensor:
        return Tensor(self.shape(indices), like.element)

    def of(self, ins: Sequence[Sequence[int]], out: Sequence[int], mode: Mode = PLAIN) -> "Spec":
        """Another spec on these indices."""
        return spec(ins, out, self.sizes, mode)

    def resized(self, index: int, size: int) -> "Spec":
        return self._replace(sizes=(*self.sizes[:index], size, *self.sizes[index + 1 :]))


def distinct(*groups: Iterable[int]) -> Ints:
    return tuple(dict.fromkeys(chain(*groups)))


def is_distinct(group: Sequence[int]) -> bool:
    return len(set(group)) == len(group)


def inside(group: Iterable[int], others: Ints) -> Ints:
    return tuple([index for index in group if index in others])


def outside(group: Iterable[int], others: Ints) -> Ints:
    return tuple([index for index in group if index not in others])


def positions(group: Ints, sought: Iterable[int]) -> Ints:
    return tuple(map(group.index, sought))


def replaced(group: Ints, old: int, new: Ints) -> Ints:
    return tuple([each for index in group for each in (new if index == old else (index,))]) if old in group else group


def require(condition: object) -> None:
    """Otherwise the rule that called does not match."""
    if not condition:
        raise NoMatch


def spec(ins: Sequence[Sequence[int]], out: Sequence[int], sizes: Sequence[int], mode: Mode = PLAIN) -> Spec:
    """The one spelling: no index of size 1, no two that are always neighbours, and numbered as they appear."""
    require(min(sizes, default=1) > 0)
    groups = [[index for index in group if sizes[index] > 1] for group in (*ins, out)]
    after: dict[int, int] = {}  # what always follows an index, or -1
    before: dict[int, int] = {}
    for group in groups:
        for first, second in pairwise((-1, *group, -1)):
            after[first] = second if after.get(first, second) == second else -1
            before[second] = first if before.get(second, first) == first else -1
    numbers: dict[int, int] = {}
    merged: list[int] = []
    for index in distinct(*groups):
        if before[index] >= 0 and after[before[index]] == index:
            merged[-1] *= sizes[index]
        else:
            numbers[index] = len(merged)
            merged.append(sizes[index])
    *operands, result = (tuple([numbers[index] for index in group if index in numbers]) for group in groups)
    found = Spec(tuple(operands), result, tuple(merged))
    return found._replace(mode=mode if mode.accumulator or found.contracts else Mode(mask=mode.mask))


def parts(*sizes: int) -> Spec:
    """A tensor of these sizes, with each as an operand of its own: a way to ask `align` where they end up."""
    require(min(sizes, default=1) > 0)
    ins = tuple((index,) if size > 1 else () for index, size in enumerate(sizes))
    return Spec(ins, distinct(*ins), sizes)


def identify(groups: list[Ints], sizes: Ints, first: int, second: int) -> tuple[list[Ints], Ints]:
    """Makes two groups the same, by splitting and renaming indices in all of them."""
    while groups[first] != groups[second]:
        differing = [pair for pair in zip(groups[first], groups[second], strict=False) if pair[0] != pair[1]]
        require(differing)
        small, large = sorted(differing[0], key=sizes.__getitem__)
        rest, remainder = divmod(sizes[large], sizes[small])
        require(not remainder)  # as with 6 x 4 and 4 x 6
        groups = [replaced(group, large, (small, len(sizes)) if rest > 1 else (small,)) for group in groups]
        sizes += (rest,)
    return groups, sizes


def align(s: Spec, t: Spec, *pairs: tuple[int, int]) -> tuple[Spec, Spec]:
    """Both on common indices, so that each pair of their groups is the same. By default `t` is `s`'s first operand."""
    count, shift = len(s.groups), len(s.sizes)
    groups, sizes = [*s.groups, *(tuple([index + shift for index in group]) for group in t.groups)], s.sizes + t.sizes
    for own, other in pairs or ((0, OUT),):
        groups, sizes = identify(groups, sizes, own % count, count + other % len(t.groups))
    return (
        Spec(tuple(groups[: count - 1]), groups[count - 1], sizes, s.mode),
        Spec(tuple(groups[count:-1]), groups[-1], sizes, t.mode),
    )


def fitted(s: Spec, result: Tensor) -> Spec:
    """With its indices split as its result's dimensions are, if they can be, which spares a reshape."""
    try:
        return align(s, parts(*result.shape), (OUT, OUT))[0]
    except NoMatch:
        return s


def product_order(s: Spec, a: Ints, b: Ints, kept: Ints) -> Ints:
    """The one order for a product's indices, whichever operand comes first, so that no transpose of it is searched."""

    def candidate(left: Ints, right: Ints) -> tuple[tuple[object, ...], Ints]:
        every, summed = inside(distinct(left, right), kept), outside(inside(left, right), kept)
        batch = inside(inside(every, left), right)
        order = every if not summed and set(right) <= set(left) else batch + outside(every, batch)
        is_straight = bool(summed) and left[-1] in summed, bool(summed) and right[-1] not in summed
        size = -s.volume(left) if summed and not is_straight[0] else s.volume(left)  # then it is the one transposed
        return (is_straight, size, s.of((left, right), order)), order

    return max(candidate(a, b), candidate(b, a), key=lambda each: each[0])[1]
