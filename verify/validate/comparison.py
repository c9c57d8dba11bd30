"""One call from outside, made on both modules, and the condition under which they differ in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import z3

from eggfold.ir.model import Type
from eggfold.verify.interpret.machine import FOREIGN_BYTES
from eggfold.verify.validate.buffers import Buffer, Write
from eggfold.verify.validate.control import Values
from eggfold.verify.validate.execution import Execution
from eggfold.verify.validate.logic import WORD, Condition, Number, all_of, any_of, equal, negated
from eggfold.verify.validate.memory import LARGEST, fits, layout_of
from eggfold.verify.validate.module import Module
from eggfold.verify.validate.run import Outside, Run, View
from eggfold.verify.validate.values import MOST_ELEMENTS, Reference, Symbolic, Target, filled, refines

POINTERS = "pointer arguments that are equal or into different objects"
EARLY = "no callbacks while an initializer runs"
NO_GLOBAL = "arguments that are not the address of a global"


class Turn(NamedTuple):
    """A moment at which the outside may call either module."""

    when: Condition
    views: tuple[View, View]


def arguments_for(types: Sequence[Type], run: Run) -> list[Symbolic]:
    """Two buffers of one type may be the same one."""
    outside, found = run.outside, list[Symbolic]()
    for at, type_ in enumerate(types):
        name = f"argument {at}"
        if not type_.text.startswith("memref<") and type_.text != "!llvm.ptr":
            element, is_scalar = type_.scalar.text, not type_.element
            found.append(filled(type_, lambda k: outside.scalar(f"{name} {k}", element, may_be_poison=is_scalar)))  # noqa: B023
            continue
        buffer = run.exposed[name] = new_buffer(name, type_.text, outside)
        others = [run.exposed[f"argument {k}"] for k in range(at) if types[k] is type_]
        targets, rest = [], True
        for other in [*([None] if type_.text == "!llvm.ptr" else []), *others]:
            flag = outside.flag(f"{name} is {other.label if other else 'null'}")
            targets.append(Target(all_of(rest, flag), other))
            rest = all_of(rest, negated(flag))
        poison = not outside.replayable and outside.flag(f"{name} is poison")
        found.append(Reference((*targets, Target(rest, buffer)), poison))
    return found


def new_buffer(name: str, type_: str, outside: Outside) -> Buffer:
    def size(what: object) -> Number:
        return z3.Const(f"{outside.name}: {what} of {name}", WORD)

    buffer = Buffer("", (), Write(True, lambda at: outside.contents(buffer, 0)(at)), name, exposed=True)
    if type_ != "!llvm.ptr":
        shape, buffer.element = layout_of(type_)
        buffer.shape = tuple(size(axis) if each < 0 else each for axis, each in enumerate(shape))
        outside.limits.append(fits(buffer.shape))
    elif outside.replayable:
        buffer.bounds = 0, FOREIGN_BYTES
    else:
        buffer.bounds = start, end = size("start"), size("end")
        outside.limits += [start >= -LARGEST, start <= 0, end >= 0, end <= LARGEST]
    return buffer


@dataclass
class Comparison:
    """`entry` is None for the initializers."""

    modules: Sequence[Module]
    runs: Sequence[Run]
    entry: str | None
    picked: Condition  # whether the call is made at all
    types: list[Type] = field(default_factory=list)
    arguments: Values = ()  # of BEFORE
    given: dict[str, Buffer] = field(default_factory=dict)  # what the outside can reach, as the call starts
    turns: list[Turn] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)  # bounds on the inputs

    def __post_init__(self) -> None:
        self.outside = self.runs[0].outside
        # How many external calls return. What follows one that does not, undefined behaviour too, never happens.
        self.horizon = z3.Const(f"{self.outside.name}: horizon", WORD)
        results = [self.follow(module, run) for module, run in zip(self.modules, self.runs, strict=True)]
        old, new = self.runs
        undefined = [any_of(*(all_of(when, self.comes(turn)) for when, turn in run.undefined)) for run in self.runs]
        self.defined = all_of(*self.outside.limits, negated(undefined[0]))
        self.cut = [any_of(*run.bounds.values()) for run in self.runs]
        self.followed = all_of(self.defined, *map(negated, self.cut))
        self.overruns = all_of(self.defined, negated(self.cut[0]), self.cut[1])
        self.goes_on = all_of(self.followed, negated(old.aborted))
        ends, views = all_of(self.comes(old.turn), old.here), (old.view(), new.view())
        self.turns.append(Turn(ends, views))
        endings = [negated(self.memory_refines(*views))]
        if results[0] is not None and results[1] is not None:
            endings.append(negated(all_of(*map(refines, results[0], results[1]))))
        stops = any_of(all_of(old.aborted, negated(new.aborted)), all_of(new.aborted, negated(old.aborted)))
        longer = all_of(negated(equal(old.turn, new.turn)), any_of(self.comes(old.turn), self.comes(new.turn)))
        seen = any_of(
            *self.unlike_events(), longer, all_of(self.comes(old.turn), stops), all_of(ends, any_of(*endings))
        )
        self.differs = all_of(
            self.defined, negated(self.cut[0]), any_of(undefined[1], all_of(negated(self.cut[1]), seen))
        )

    def comes(self, turn: Number) -> Condition:
        return self.outside.replayable or equal(turn, 0) is True or z3.ULE(turn, self.horizon)

    def follow(self, module: Module, run: Run) -> Values | None:
        if self.entry is None:
            run.initializing = True
            run.gaps.update(dict.fromkeys(module.gaps))
            results = Execution(module, run).enter(module.initializers, ())
            has_private = not all(each.exposed for each in run.globals.values())
            self.assumed += [EARLY] * (has_private and any(each.op.traits.calls_back for each in run.events))
            return results
        function, run.path = module.functions[self.entry], () if self.picked is True else (self.picked,)
        self.types = [each.type for each in function.regions[0][0].args]
        for buffer in run.exposed.values():
            if not buffer.constant:
                writes = not self.outside.replayable or self.outside.flag("writes")
                buffer.write(all_of(run.here, writes), self.outside.contents(buffer, 0))
        kinds = [each.text for each in self.types if each.text.startswith(("memref<", "!llvm.ptr"))]
        self.assumed += [POINTERS] * (kinds.count("!llvm.ptr") > 1)
        self.assumed += [NO_GLOBAL] * bool(kinds and module.addressed & run.exposed.keys())
        arguments = arguments_for(self.types, run)
        if module.is_before:
            self.arguments, self.given = arguments, run.view().exposed
        results = Execution(module, run).enter([function], arguments)
        return None if results is None else run.shown(results)

    def unlike_events(self) -> Iterator[Condition]:
        old, new = self.runs
        for one, other in ((one, other) for one in old.events for other in new.events):
            if one.turns.start < other.turns.stop and other.turns.start < one.turns.stop:
                both = all_of(one.when, other.when, equal(one.turn, other.turn), self.comes(one.turn))
                if one.label != other.label:
                    yield both
                    continue
                self.turns += [Turn(both, (one.view, other.view))] if one.view.private or other.view.private else []
                same = all_of(*map(refines, one.operands, other.operands), self.memory_refines(one.view, other.view))
                yield all_of(both, negated(same))

    def memory_refines(self, old: View, new: View) -> Condition:
        """A buffer that only one module has handed out shows as a difference in the value that was handed out."""
        shared = (label for label in old.exposed if label in new.exposed)
        return all_of(*(self.buffer_refines(old.exposed[label], new.exposed[label]) for label in shared))

    def buffer_refines(self, old: Buffer, new: Buffer) -> Condition:
        if old.element != new.element or len(old.shape) != len(new.shape):
            return negated(old.exposed)
        anywhere, size = z3.Const(f"{self.outside.name}: a place in {old.label}", WORD), old.size
        if not (old.element or old.label in self.outside.elements):
            cells = True
        elif old.element and isinstance(size, int) and size <= MOST_ELEMENTS:
            cells = all_of(*(refines(old.contents.at(at), new.contents.at(at)) for at in range(size)))
        else:  # Z3 looks for a difference, and so tries every place
            outside = bool(old.element) and any_of(anywhere < 0, anywhere >= size)
            cells = any_of(outside, refines(old.contents.at(anywhere), new.contents.at(anywhere)))
        kept = all_of(new.exposed, negated(new.freed), *map(equal, old.shape, new.shape), cells)
        return any_of(negated(old.exposed), old.freed, kept)
