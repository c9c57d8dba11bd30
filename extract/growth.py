"""Nodes that a solution must not use, however cheap it is as a whole."""

from collections import defaultdict
from collections.abc import Iterator

from eggfold.engine.classes import Classes
from eggfold.extract.candidates import Candidates
from eggfold.extract.cost import CostModel, flop_count, growth_bounds
from eggfold.extract.solvers.graph import Solution, solution_of
from eggfold.ir.graphs import components
from eggfold.ir.work import SLOW_TO_FOLD


def excessive_nodes(problem: Candidates, solution: Solution, classes: Classes, cost: CostModel) -> list[int]:
    """The new nodes of each change that adds more flops or bytes than the cost file's `growth` allows."""
    bounds = growth_bounds(cost)

    def total(nodes: list[int], count: CostModel) -> float:
        return sum(problem.amount(index, count, classes) * problem.runs.get(index, 1) for index in nodes)

    return [
        index
        for old, new in (changes(problem, solution) if bounds else ())
        if any(total(new, count) > factor * total(old, count) for count, factor in bounds)
        for index in new
        if problem.is_new(index)
    ]


def constant_products(problem: Candidates, solution: Solution, classes: Classes) -> list[int]:
    """The new nodes that are priced as done once, and that a back end would be slow to fold."""
    once = (index for index in solution.choices.values() if problem.runs.get(index) == 0 and problem.is_new(index))
    return [index for index in once if problem.amount(index, flop_count(), classes) > SLOW_TO_FOLD]


def changes(problem: Candidates, solution: Solution) -> Iterator[tuple[list[int], list[int]]]:
    """The nodes that go and those that come, for each connected part in which the solution differs from the input."""
    graph, choices = problem.graph, (solution_of(problem.graph, problem.start).choices, solution.choices)
    changed = dict.fromkeys(each for side in choices for each in side if choices[0].get(each) != choices[1].get(each))
    neighbours = defaultdict(list)
    for eclass, index in (pair for side in choices for pair in side.items() if pair[0] in changed):
        for child in filter(changed.__contains__, graph.nodes[index].children):
            neighbours[eclass].append(child)
            neighbours[child].append(eclass)
    for part in components(changed, neighbours.__getitem__):
        old, new = ([side[each] for each in part if each in side] for side in choices)
        yield old, new
