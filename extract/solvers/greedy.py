"""Greedy extraction: build terms from the leaves, paying once for what is shared, then improve them."""

from collections.abc import Container
from time import monotonic

from eggfold.extract.solvers.improve import improve
from eggfold.extract.solvers.problem import Choice, Option, Problem, bottom_up

# How many descendants all the options of a part may remember between them.
REMEMBERED = 3_000_000


def greedy(part: Problem, deadline: float) -> Choice:
    """A choice that costs no more than the preferred options do."""
    preferred = {option for options in part.options.values() for option in options if option.preferred}
    best = improve(part, build(part, preferred, deadline), deadline)
    if preferred and monotonic() < deadline:
        best = min(best, improve(part, build(part, (), deadline), deadline), key=part.cost)
    if monotonic() < deadline:
        # Now that it is known what is paid for, the unused classes may have better options to offer.
        best = improve(part, build(part, set(part.live(best).values()), deadline), deadline)
    return best


def build(part: Problem, given: Container[Option], deadline: float) -> Choice:
    """An acyclic choice for every class: the given options where they fit, else the cheapest term."""
    limit = max(8, REMEMBERED // part.size())
    below: dict[int, frozenset[int]] = {}
    weight: dict[int, float] = {}
    choice: Choice = {}

    def descendants(option: Option) -> frozenset[int]:
        return frozenset().union(*map(below.__getitem__, option.children))

    def price(option: Option) -> tuple[bool, float]:
        if option in given:
            return False, 0
        return True, option.cost + sum(map(weight.__getitem__, descendants(option)))

    for option, (_, cost) in bottom_up(part.options, price):
        eclass = option.eclass
        choice[eclass] = option
        if option in given:
            below[eclass] = frozenset()
        elif len(needed := descendants(option)) < limit and monotonic() < deadline:
            below[eclass], weight[eclass] = needed | {eclass}, option.cost
        else:  # A large term counts as one leaf, which keeps time and memory linear.
            below[eclass], weight[eclass] = frozenset([eclass]), cost
    return choice
