"""The shapes and attributes up to a bound: all of them, or one at random."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations, product
from math import prod
from typing import Any, NamedTuple, TypeVar

from eggfold.tensor.types import Ints

Item = TypeVar("Item")
Fields = Iterator[tuple[Any, ...]]  # for each way to make a result: the operands' types, then the attributes
ANY = "[#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]"  # a precision, which exact products ignore


class Bound(NamedTuple):
    rank: int
    sizes: Ints

    def covers(self, other: "Bound") -> bool:
        return self.rank >= other.rank and (not other.rank or set(self.sizes) >= set(other.sizes))

    def __str__(self) -> str:
        least, most = self.sizes[0], self.sizes[-1]
        sizes = f"{least}-{most}" if 1 < len(self.sizes) == most - least + 1 else ",".join(map(str, self.sizes))
        return f"rank {self.rank} with size{'s' * (least != most)} {sizes}" if self.rank else "rank 0"


@cache
def shapes_within(bound: Bound) -> list[Ints]:
    """The smallest first, but those with no elements last."""
    shapes = (shape for rank in range(bound.rank + 1) for shape in product(bound.sizes, repeat=rank))
    return sorted(shapes, key=lambda shape: (0 in shape, len(shape), prod(shape)))


@cache
def shapes_of_size(bound: Bound, size: int) -> list[Ints]:
    return [shape for shape in shapes_within(bound) if prod(shape) == size]


@cache
def arrangements(items: Ints, count: int) -> list[Ints]:
    return list(permutations(items, count))


@dataclass(frozen=True, slots=True)
class Space:
    bound: Bound
    elements: tuple[str, ...]
    rng: random.Random | None = None

    def pick(self, items: Sequence[Item]) -> Sequence[Item]:
        return [self.rng.choice(items)] if self.rng and items else items

    def each(self, choices: Iterable[Sequence[Item]]) -> Iterable[tuple[Item, ...]]:
        return product(*map(self.pick, choices))

    def shapes(self) -> Iterable[Ints]:
        if not self.rng:
            return shapes_within(self.bound)
        return self.sizes(self.rng.randint(min(self.bound.rank, 1), self.bound.rank))

    def sizes(self, count: int) -> Iterable[Ints]:
        return self.each([self.bound.sizes] * count)

    def axes(self, among: Iterable[int], count: int | None = None) -> Iterator[Ints]:
        """Distinct ones, in every order."""
        items = tuple(among)
        for length in self.pick(range(len(items) + 1)) if count is None else [count]:
            yield from self.pick(arrangements(items, length))

    def spare(self, rank: int) -> Sequence[int]:
        """How many more dimensions a tensor of this rank may get."""
        return self.pick(range(max(self.bound.rank - rank, 0) + 1))
