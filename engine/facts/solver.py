"""Solves equations between facts. Each is evaluated a bounded number of times, so the work is linear."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

from eggfold.engine.facts.lattice import Facts, join, unknown, widen
from eggfold.ir.graphs import components

MAX_SWEEPS = 32  # over a cycle; if it has not settled by then, nothing is known of its phis
NARROWING_SWEEPS = 2


@dataclass(slots=True, eq=False)
class Cell:
    """The facts of one value: a function of those of its inputs. One with no function is settled."""

    width: int
    function: Callable[..., Facts | None] | None = None
    inputs: list["Cell"] = field(default_factory=list)
    facts: Facts | None = None
    index: int = -1  # in program order, once something uses it
    always_exists: bool = False  # even in code that never runs, it has to stand for some value

    def evaluate(self) -> Facts | None:
        assert self.function
        return self.function(*[each.facts for each in self.inputs])


def solve(cells: list[Cell]) -> None:
    for component in components(cells, lambda cell: [each for each in cell.inputs if each.function]):
        if len(component) > 1 or component[0] in component[0].inputs:
            solve_cycle(sorted(component, key=attrgetter("index")))
        else:
            component[0].facts = component[0].evaluate()
        if any(cell.always_exists and not cell.facts for cell in component):
            for cell in component:
                cell.facts = unknown(cell.width)


def solve_cycle(cells: list[Cell]) -> None:
    """Solves a cycle of cells: starts from no value at all, widens until nothing changes, and then narrows."""
    heads = {cell for cell in cells if cell.function is join and any(x.index >= cell.index for x in cell.inputs)}
    for sweep in range(MAX_SWEEPS):
        changed = sweep == 0  # no head has yet seen what comes after it
        for cell in cells:
            old, new = cell.facts, cell.evaluate()
            if cell in heads:
                new = widen(old, new) if old and new else old or new
                changed |= new != old
            cell.facts = new
        if not changed:
            break
    else:
        for cell in cells:
            cell.facts = unknown(cell.width)
    for cell in cells * NARROWING_SWEEPS:
        cell.facts = cell.evaluate()
