"""Local search: change the option of one class at a time, while that makes the whole cheaper."""

from collections import Counter
from collections.abc import Callable
from math import fsum
from time import monotonic

from eggfold.extract.solvers.problem import Choice, Option, Problem
from eggfold.ir.graphs import component_numbers

# Work is counted in visits to classes, not in seconds, so that the answer is the same on every machine.
REACHES = 16, 1_000  # classes that one move may touch; short moves first, so long ones cannot starve them
VISITS_PER_OPTION = 10
VISITS_PER_PART = 300_000


def improve(part: Problem, choice: Choice, deadline: float, admits: Callable[[Choice], bool] | None = None) -> Choice:
    """Improve, in place, an acyclic choice that covers every class. A tie goes to the preferred option. `admits` may
    refuse a changed choice."""
    if monotonic() < deadline:
        search = _Search(part, choice, admits)
        for reach in REACHES:
            search.run(reach, deadline)
    return choice


class _Search:
    def __init__(self, part: Problem, choice: Choice, admits: Callable[[Choice], bool] | None) -> None:
        self.admits = admits
        self.part = part
        self.choice = choice
        self.component = component_numbers(part.roots, part.children)
        self.uses = Counter(part.roots)
        self.uses.update(child for option in part.live(choice).values() for child in option.children)
        self.visits_left = VISITS_PER_PART + VISITS_PER_OPTION * part.size()

    def run(self, reach: int, deadline: float) -> None:
        changed = True
        while changed:
            changed = False
            self.visits_left -= len(self.component)
            for eclass in self.component:
                if not self.uses.get(eclass):
                    continue
                for option in self.part.options[eclass]:
                    if self.visits_left < 0 or monotonic() > deadline:
                        return
                    if option is not self.choice[eclass] and self.switch(option, reach):
                        changed = True

    def switch(self, new: Option, reach: int) -> bool:
        """Take an option if that is a gain, counting the classes that it brings in and those that it frees."""
        old = self.choice[new.eclass]
        uses: dict[int, int] = {}
        costs = [new.cost, -old.cost]
        for option, step in (new, 1), (old, -1):
            pending = list(option.children)
            while pending:
                self.visits_left -= 1
                eclass = pending.pop()
                if eclass == new.eclass or len(costs) > reach:
                    return False
                before = uses[eclass] if eclass in uses else self.uses.get(eclass, 0)
                uses[eclass] = after = before + step
                if not before or not after:
                    costs.append(step * self.choice[eclass].cost)
                    pending += self.choice[eclass].children
        change = fsum(costs)
        if change > 0 or (change == 0 and not new.preferred) or self.may_close_cycle(new, reach):
            return False
        self.choice[new.eclass] = new
        if self.admits:
            self.visits_left -= len(self.uses)
            if not self.admits(self.choice):
                self.choice[new.eclass] = old
                return False
        for eclass, count in uses.items():
            self.uses[eclass] = count
        return True

    def may_close_cycle(self, option: Option, reach: int) -> bool:
        component = self.component[option.eclass]
        seen: set[int] = set()
        pending = list(option.children)
        while pending:
            self.visits_left -= 1
            eclass = pending.pop()
            if eclass == option.eclass or len(seen) > reach:
                return True
            if eclass not in seen and self.component[eclass] == component:
                seen.add(eclass)
                pending += self.choice[eclass].children
        return False
