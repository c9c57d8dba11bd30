"""Running one scenario on two modules, and judging what they did."""

import copy
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from eggfold.ir.model import Op
from eggfold.verify.check.inputs import Entry, Scenario
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.machine import Callee, Machine, types_of
from eggfold.verify.interpret.opaque import is_private
from eggfold.verify.interpret.values import Aborted, Datum, OutOfSteps, Stop, Undefined, Unsupported, mention, refines

STEPS = 100_000  # for one call
DEPTH = 100
HEADROOM = 10  # AFTER gets at least this many times the steps that BEFORE took, so that running out means something
PYTHON_FRAMES = 100_000
SHOWN = 400  # characters of one value


@dataclass(slots=True)
class Outcome:
    """All that can be seen of one call."""

    results: list[Datum] = field(default_factory=list)
    trace: list[Datum] = field(default_factory=list)
    memory: dict[str, Datum] = field(default_factory=dict)
    stop: Stop | None = None
    steps: int = 0
    choices: dict[Datum, Op] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Judgement:
    compared: int  # calls that were really compared
    difference: str | None = None
    doubt: str | None = None  # why the two may differ, though no difference is certain
    stop: Stop | None = None  # what ended BEFORE's run


def entries_of(interpreter: Interpreter) -> list[Entry]:
    entries = []
    for name, code in interpreter.functions.items():
        op = interpreter.symbols[name]
        if code.call and not is_private(op):
            may_alias = not any(word in str(op.attributes.get("arg_attrs")) for word in ("noalias", "restrict"))
            entries.append(Entry(name, tuple(types_of(op.regions[0][0].args)), may_alias))
    return entries


def run(interpreter: Interpreter, scenario: Scenario, steps: int = STEPS) -> Iterator[Outcome]:
    """The outcome of the initializers, then of each call, up to the first that does not return."""
    machine = interpreter.start(scenario.world)
    for callee, arguments in agenda(interpreter, scenario):
        outcome = invoke(machine, callee, arguments, steps, DEPTH)
        yield outcome
        if outcome.stop:
            return


def agenda(interpreter: Interpreter, scenario: Scenario) -> Iterator[tuple[Callee, Sequence[Datum]]]:
    yield interpreter.initialize, ()
    for call in scenario.calls:
        callee = interpreter.functions[call.entry.name].call
        assert callee
        yield callee, call.arguments


def invoke(machine: Machine, callee: Callee, arguments: Sequence[Datum], steps: int, depth: int) -> Outcome:
    machine.steps, machine.depth = steps, depth
    if not all(isinstance(argument, int | float) for argument in arguments):
        arguments = copy.deepcopy(arguments)  # the other module gets these buffers too
        for argument in arguments:
            machine.view(argument, escapes=True)
    outcome, start, limit = Outcome(choices=machine.choices), len(machine.trace), sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, PYTHON_FRAMES))
    try:
        outcome.results = [machine.view(result, escapes=True) for result in callee(machine, arguments)]
        outcome.memory = machine.memory()
    except Stop as stop:
        outcome.stop = stop.with_traceback(None)
    except RecursionError:
        outcome.stop = Unsupported("calls and regions nested this deeply")
    finally:
        sys.setrecursionlimit(limit)
    outcome.trace, outcome.steps = machine.trace[start:], steps - machine.steps
    return outcome


def judge(before: Interpreter, after: Interpreter, scenario: Scenario, steps: int = STEPS) -> Judgement:
    machine, pending = after.start(scenario.world), agenda(after, scenario)
    compared = 0
    for position, old in enumerate(run(before, scenario, steps)):
        if isinstance(old.stop, Undefined | OutOfSteps):
            return Judgement(compared, stop=old.stop)
        new = invoke(machine, *next(pending), max(steps, HEADROOM * old.steps), HEADROOM * DEPTH)
        for stop, interpreter in ((old.stop, before), (new.stop, after)):
            if isinstance(stop, Unsupported):
                stop.file = interpreter.program.name
                return Judgement(compared, doubt=str(stop))
        if contrast := contrast_of(old, new):
            lines = [f"  {call}" for call in scenario.calls[:position]] or ["  (the initializers alone)"]
            report = "\n".join(("calls:", *lines, f"BEFORE {contrast[0]}", f"AFTER  {contrast[1]}"))
            # Where only BEFORE chose among right results, AFTER may have been built on another choice.
            if op := next((op for key, op in old.choices.items() if key not in new.choices), None):
                where = mention(op, before.program.name)
                return Judgement(compared, doubt=f"{where} has several right results, which may explain:\n{report}")
            return Judgement(compared, difference=report)
        compared += bool(position or not scenario.calls)
    return Judgement(compared)


def contrast_of(old: Outcome, new: Outcome) -> tuple[str, str] | None:
    """The first thing that the two calls do differently."""
    for position, (one, other) in enumerate(zip(old.trace, new.trace, strict=False), 1):
        if not refines(one, other):
            return effect(position, one), effect(position, other)
    if type(old.stop) is not type(new.stop):
        return ending(old), ending(new)
    if len(old.trace) != len(new.trace):
        shared = min(len(old.trace), len(new.trace))
        first, second = (
            effect(shared + 1, each.trace[shared]) if each.trace[shared:] else "has no further effect"
            for each in (old, new)
        )
        return first, second
    if not refines(old.results, new.results):
        return ending(old), ending(new)
    for label, contents in old.memory.items():
        if not refines(contents, new.memory.get(label, contents)):
            return f"leaves {label} = {brief(contents)}", f"leaves {label} = {brief(new.memory[label])}"
    return None


def brief(value: Datum) -> str:
    text = repr(value).replace("'", "")
    return text if len(text) <= SHOWN else text[:SHOWN] + "..."


def effect(position: int, event: Datum) -> str:
    label, operands, memory = event
    return f"has as effect {position}: {label} on {brief(operands)}" + (f", with {brief(memory)}" if memory else "")


def ending(outcome: Outcome) -> str:
    match outcome.stop:
        case None:
            return f"returns {brief(outcome.results)}"
        case OutOfSteps():
            return "runs out of steps"
        case Aborted():
            return "aborts"
    return f"has undefined behaviour: {outcome.stop}"
