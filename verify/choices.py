"""Random choices, from a plain generator or from Hypothesis. The first option is always the simplest."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from hypothesis import strategies as st

T = TypeVar("T")


class Choices(ABC):
    @abstractmethod
    def below(self, limit: int) -> int: ...

    def together(self, action: Callable[[], T]) -> T:
        """Make the choices of `action` one unit, which shrinking may delete."""
        return action()

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def permutation(self, count: int) -> list[int]:
        left = list(range(count))
        return [left.pop(self.below(len(left))) for _ in range(count)]

    def weighted(self, weights: Mapping[T, int]) -> T:
        return self.pick([option for option, weight in weights.items() for _ in range(weight)])

    def repeat(self, action: Callable[[], T], percent: int, most: int, least: int = 0) -> list[T]:
        """After `least` times, go on with this chance."""
        results: list[T] = []

        def once_more() -> list[T]:
            return [action()] if self.goes_on(percent, must=len(results) < least) else []

        while len(results) < max(most, least) and (more := self.together(once_more)):
            results += more
        return results

    def goes_on(self, percent: int, *, must: bool) -> bool:
        return must or self.chance(percent)


class Seeded(Choices):
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng

    def below(self, limit: int) -> int:
        return self.rng.randrange(limit)


@cache
def naturals(limit: int) -> st.SearchStrategy[int]:
    return st.integers(0, limit - 1)


@st.composite
def unit(draw: st.DrawFn, action: Callable[[], T]) -> T:
    """Not a `map`, whose function Hypothesis may call again as it shrinks."""
    draw(st.none())
    return action()


class Drawn(Choices):
    def __init__(self, draw: st.DrawFn) -> None:
        self.draw = draw

    def below(self, limit: int) -> int:
        return self.draw(naturals(limit))

    def together(self, action: Callable[[], T]) -> T:
        return self.draw(unit(action))

    def goes_on(self, percent: int, *, must: bool) -> bool:
        """It draws either way, so that a later unit can take the place of a first one that shrinking deletes."""
        return self.chance(percent) or must


def strategy(build: Callable[[Choices], T]) -> st.SearchStrategy[T]:
    @st.composite
    def built(draw: st.DrawFn) -> T:
        return build(Drawn(draw))

    return built()
