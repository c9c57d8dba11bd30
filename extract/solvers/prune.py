"""Settle what needs no search, and split the rest into independent parts. An optimum always survives."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, combinations, pairwise
from time import monotonic

from eggfold.extract.solvers.problem import Option, Options, Problem, grounded
from eggfold.ir.graphs import component_numbers, reachable

# Both limits keep pruning linear.
WIDEST_FOLDED = 8
WIDEST_COMPARED = 4


def prune(problem: Problem, deadline: float) -> tuple[dict[int, int], Problem] | None:
    """The node of each settled class and the problem that is left, or None if there is no solution."""
    settled: dict[int, int] = {}
    negative = problem.has_negative_cost()
    while problem.roots:
        size = problem.size()
        problem = _simplify(problem, settled, negative)
        problem.options = grounded(problem.options)
        if not all(root in problem.options for root in problem.roots):
            return None
        if problem.size() > 0.9 * size or monotonic() > deadline:
            break
    return settled, problem


def split(problem: Problem, together: Iterable[Iterable[int]] = ()) -> list[Problem]:
    """The parts that share no class, smallest first. Each group in `together` stays in one part."""
    neighbours = {eclass: list(problem.children(eclass)) for eclass in problem.reachable().options}
    for eclass in neighbours:
        for child in problem.children(eclass):
            neighbours[child].append(eclass)
    for group in together:
        for one, other in pairwise(filter(neighbours.__contains__, group)):
            neighbours[one].append(other)
            neighbours[other].append(one)
    part_of = component_numbers(problem.roots, neighbours.__getitem__)
    parts = {number: Problem({}, []) for number in part_of.values()}
    for eclass in neighbours:
        parts[part_of[eclass]].options[eclass] = problem.options[eclass]
    for root in problem.roots:
        parts[part_of[root]].roots.append(root)
    return sorted(parts.values(), key=Problem.size)


def _simplify(problem: Problem, settled: dict[int, int], negative: bool) -> Problem:
    """One pass of pruning, which adds to `settled`. Children go first, so that a tree of choices collapses at once."""
    component = component_numbers(problem.roots, problem.children)
    forced = _forced(problem)
    left: Options = {}
    for eclass, number in component.items():
        options = problem.options[eclass]
        if len(options) == 1 and eclass in forced and number not in map(component.get, options[0].children):
            settled[eclass] = options[0].node
            continue
        left[eclass] = options
        for option in options:
            # A forced class is paid for anyway. An edge to it matters only if it can close a cycle.
            needed = {child for child in option.children if child not in forced or component[child] == number}
            option.children = tuple(sorted(needed))

    rest = Problem(left, [eclass for eclass in left if eclass in forced])
    users = Counter(chain.from_iterable(set(rest.children(eclass)) for eclass in left))
    private: dict[int, Option] = {}
    for eclass, options in left.items():
        for option in options:
            _fold(option, private)
        options = left[eclass] = _undominated([option for option in options if eclass not in option.children], negative)
        has_one_user = users[eclass] == 1 and eclass not in forced
        if has_one_user and len(options) == 1 and len(options[0].children) <= WIDEST_FOLDED:
            private[eclass] = options[0]
            settled[eclass] = options[0].node
    return rest


def _forced(problem: Problem) -> set[int]:
    """Classes that every solution holds: the roots, and what all the options of such a class use."""

    def shared(eclass: int) -> Iterable[int]:
        first, *others = [option.children for option in problem.options[eclass]] or [()]
        return set(first).intersection(*others) if others else first

    return set(reachable(problem.roots, shared))


def _fold(option: Option, private: dict[int, Option]) -> None:
    """Absorb the children that hold no choice and that no other class uses."""
    if folded := [private[child] for child in option.children if child in private]:
        kept = {child for child in option.children if child not in private}
        option.children = tuple(sorted(kept.union(*(child.children for child in folded))))
        option.cost += sum(child.cost for child in folded)


def _undominated(options: list[Option], negative: bool) -> list[Option]:
    """Drop each option that costs no less than another, and needs all that the other needs."""
    if len(options) < 2:
        return options
    kept: dict[tuple[int, ...], Option] = {}
    for option in sorted(options, key=lambda option: (option.cost, not option.preferred, len(option.children))):
        # Where costs can be negative, one child more may be a gain.
        candidates = [option.children] if negative else _subsets(option.children)
        better = next((kept[children] for children in candidates if children in kept), None)
        if better is None:
            kept[option.children] = option
        elif option.preferred:
            better.preferred = True
    return list(kept.values())


def _subsets(children: tuple[int, ...]) -> Iterable[tuple[int, ...]]:
    sizes = range(len(children) + 1) if len(children) <= WIDEST_COMPARED else (0, 1, len(children))
    return chain.from_iterable(combinations(children, size) for size in sizes)
