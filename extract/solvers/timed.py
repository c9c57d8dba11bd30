"""Extraction where the longest path has a price. No pruning applies, since the cheaper option may be the slower."""

from collections.abc import Mapping
from math import fsum
from time import monotonic

from eggfold.extract.solvers.bounds import least_cost
from eggfold.extract.solvers.graph import Graph, Solution, solution_of
from eggfold.extract.solvers.greedy import build
from eggfold.extract.solvers.ilp import TOLERANCE, search
from eggfold.extract.solvers.problem import Choice, Problem, grounded, problem_of
from eggfold.extract.solvers.prune import split
from eggfold.extract.solvers.shorten import Shortener, Timed, recovered
from eggfold.extract.solvers.timed_ilp import TimedProgram


def with_paths(graph: Graph, cheap: Solution, start: Mapping[int, int], deadline: float, *, is_exact: bool) -> Solution:
    """The best choice that can be found from `cheap`, which was made for the sum alone, and from `start`."""
    whole, chosen, gaps = problem_of(graph, start), dict[int, int](), list[float]()
    for option in (option for options in whole.options.values() for option in options):
        option.children = tuple(dict.fromkeys(option.children))
    parts = split(Problem(grounded(whole.options), whole.roots), [paths.vertices for paths in graph.paths])
    part_of = {eclass: number for number, part in enumerate(parts) for eclass in part.options}
    timed = [Timed(part.options, part.roots, []) for part in parts]
    for paths in graph.paths:
        for number in {part_of[eclass] for eclass in paths.vertices if eclass in part_of}:
            timed[number].paths.append(paths)
    for number, part in enumerate(timed):
        now = monotonic()
        share = now + (deadline - now) / (len(timed) - number) if is_exact else deadline
        choice, gap = _solve(part, cheap, start, share, is_exact)
        chosen |= {eclass: option.node for eclass, option in choice.items()}
        gaps.append(gap)
    solution = solution_of(graph, chosen)
    if is_exact or not any(gaps):
        solution.optimal, solution.lower_bound = not any(gaps), solution.cost - fsum(gaps)
    return solution


def _solve(
    part: Timed, cheap: Solution, start: Mapping[int, int], deadline: float, is_exact: bool
) -> tuple[Choice, float]:
    """A choice for one part, and how much it may be above the optimum."""

    def completed(nodes: Mapping[int, int]) -> Choice:
        options = (option for options in part.options.values() for option in options)
        return build(part, {option for option in options if nodes.get(option.eclass) == option.node}, deadline)

    best = completed(cheap.choices)
    if part.size() == len(part.options):
        return best, 0
    least_sum = Problem.cost(part, best) if cheap.optimal else least_cost(part)
    shorteners = [Shortener(part, paths, deadline) for paths in part.paths]
    for each in shorteners:
        best = each.shortened(best)
    least = [each.least(best) for each in shorteners]
    bound = least_sum + fsum(paths.weight * length for paths, length in zip(part.paths, least, strict=True))
    if start and part.cost(written := completed(start)) < part.cost(best):
        best = recovered(part, written, deadline)
        for each in shorteners:
            best = each.shortened(best)
    if is_exact and part.cost(best) > bound and monotonic() < deadline:
        program = TimedProgram(part, least)
        program.tighten(best)
        found, proven = search(program, best, deadline)
        best, bound = best if found is best else recovered(part, found, deadline), max(bound, proven)
    gap = part.cost(best) - bound
    return best, gap if gap > TOLERANCE**2 * part.cost(best) else 0
