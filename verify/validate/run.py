"""One call from outside, on all inputs at once: where it is, what it has done, and what the outside does to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import z3

from eggfold.ir.model import Op
from eggfold.rules.model import Term
from eggfold.verify.prove.tensor.meaning import unknown
from eggfold.verify.validate.buffers import Buffer, Reader, Write
from eggfold.verify.validate.logic import Condition, Number, TooLarge, Unmodelled, all_of, any_of, either, negated, word
from eggfold.verify.validate.values import Reference, Scalar, Symbolic, Target, sort_of

Path = tuple[Condition, ...]  # the branch conditions that lead to a place
State = Callable[[Number], Reader]  # the contents of a private global, by the turn


@dataclass(slots=True)
class Outside:
    """What both modules get from outside in one call. Equal names make equal unknowns."""

    name: str
    # A replayable outside does only what the interpreter can repeat: it gives no poison, and its functions return
    # without calling back or writing to memory.
    replayable: bool
    elements: dict[str, str] = field(default_factory=dict)  # what each pointer argument is used as
    limits: list[Condition] = field(default_factory=list)  # that every input meets

    def scalar(self, name: str, type_: str, *operands: Term, may_be_poison: bool = True) -> Scalar:
        name = f"{self.name}: {name}"
        poison = may_be_poison and not self.replayable and unknown(f"{name} is poison", z3.BoolSort(), *operands)
        if isinstance(sort := sort_of(type_), z3.FPSortRef):  # made of bits, which a bitcast can then give back
            bits = unknown(name, z3.BitVecSort(sort.ebits() + sort.sbits()), *operands)
            return Scalar(z3.fpBVToFP(bits, sort), poison)
        return Scalar(unknown(name, sort, *operands), poison)

    def flag(self, name: str) -> Term:
        return z3.Bool(f"{self.name}: {name}")

    def contents(self, buffer: Buffer, turn: Number) -> Reader:
        """What it leaves in a buffer, after that many external calls."""
        label, element = buffer.label, buffer.element
        return lambda at: self.scalar(label, element or self.elements[label], word(turn), word(at))

    def relinks(self, name: str) -> Term:
        """Whether the linker replaces a weak definition. The interpreter replaces all or none."""
        return z3.Bool("relinks" if self.replayable else f"relinks @{name}")


class View(NamedTuple):
    """The module's memory at a moment when the outside has its turn."""

    exposed: dict[str, Buffer]
    private: dict[str, Write]


class Event(NamedTuple):
    """An external call, or another effect in the trace."""

    when: Condition
    turn: Number  # how many came before it
    turns: range  # what that may be
    label: str
    operands: Sequence[Symbolic]
    view: View
    callee: str | None
    results: Sequence[Symbolic]
    op: Op


class Access(NamedTuple):
    when: Condition
    target: Target
    position: Number
    writes: bool


@dataclass(eq=False, slots=True)
class Run:
    """Every path is followed. Values merge where paths do, and each effect is guarded by the path to it."""

    outside: Outside
    globals: dict[str, Buffer]
    trips: int  # of a loop whose end depends on the inputs, and the depth of a recursion
    steps: int  # left
    # Gives the contents of each private global after a turn of the outside's, in which it may call the module.
    # Without it, the outside does not call back.
    state: dict[str, State] = field(default_factory=dict)
    path: Path = ()
    going: Condition = True  # it has neither aborted nor met a bound
    aborted: Condition = False
    undefined: list[tuple[Condition, Number]] = field(default_factory=list)  # each with its turn
    bounds: dict[str, Condition] = field(default_factory=dict)  # each bound's wording, and when the run meets it
    gaps: dict[str, None] = field(default_factory=dict)  # what the formulas pass over, so that they prove nothing
    events: list[Event] = field(default_factory=list)
    turn: Number = 0
    turns: range = range(1)
    accesses: list[Access] = field(default_factory=list)
    allocated: list[Buffer] = field(default_factory=list)
    exposed: dict[str, Buffer] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)  # the labels of buffers
    calls: list[tuple[Op, Path]] = field(default_factory=list)  # that are under way
    choices: int = 0
    initializing: bool = False

    def __post_init__(self) -> None:
        self.exposed = {each.label: each for each in self.globals.values() if each.exposed}

    @property
    def here(self) -> Condition:
        return all_of(self.going, *self.path)

    @contextmanager
    def under(self, condition: Condition) -> Iterator[None]:
        outer = self.path
        self.path = outer if condition is True else (*outer, condition)
        yield
        self.path = outer

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TooLarge("the calls run too many ops to follow", has_bounds=bool(self.bounds))

    def undefined_if(self, *conditions: Condition) -> None:
        if (condition := any_of(*conditions)) is not False:
            self.undefined.append((all_of(self.here, condition), self.turn))

    def stop_if(self, condition: Condition) -> Condition:
        stops = condition is not False and all_of(self.here, condition)
        self.going = all_of(self.going, negated(stops))
        return stops

    def abort_if(self, condition: Condition) -> None:
        self.aborted = any_of(self.aborted, self.stop_if(condition))

    def bound_if(self, condition: Condition, bound: str) -> None:
        if (stops := self.stop_if(condition)) is not False:
            self.bounds[bound] = any_of(self.bounds.get(bound, False), stops)

    def defined(self, value: Symbolic) -> Term:
        """The value of a scalar or of a tensor of one element. The run is undefined where that is poison."""
        scalar = value if isinstance(value, Scalar) else value.item()
        self.undefined_if(scalar.poison)
        return scalar.value

    def choice(self, sort: Term) -> Term:
        """Any value. BEFORE may pick its own, and picks what AFTER does in its choice of the same number."""
        self.choices += 1
        return z3.Const(f"{self.outside.name}: choice {self.choices}", sort)

    def shown(self, values: Iterable[Symbolic]) -> list[Symbolic]:
        """The values as the outside sees them. It can reach their buffers from now on."""

        def named(target: Target) -> Target:
            if isinstance(buffer := target.object, Buffer):
                if buffer.label not in self.exposed and buffer not in self.allocated:
                    raise Unmodelled(f"no model of handing out the address of {buffer.label}")
                buffer.label = buffer.label or f"buffer {sum(bool(each.label) for each in self.allocated)}"
                buffer.exposed = any_of(buffer.exposed, all_of(self.here, target.when))
                self.exposed[buffer.label] = buffer
                return target._replace(object=buffer.label)
            if target.object:
                raise Unmodelled(f"no model of handing out the function @{target.object}")
            return target

        return [
            replace(each, targets=tuple(map(named, each.targets))) if isinstance(each, Reference) else each
            for each in values
        ]

    def view(self, *, calls_back: bool = True) -> View:
        private = {name: self.globals[name].contents for name in self.state if calls_back}
        return View({label: replace(each) for label, each in self.exposed.items()}, private)

    def record(self, event: Event) -> None:
        """Add it to the trace, and let the outside have its turn."""
        self.spend(len(self.events))  # each is compared with many of the other module's
        self.events.append(event)
        self.turn = either(event.when, self.turn + 1, self.turn)
        self.turns = range(self.turns.start + (event.when is True), self.turns.stop + 1)
        for buffer in () if self.outside.replayable else self.exposed.values():
            if not buffer.constant:
                buffer.write(all_of(event.when, buffer.exposed), self.outside.contents(buffer, self.turn))
        for name in event.view.private:
            self.globals[name].write(event.when, self.state[name](self.turn))
