"""The entry point of all the extractors."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from math import fsum
from time import monotonic
from typing import Literal

from eggfold.extract.solvers.graph import Graph, NoChoiceError, Solution, solution_of
from eggfold.extract.solvers.greedy import greedy
from eggfold.extract.solvers.problem import Choice, Problem, grounded, problem_of
from eggfold.extract.solvers.prune import prune, split
from eggfold.extract.solvers.tree import tree
from eggfold.ir.process import working

Extractor = Literal["greedy", "ilp", "tree"]


@working()
def choose(
    graph: Graph,
    extractor: Extractor,
    time_limit: float,
    start: Mapping[int, int] | None = None,
    complete: bool = True,
) -> Solution:
    """Pick a node for each class that the roots need, with no cycle.

    `start` is a valid choice. Greedy and ilp never return a costlier one, and keep its nodes on a tie.
    One that is not `complete` only breaks ties.
    """
    deadline = monotonic() + time_limit
    if extractor == "tree":
        choice = tree(problem_of(graph, {}))
        if not all(root in choice for root in graph.roots):
            raise _no_choice(graph)
        return solution_of(graph, _nodes(choice))

    if graph.paths:
        from eggfold.extract.solvers.timed import with_paths  # few cost models have any

        cheap = choose(replace(graph, paths=[]), extractor, time_limit / 2, start, complete)
        return with_paths(graph, cheap, start or {}, deadline, is_exact=extractor == "ilp")

    pruned = prune(problem_of(graph, start or {}), deadline)
    if pruned is None:
        raise _no_choice(graph)
    chosen, rest = pruned
    parts = split(rest)
    choices = [greedy(part, deadline) for part in parts]
    gap = _make_optimal(parts, choices, deadline) if extractor == "ilp" or not parts else None
    for choice in choices:
        chosen.update(_nodes(choice))
    solution = solution_of(graph, chosen)
    if complete and start is not None and solution.choices != start:  # Pruning adds up costs, and sums of floats round.
        solution = min(solution_of(graph, start), solution, key=lambda solution: solution.cost)
    if gap is not None:
        solution.optimal, solution.lower_bound = gap == 0, solution.cost - gap
    return solution


def _make_optimal(parts: list[Problem], choices: list[Choice], deadline: float) -> float:
    """Replace each part's choice by the best that there is time to find. Returns the gap that is left."""
    if not parts:
        return 0
    from eggfold.extract.solvers.ilp import ilp  # most runs never need it, and it is slow to import

    gaps: dict[int, float] = {}
    pending = deque(range(len(parts)))
    while pending:
        index = pending.popleft()
        # A short first try clears away the easy parts. The hard ones then share the rest of the time.
        trial = bool(pending) and index not in gaps
        now = monotonic()
        seconds = (deadline - now) / (10 if trial else len(pending) + 1)
        choices[index], gap = ilp(parts[index], choices[index], now + seconds)
        gaps[index] = min(gap, gaps.get(index, gap))
        if trial and gap:
            pending.append(index)
    return fsum(gaps.values())


def _nodes(choice: Choice) -> dict[int, int]:
    return {eclass: option.node for eclass, option in choice.items()}


def _no_choice(graph: Graph) -> NoChoiceError:
    finite = grounded(problem_of(graph, {}).options)
    return NoChoiceError(next(root for root in graph.roots if root not in finite))
