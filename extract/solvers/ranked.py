"""Every choice of nodes, cheapest first (Lawler's method).

The choices other than one fall into disjoint sets, by the first class in which they differ from it. Each set is an
e-graph with fewer nodes, so an extractor finds its best. The order is exact if that is, and all sets are tried.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count
from math import inf
from time import monotonic

from eggfold.extract.solvers.choose import Extractor, choose
from eggfold.extract.solvers.graph import Graph, NoChoiceError, Solution, solution_of
from eggfold.extract.solvers.problem import Option, bottom_up, problem_of

# For each choice, sets are tried until they hold this many nodes in all, the most promising first.
NODES_TRIED = 30_000
FEWEST_TRIED = 3


def ranked(
    graph: Graph, allowed: list[int], first: Solution, extractor: Extractor, deadline: float
) -> Iterator[Solution]:
    """Yields the choices other than `first` among the `allowed` nodes, cheapest first. After the deadline, it yields
    only those already found."""
    arrival, solution = count(), first
    queue: list[tuple[float, int, Solution, list[int]]] = []
    while True:
        for fewer in branches(graph, solution.choices, allowed) if monotonic() < deadline else ():
            if (seconds := deadline - monotonic()) <= 0:
                break
            with suppress(NoChoiceError):
                best = best_among(graph, fewer, solution.choices, extractor, seconds)
                heappush(queue, (best.cost, next(arrival), best, fewer))
        if not queue:
            return
        _, _, solution, allowed = heappop(queue)
        yield solution


def restricted(graph: Graph, allowed: list[int]) -> Graph:
    return Graph([graph.nodes[index] for index in allowed], graph.roots, graph.classes, graph.paths)


def best_among(
    graph: Graph, allowed: list[int], like: Mapping[int, int], extractor: Extractor, seconds: float
) -> Solution:
    classes = (graph.nodes[index].eclass for index in allowed)
    start = {eclass: place for place, eclass in enumerate(classes) if like.get(eclass) == allowed[place]}
    found = choose(restricted(graph, allowed), extractor, seconds, start, complete=False)
    return solution_of(graph, {eclass: allowed[place] for eclass, place in found.choices.items()})


def branches(graph: Graph, choices: Mapping[int, int], allowed: list[int]) -> Iterator[list[int]]:
    """Splits the other choices into disjoint sets, and yields the nodes that each allows. A set changes one class and
    holds the earlier ones, which keeps it in use, as `choices` lists a class after one that uses it."""
    ranks, prices = {eclass: rank for rank, eclass in enumerate(choices)}, switching_prices(graph, choices, allowed)
    for eclass in sorted(prices, key=prices.__getitem__)[: max(FEWEST_TRIED, NODES_TRIED // (len(allowed) or 1))]:
        held = {each for each in choices if ranks[each] < ranks[eclass]}
        classes = ((index, graph.nodes[index].eclass) for index in allowed)
        yield [i for i, each in classes if i != choices[eclass] and (each not in held or i == choices[each])]


def switching_prices(graph: Graph, choices: Mapping[int, int], allowed: list[int]) -> dict[int, float]:
    """For each class in use that has another node, a guess at what a switch would add."""
    options, extra = problem_of(restricted(graph, allowed), {}).options, defaultdict[int, float](lambda: inf)

    def price(option: Option) -> float:
        return option.cost + sum(extra[child] for child in option.children)

    for option, cost in bottom_up(options, price):
        extra[option.eclass] = 0 if option.eclass in choices else cost
    return {
        eclass: min(map(price, others)) - graph.nodes[index].cost
        for eclass, index in choices.items()
        if (others := [option for option in options[eclass] if allowed[option.node] != index])
    }
