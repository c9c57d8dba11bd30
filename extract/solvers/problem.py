"""The working form of an extraction: for each class, the options that are still open."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from itertools import count
from math import fsum
from typing import Any, TypeVar

from eggfold.extract.solvers.graph import Graph
from eggfold.ir.graphs import component_numbers, reachable

Price = TypeVar("Price", bound=Any)


@dataclass(slots=True, eq=False)
class Option:
    """A node, together with whatever pruning has folded into it."""

    node: int
    eclass: int
    children: tuple[int, ...]
    cost: float
    preferred: bool  # wins a tie
    delay: float = 0


Options = dict[int, list[Option]]
Choice = dict[int, Option]


@dataclass(slots=True)
class Problem:
    options: Options
    roots: list[int]

    def size(self) -> int:
        return sum(map(len, self.options.values()))

    def children(self, eclass: int) -> Iterable[int]:
        options = self.options[eclass]
        if len(options) == 1:
            return options[0].children
        return [child for option in options for child in option.children]

    def has_negative_cost(self) -> bool:
        return any(option.cost < 0 for options in self.options.values() for option in options)

    def reachable(self) -> "Problem":
        reached = component_numbers(self.roots, self.children)
        return Problem({eclass: self.options[eclass] for eclass in reached}, self.roots)

    def live(self, choice: Choice) -> Choice:
        """The part of a choice that the roots reach."""
        return {eclass: choice[eclass] for eclass in reachable(self.roots, lambda each: choice[each].children)}

    def cost(self, choice: Choice) -> float:
        return fsum(option.cost for option in self.live(choice).values())


def problem_of(graph: Graph, start: Mapping[int, int]) -> Problem:
    options: Options = {eclass: [] for eclass in range(graph.classes)}
    for index, node in enumerate(graph.nodes):
        eclass = node.eclass
        if eclass not in node.children:
            is_preferred = start.get(eclass) == index
            options[eclass].append(Option(index, eclass, node.children, node.cost, is_preferred, node.delay))
    return Problem(options, list(dict.fromkeys(graph.roots)))


def bottom_up(options: Options, price: Callable[[Option], Price]) -> Iterator[tuple[Option, Price]]:
    """Yield one option for each class that has a finite term, cheapest first (Knuth's form of Dijkstra).

    An option is priced only once all its children have been yielded, so the result has no cycle.
    """
    users: dict[int, list[Option]] = {}
    missing: dict[Option, int] = {}
    arrival = count()
    ready = []
    for members in options.values():
        for option in members:
            missing[option] = len(option.children)
            for child in option.children:
                users.setdefault(child, []).append(option)
            if not option.children:
                ready.append((price(option), next(arrival), option))
    heapify(ready)
    done = set()
    while ready:
        amount, _, option = heappop(ready)
        if option.eclass in done:
            continue
        done.add(option.eclass)
        yield option, amount
        for user in users.get(option.eclass, ()):
            missing[user] -= 1
            if not missing[user] and user.eclass not in done:
                heappush(ready, (price(user), next(arrival), user))


def grounded(options: Options) -> Options:
    """Drop the classes that have no finite term, and the options that use them."""
    finite = {option.eclass for option, _ in bottom_up(options, lambda _: 0)}
    return {
        eclass: [option for option in members if finite.issuperset(option.children)]
        for eclass, members in options.items()
        if eclass in finite
    }
