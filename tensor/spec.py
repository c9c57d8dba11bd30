"""The subscripts of an einsum, such as `ij,jk->ik`, and the ways to combine two such specs.

Indices are numbers here, and a *group* is the indices of one tensor, in order. A tensor is read as a flat list of
elements in row-major order, which its group cuts up by the sizes of its indices. So a reshape changes no spec.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from math import prod
from typing import NamedTuple

from eggfold.tensor.types import Ints, NoMatch, Tensor

OUT = -1  # the position of the result among a spec's groups
FIRST = 1  # `Mode.mask` for a product's first operand; its negation is for the second


class Mode(NamedTuple):
    """What a product must keep of the op that it came from."""

    precision: str = ""  # a `dot_general`'s `precision_config`; empty for other ops, which have full precision
    accumulator: str = ""  # the result's element type, if it is not the operands'
    mask: int = 0  # if the product stands for a `select`, which operand was the condition; otherwise 0


PLAIN = Mode()


class Spec(NamedTuple):
    """The group of each operand, that of the result, and the size of each index.

    An index that is not in `out` is summed, one only in `out` is broadcast, and one that repeats is a diagonal.
    """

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
        """Whether the result is its one operand, with the elements in the same order."""
        return self.ins == (self.out,)

    @property
    def contracts(self) -> bool:
        """Whether it sums over an index that both operands have."""
        return len(self.ins) == 2 and any(index in self.ins[0] and index in self.ins[1] for index in self.summed)

    @property
    def is_matmul(self) -> bool:
        """Whether it contracts and uses some element more than once, unlike the row-wise product `ij,ij->i`."""
        return self.contracts and set(self.ins[0]) != set(self.ins[1])

    @property
    def is_tight(self) -> bool:
        """Whether it has no diagonal, and each index is in at least two of its tensors."""
        every = list(chain(*self.groups))
        return all(map(is_distinct, self.ins)) and all(every.count(index) > 1 for index in every)

    def shape(self, indices: Iterable[int]) -> Ints:
        return tuple([self.sizes[index] for index in indices])

    def volume(self, indices: Iterable[int]) -> int:
        """How many elements a tensor with these indices has."""
        return prod(self.shape(indices))

    def type(self, indices: Iterable[int], like: Tensor) -> Tensor:
        return Tensor(self.shape(indices), like.element)

    def of(self, ins: Sequence[Sequence[int]], out: Sequence[int], mode: Mode = PLAIN) -> "Spec":
        """Another spec, in canonical form, whose indices have the sizes that they have in this one."""
        return spec(ins, out, self.sizes, mode)

    def resized(self, index: int, size: int) -> "Spec":
        return self._replace(sizes=(*self.sizes[:index], size, *self.sizes[index + 1 :]))


def distinct(*groups: Iterable[int]) -> Ints:
    """The indices of the groups, each once, in order of first appearance."""
    return tuple(dict.fromkeys(chain(*groups)))


def is_distinct(group: Sequence[int]) -> bool:
    return len(set(group)) == len(group)


def inside(group: Iterable[int], others: Ints) -> Ints:
    """The indices of `group` that are among `others`, in the order of `group`."""
    return tuple([index for index in group if index in others])


def outside(group: Iterable[int], others: Ints) -> Ints:
    """The indices of `group` that are not among `others`, in the order of `group`."""
    return tuple([index for index in group if index not in others])


def positions(group: Ints, sought: Iterable[int]) -> Ints:
    return tuple(map(group.index, sought))


def replaced(group: Ints, old: int, new: Ints) -> Ints:
    return tuple([each for index in group for each in (new if index == old else (index,))]) if old in group else group


def require(condition: object) -> None:
    """Unless the condition holds, the rule that called this function does not match."""
    if not condition:
        raise NoMatch


def spec(ins: Sequence[Sequence[int]], out: Sequence[int], sizes: Sequence[int], mode: Mode = PLAIN) -> Spec:
    """Builds a spec in canonical form, so that equal einsums are one node of the e-graph.

    Indices of size 1 are dropped, two that always stand side by side become one, and all are numbered as they appear.
    """
    require(min(sizes, default=1) > 0)
    groups = [[index for index in group if sizes[index] > 1] for group in (*ins, out)]
    after: dict[int, int] = {}  # for each index, the one that always follows it, or -1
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
    """A spec whose result has axes of these sizes, and which has one operand for each axis.

    It computes nothing. After `align` with another spec, its operands show which indices each axis is made of.
    """
    require(min(sizes, default=1) > 0)
    ins = tuple((index,) if size > 1 else () for index, size in enumerate(sizes))
    return Spec(ins, distinct(*ins), sizes)


def identify(groups: list[Ints], sizes: Ints, first: int, second: int) -> tuple[list[Ints], Ints]:
    """Splits and renames indices in all groups, until the groups at the positions `first` and `second` are equal."""
    while groups[first] != groups[second]:
        differing = [pair for pair in zip(groups[first], groups[second], strict=False) if pair[0] != pair[1]]
        require(differing)
        small, large = sorted(differing[0], key=sizes.__getitem__)
        rest, remainder = divmod(sizes[large], sizes[small])
        require(not remainder)  # a 6 x 4 tensor reshaped to 4 x 6 has no common split
        groups = [replaced(group, large, (small, len(sizes)) if rest > 1 else (small,)) for group in groups]
        sizes += (rest,)
    return groups, sizes


def align(s: Spec, t: Spec, *pairs: tuple[int, int]) -> tuple[Spec, Spec]:
    """Splits and renumbers the indices of two specs, so that a tensor which both have gets the same ones in each.

    Each pair is the position of such a tensor in `s` and in `t`. By default, `t`'s result is `s`'s first operand.
    """
    count, shift = len(s.groups), len(s.sizes)
    groups, sizes = [*s.groups, *(tuple([index + shift for index in group]) for group in t.groups)], s.sizes + t.sizes
    for own, other in pairs or ((0, OUT),):
        groups, sizes = identify(groups, sizes, own % count, count + other % len(t.groups))
    return (
        Spec(tuple(groups[: count - 1]), groups[count - 1], sizes, s.mode),
        Spec(tuple(groups[count:-1]), groups[-1], sizes, t.mode),
    )


def fitted(s: Spec, result: Tensor) -> Spec:
    """Splits the indices of `s` to match the axes of `result` where it can, so that the result needs no reshape."""
    try:
        return align(s, parts(*result.shape), (OUT, OUT))[0]
    except NoMatch:
        return s


def product_order(s: Spec, a: Ints, b: Ints, kept: Ints) -> Ints:
    """The order in which the product of the groups `a` and `b` gives the indices `kept`.

    It is the same whichever operand comes first, so the search never holds both a product and its transpose.
    """

    def candidate(left: Ints, right: Ints) -> tuple[tuple[object, ...], Ints]:
        every, summed = inside(distinct(left, right), kept), outside(inside(left, right), kept)
        batch = inside(inside(every, left), right)
        order = every if not summed and set(right) <= set(left) else batch + outside(every, batch)
        is_straight = bool(summed) and left[-1] in summed, bool(summed) and right[-1] not in summed
        size = -s.volume(left) if summed and not is_straight[0] else s.volume(left)  # transpose the smaller one
        return (is_straight, size, s.of((left, right), order)), order

    return max(candidate(a, b), candidate(b, a), key=lambda each: each[0])[1]
