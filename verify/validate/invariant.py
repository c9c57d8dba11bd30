"""What holds of both modules' private globals whenever the outside may call: between calls, and in external ones.

It is found as Houdini does: all candidates are assumed, and those that a call can break are dropped until none can.
A proof for one call from any state that meets it then holds for all sequences of calls, and for calls back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import z3

from eggfold.rules.model import Term
from eggfold.verify.validate.buffers import Buffer, listed
from eggfold.verify.validate.comparison import Comparison, Turn
from eggfold.verify.validate.logic import WORD, Condition, TooLarge, all_of, any_of, formula_of, negated, word
from eggfold.verify.validate.run import State
from eggfold.verify.validate.solving import Solver
from eggfold.verify.validate.values import Scalar, refines, sort_of

MOST_CELLS = 64  # in the private globals of both modules
MOST_CONSTANTS = 16  # that a global which starts as poison may be guessed to hold


class Cell(NamedTuple):
    side: int
    name: str
    position: int
    element: str

    def functions(self) -> tuple[Term, Term]:
        """From a turn of the outside's to the value that it leaves here, and to whether that is poison."""
        value = z3.Function(str(self), WORD, sort_of(self.element))
        return value, z3.Function(f"{self} is poison", WORD, z3.BoolSort())

    def after(self, turn: Term) -> Scalar:
        return Scalar(*(function(turn) for function in self.functions()))

    def at(self, turn: Turn) -> Scalar:
        return turn.views[self.side].private[self.name].at(self.position)


class Candidate(NamedTuple):
    """`cell` is poison, or else equals `like`, which is not. With no `like`, it is never poison."""

    cell: Cell
    like: Cell | Scalar | None

    def holds(self, values: dict[Cell, Scalar]) -> Condition:
        if self.like is None:
            return negated(values[self.cell].poison)
        return refines(values[self.cell], values[self.like] if isinstance(self.like, Cell) else self.like)


class Invariant:
    def __init__(self, sides: Sequence[dict[str, Buffer]]) -> None:
        """From the globals as the initializers leave them."""
        own = [
            (side, name, buffer)
            for side, buffers in enumerate(sides)
            for name, buffer in buffers.items()
            if not (buffer.exposed or buffer.constant)
        ]
        self.cells = {(side, name): [Cell(side, name, at, x.element) for at in range(x.size)] for side, name, x in own}
        self.initial = {
            cell: buffer.contents.at(cell.position) for side, name, buffer in own for cell in self.cells[side, name]
        }
        self.varying: list[Cell] = []
        self.candidates: list[Candidate] = []

    def state(self, side: int) -> dict[str, State]:
        def contents(cells: list[Cell]) -> State:
            return lambda turn: listed([cell.after(word(turn)) for cell in cells])

        return {name: contents(cells) for (own, name), cells in self.cells.items() if own == side}

    def find(self, start: Comparison, calls: Sequence[Comparison], solver: Solver, share: float) -> None:
        written = {(side, label) for call in calls for side, run in enumerate(call.runs) for label in run.written}
        self.varying = [cell for cell in self.initial if (cell.side, f"@{cell.name}") in written]
        if len(self.varying) > MOST_CELLS:
            raise TooLarge(f"the private globals have more than {MOST_CELLS} elements")
        constants = [each for module in start.modules for each in module.constants.values()]
        for cell in self.varying:
            first, sort = self.initial[cell], sort_of(cell.element)
            guesses = [each for each in constants if each.value.sort() == sort][:MOST_CONSTANTS]
            others = [each for each in self.varying if each.element == cell.element and each != cell]
            likes = [None, *([Scalar(first.value, True), *guesses] if first.poison is True else [first]), *others]
            self.candidates += [Candidate(cell, like) for like in likes]
        self.keep([(start.goes_on, self.initial)], solver, share, start)
        pending = list(calls) if self.varying else []
        while pending:
            call = pending.pop()
            moments = [
                (all_of(call.followed, turn.when), {cell: cell.at(turn) for cell in self.varying})
                for turn in call.turns
            ]
            if self.keep(moments, solver, share, call):
                pending = [each for each in calls if each is not call]

    def keep(
        self, moments: list[tuple[Condition, dict[Cell, Scalar]]], solver: Solver, share: float, call: Comparison
    ) -> bool:
        """Drop the candidates that may be false at one of these moments, and say whether there were any."""
        breaks = {
            candidate: any_of(*(all_of(when, negated(candidate.holds(values))) for when, values in moments))
            for candidate in self.candidates
        }
        count = len(self.candidates)
        self.candidates = [each for each in self.candidates if breaks[each] is not True]
        while self.candidates:
            broken = any_of(*(breaks[each] for each in self.candidates))
            if not (model := solver.model(self.given(call, broken), share)):
                break
            meanings = self.meanings()
            kept = [each for each in self.candidates if not model.holds(substituted(breaks[each], meanings))]
            self.candidates = kept if len(kept) < len(self.candidates) else []
        return len(self.candidates) < count

    def meanings(self) -> list[tuple[Term, Term]]:
        """Cells that are equal get one term, so that what both modules compute from them is one term too."""
        turn, likes = z3.Var(0, WORD), set(self.candidates)
        leader: dict[Cell, Cell | Scalar] = {cell: cell for cell in self.varying}

        def root(each: Cell | Scalar) -> Cell | Scalar:
            return each if isinstance(each, Scalar) or leader[each] == each else root(leader[each])

        for cell, like in sorted(self.candidates, key=lambda each: not isinstance(each.like, Scalar)):
            if like is not None and leader[cell] == cell and root(like) != cell:
                leader[cell] = like  # the value of a poison cell is free, so this loses no state
        found: list[tuple[Term, Term]] = []
        for cell, value in self.initial.items():
            if cell in leader:
                source = root(cell)
                twins = (x for x in self.varying if {Candidate(cell, x), Candidate(x, cell)} <= likes or x == cell)
                poison = Candidate(cell, None) not in likes and next(twins).after(turn).poison
                value = Scalar((source if isinstance(source, Scalar) else source.after(turn)).value, poison)
            found += zip(cell.functions(), (value.value, formula_of(value.poison)), strict=True)
        return found

    def given(self, call: Comparison, condition: Condition) -> Condition:
        """The condition, in a call that starts in a state that meets the invariant, and gets one back from outside."""
        if call.entry is None or not self.initial or condition is False:
            return condition
        turns = {0, *(turn + 1 for run in call.runs for event in run.events for turn in event.turns)}
        states = ({cell: cell.after(word(turn)) for cell in self.varying} for turn in sorted(turns))
        assumed = (candidate.holds(state) for state in states for candidate in self.candidates)
        return substituted(all_of(condition, *assumed), self.meanings())


def substituted(condition: Condition, meanings: list[tuple[Term, Term]]) -> Condition:
    return condition if isinstance(condition, bool) or not meanings else z3.substitute_funs(condition, *meanings)
