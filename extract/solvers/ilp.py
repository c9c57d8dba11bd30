"""Optimal extraction, as an integer program. Cycles are forbidden as they turn up."""

from collections.abc import Iterable
from itertools import product
from math import prod
from time import monotonic

from eggfold.extract.solvers.bounds import affordable, least_cost
from eggfold.extract.solvers.cycles import cycles_in, likely_cycles, without_circular
from eggfold.extract.solvers.greedy import build
from eggfold.extract.solvers.improve import improve
from eggfold.extract.solvers.problem import Choice, Problem
from eggfold.extract.solvers.solver import Model, solve

# Up to this many classes times combinations, trying them all is quicker than asking HiGHS.
MOST_ENUMERATED = 1_000
# HiGHS's absolute gap and feasibility tolerance, in the model's unit of cost.
TOLERANCE = 1e-6


def ilp(part: Problem, best: Choice, deadline: float) -> tuple[Choice, float]:
    """A choice no costlier than `best`, and how much it may be above the optimum."""
    bound = least_cost(part)
    if monotonic() < deadline and bound < part.cost(best):
        whole, part = part, affordable(without_circular(part, deadline), best)
        if _is_tiny(part):
            found = min(best, *_every_choice(part), key=part.cost)
            bound = part.cost(found)
        elif monotonic() < deadline:
            found, bound = search(IntegerProgram(part), best, deadline)
        else:
            found = best
        if found is not best:  # Ties in single classes go back to the preferred option.
            best = improve(whole, build(whole, set(part.live(found).values()), deadline), deadline)
    return best, max(part.cost(best) - bound, 0)


def _is_tiny(part: Problem) -> bool:
    classes = len(part.options)
    return classes <= MOST_ENUMERATED and classes * prod(map(len, part.options.values())) <= MOST_ENUMERATED


def _every_choice(part: Problem) -> Iterable[Choice]:
    for options in product(*part.options.values()):
        choice = part.live({option.eclass: option for option in options})
        if not cycles_in(choice):
            yield choice


def search(program: "IntegerProgram", best: Choice, deadline: float) -> tuple[Choice, float]:
    """The best choice that turns up, and a lower bound."""
    part = program.part
    bound, cycles = least_cost(part), likely_cycles(part)
    while monotonic() < deadline:
        for cycle in cycles:
            program.forbid(cycle)
        cycles, is_tighter = [], False
        for progress in solve(program.model, program.encode(best), deadline):
            # A model that still allows cycles is a relaxation, so its bound holds too.
            bound = max(bound, progress.bound * program.unit)
            if progress.ones is not None:
                found = program.decode(progress.ones)
                if found_cycles := cycles_in(found):
                    cycles += found_cycles
                    found = improve(part, build(part, set(found.values()), deadline), deadline)
                best = min(best, found, key=part.cost)
                is_tighter |= program.tighten(found)
                if progress.optimal and not found_cycles and not is_tighter:
                    return best, part.cost(best)
        if part.cost(best) <= bound + TOLERANCE * program.unit:
            return best, part.cost(best)
        if not cycles and not is_tighter:
            break
    return best, bound


class IntegerProgram:
    """The integer program for a part: a 0/1 variable for each option, then for each class, set if the solution has
    it."""

    def __init__(self, part: Problem) -> None:
        self.part = part
        self.forbidden: dict[frozenset[int], int] = {}
        self.options = [option for options in part.options.values() for option in options]
        self.picked = {option: column for column, option in enumerate(self.options)}
        self.active = {eclass: column for column, eclass in enumerate(part.options, len(self.options))}
        # HiGHS's tolerances are absolute, and it takes huge costs for infinite.
        sizes = [abs(option.cost) for option in self.options if option.cost] or [1]
        self.unit = max(min(*sizes, 1), max(sizes) / 2**30)
        costs = [option.cost / self.unit for option in self.options] + [0] * len(self.active)
        self.model = Model(costs, [self.active[root] for root in part.roots])

        users: dict[int, list[int]] = {eclass: [] for eclass in part.options}
        for eclass, options in part.options.items():
            self.model.equal(map(self.picked.__getitem__, options), [self.active[eclass]])
            needing: dict[int, list[int]] = {}
            for option in options:
                for child in option.children:
                    needing.setdefault(child, []).append(self.picked[option])
            # At most one option of a class is picked, so they share a row: fewer rows, and tighter.
            for child, columns in needing.items():
                self.model.at_most(columns, [self.active[child]])
                users[child] += columns
        if part.has_negative_cost():  # A class that nothing uses must not collect its reward.
            for root in part.roots:
                del users[root]
            for eclass, columns in users.items():
                self.model.at_most([self.active[eclass]], columns)

    def forbid(self, cycle: frozenset[int]) -> None:
        """Forbids a cycle: if any of its classes is active, one of them must pick an option that uses none of them."""
        if cycle in self.forbidden:
            return
        options = (option for eclass in sorted(cycle) for option in self.part.options[eclass])
        exits = [self.picked[option] for option in options if cycle.isdisjoint(option.children)]
        # One more variable, so that the exits are listed only once.
        escapes = self.forbidden[cycle] = len(self.model.costs)
        self.model.costs.append(0)
        self.model.at_most([escapes], exits)
        for eclass in sorted(cycle):
            self.model.at_most([self.active[eclass]], [escapes])

    def tighten(self, found: Choice) -> bool:
        """If the model prices this choice too low, adds the rows that it lacks. Returns whether it added any."""
        return False

    def encode(self, choice: Choice) -> list[int]:
        live = self.part.live(choice)
        return [
            *map(self.picked.__getitem__, live.values()),
            *map(self.active.__getitem__, live),
            *(escapes for cycle, escapes in self.forbidden.items() if any(eclass in live for eclass in cycle)),
        ]

    def decode(self, ones: list[int]) -> Choice:
        picked = [self.options[column] for column in ones if column < len(self.options)]
        return {option.eclass: option for option in picked}
