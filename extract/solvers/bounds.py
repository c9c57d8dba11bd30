"""Lower bounds that need no solver, and the options that they rule out."""

from heapq import heappop, heappush
from math import fsum

from eggfold.extract.solvers.problem import Choice, Option, Options, Problem, bottom_up, grounded


def least_cost(part: Problem) -> float:
    """A lower bound on the cost: the cheapest option of each root, and of any other class where that is negative."""
    roots = set(part.roots)
    cheapest = {eclass: min(option.cost for option in options) for eclass, options in part.options.items()}
    return fsum(cost for eclass, cost in cheapest.items() if cost < 0 or eclass in roots)


def affordable(part: Problem, best: Choice) -> Problem:
    """Drop each option whose path from a root and dearest path to a leaf already cost as much as `best`."""
    if part.has_negative_cost():
        return part
    # The least cost of each root is paid in any case, so paths count only what is above it.
    paid = {root: min(option.cost for option in part.options[root]) for root in part.roots}
    allowance = part.cost(best) - fsum(paid.values())
    below: dict[int, float] = {}

    def extra(option: Option) -> float:
        return option.cost - paid.get(option.eclass, 0)

    def downward(option: Option) -> float:
        return extra(option) + max(map(below.__getitem__, option.children), default=0)

    for option, cost in bottom_up(part.options, downward):
        below[option.eclass] = cost

    used = set(part.live(best).values())
    kept: Options = {}
    pending = [(0.0, root) for root in sorted(part.roots)]
    while pending:
        above, eclass = heappop(pending)
        if eclass not in kept:
            options = part.options[eclass]
            kept[eclass] = [option for option in options if option in used or above + downward(option) < allowance]
            for option in kept[eclass]:
                for child in option.children:
                    heappush(pending, (above + extra(option), child))
    return Problem(grounded(kept), part.roots).reachable()
