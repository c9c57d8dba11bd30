"""Cycles: finding them, and dropping the options that cannot avoid one."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import and_, or_
from time import monotonic

from eggfold.extract.solvers.problem import Choice, Option, Problem, bottom_up
from eggfold.ir.graphs import components

# A bit for each pair of classes is 50 MB at this size.
MOST_CLASSES = 20_000


def cycles(classes: Iterable[int], children: Callable[[int], Iterable[int]]) -> list[frozenset[int]]:
    """The strongly connected components of more than one class."""
    return [frozenset(group) for group in components(classes, children) if len(group) > 1]


def cycles_in(choice: Choice) -> list[frozenset[int]]:
    return cycles(choice, lambda eclass: choice[eclass].children)


def likely_cycles(part: Problem) -> list[frozenset[int]]:
    """The cycles to forbid before any solution shows them: whole components, and pairs of classes that use each
    other."""
    children = {eclass: set(part.children(eclass)) for eclass in part.options}
    pairs = [frozenset([a, b]) for a in children for b in children[a] if a < b and a in children[b]]
    return cycles(part.roots, part.children) + pairs


def without_circular(part: Problem, deadline: float) -> Problem:
    """Drop each option with a child whose every term holds the option's own class."""
    if len(part.options) > MOST_CLASSES:
        return part
    order = [option.eclass for option, _ in bottom_up(part.options, lambda _: 0)]
    bit = {eclass: position for position, eclass in enumerate(order)}
    # For each class, the classes in all of its terms. The sets start full and shrink, so only the end is sound.
    unavoidable = dict.fromkeys(order, -1)

    def below(option: Option) -> int:
        return reduce(or_, map(unavoidable.__getitem__, option.children), 0)

    before = None
    while unavoidable != before:
        if monotonic() > deadline:
            return part
        before = unavoidable.copy()
        for eclass in order:
            unavoidable[eclass] = reduce(and_, map(below, part.options[eclass])) | 1 << bit[eclass]
    kept = {
        eclass: [option for option in options if not below(option) >> bit[eclass] & 1]
        for eclass, options in part.options.items()
    }
    return Problem(kept, part.roots).reachable()
