"""Running one scenario on two modules, and judging what they did."""

import copy
import random
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eggfold.verify.check.arrays import Style
from eggfold.verify.check.inputs import Call, Entry, Inputs, Scenario
from eggfold.verify.check.interface import narrower_float
from eggfold.verify.check.outcomes import Outcome, brief, contrast_of
from eggfold.verify.check.sizes import Groups, Sizes, dynamic_dimensions, tied
from eggfold.verify.check.tolerance import TOLERANCE, Snapping, Unstable, errors, floats_in, numbers_in
from eggfold.verify.choices import Seeded
from eggfold.verify.interpret.arithmetic import REAL, ROUNDED, Arithmetic, Reordered, Shaken
from eggfold.verify.interpret.callbacks import LABEL as CALLBACK
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.machine import Callee, Code, Machine, digest
from eggfold.verify.interpret.symbols import is_weak, linkage
from eggfold.verify.interpret.tensors import Tensor
from eggfold.verify.interpret.values import (
    POISON,
    Aborted,
    Address,
    Datum,
    OutOfSteps,
    Stop,
    Undefined,
    Unsupported,
    mention,
)

STEPS = 100_000  # for one call
DEPTH = 100
HEADROOM = 10  # AFTER gets at least this many times the steps that BEFORE took, so that running out means something
CALLBACKS = 2  # calls of each function that a sequence hands out
SHAKES = (3, 10)  # runs of each module with rounding errors: at first, and before a difference is believed
LESS_PRECISE = 30  # AFTER is less precise if its rounding errors are this many times those of BEFORE
PROBING_STEPS = 100_000  # in all, to learn which sizes of one function's arguments must agree
PYTHON_FRAMES = 100_000


@dataclass(slots=True)
class Instance:
    """A machine, and the calls that it has had."""

    interpreter: Interpreter
    machine: Machine
    history: list[tuple[Callee, Sequence[Datum], int | None, int, int]] = field(default_factory=list)

    def call(self, callee: Callee, arguments: Sequence[Datum], seed: int | None, steps: int, depth: int) -> Outcome:
        """With a seed, the outside first has its turn."""
        self.history.append((callee, arguments, seed, steps, depth))
        if seed is not None:
            self.machine.overwrite(seed)
        return invoke(self.machine, callee, arguments, steps, depth)

    def again(self, arithmetic: Arithmetic, *, guesses: bool = True) -> Outcome:
        """The outcome of the last call, or of the first that stops, had all been made with other meanings of ops."""
        other = Instance(self.interpreter, self.interpreter.start(self.machine.world, arithmetic))
        other.machine.guesses = guesses
        for each in self.history:
            if (outcome := other.call(*each)).stop:
                break
        return outcome


@dataclass(frozen=True, slots=True)
class Judgement:
    compared: list[str]  # the function of each call that was really compared
    difference: str | None = None
    doubt: str | None = None  # why the two may differ, though no difference is certain
    stop: Stop | None = None  # what ended BEFORE's run
    cut_short: Sequence[str] = ()  # the function of each call that then was not compared


def entries_of(interpreter: Interpreter) -> list[Entry]:
    return [
        Entry(name, code.parameters, groups_of(interpreter, Entry(name, code.parameters)))
        for name, code in interpreter.functions.items()
        if code.call and not code.is_private
    ]


def groups_of(interpreter: Interpreter, entry: Entry) -> Groups:
    """The groups of dynamic dimensions that must agree. It tries sizes, with scalars that let the call finish."""
    dimensions, steps = dynamic_dimensions(entry.parameters), PROBING_STEPS
    if len(dimensions) < 2:
        return (tuple(dimensions),) if dimensions else ()

    def is_defined(sizes: Sizes, seed: int) -> bool:
        nonlocal steps
        if steps <= 0:
            return False
        call = Inputs([entry], ()).call(Seeded(random.Random(seed)), entry, Style.NORMAL, sizes)
        outcomes = list(run(interpreter, Scenario([call]), steps))
        steps -= sum(each.steps for each in outcomes)
        return not outcomes[-1].stop

    reached = set(interpreter.reached)
    seed = next((seed for seed in range(10) if is_defined(dict.fromkeys(dimensions, 2), seed)), None)
    groups = (tuple(dimensions),) if seed is None else tied(dimensions, lambda sizes: is_defined(sizes, seed))
    interpreter.reached &= reached  # these calls were not compared
    return groups


def run(interpreter: Interpreter, scenario: Scenario, steps: int = STEPS) -> Iterator[Outcome]:
    """The outcome of the initializers, then of each call, up to the first that does not return."""
    machine = interpreter.start(scenario.world)
    calls = [(callee_of(interpreter, call), call.arguments) for call in scenario.calls]
    for callee, arguments in [(interpreter.initialize, ()), *calls]:
        outcome = invoke(machine, callee, arguments, steps, DEPTH)
        yield outcome
        if outcome.stop:
            return


def callee_of(interpreter: Interpreter, call: Call) -> Callee:
    callee = interpreter.functions[call.entry.name].call
    assert callee
    return callee


def invoke(machine: Machine, callee: Callee, arguments: Sequence[Datum], steps: int, depth: int) -> Outcome:
    machine.steps, machine.depth = steps, depth
    if not all(isinstance(argument, int | float) for argument in arguments):
        arguments = copy.deepcopy(arguments)  # the other module gets these buffers too
        for argument in arguments:
            machine.view(argument, escapes=True)
    outcome, start, limit = Outcome(), len(machine.trace), sys.getrecursionlimit()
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


def tolerated(old: Outcome, new: Outcome, instances: Sequence[Instance], *, fast_math: bool) -> Outcome:
    """`new`, without the differences that fast math allows, or else another order of sums. Raises `Unstable`."""
    shaken: list[tuple[Datum, Datum]] = []
    for count in (0, *SHAKES):
        for seed in range(len(shaken) // (1 + fast_math), count):
            shaken.append((old.seen, instances[0].again(Shaken(seed) if fast_math else Reordered(seed)).seen))
            if fast_math:
                shaken.append((new.seen, instances[1].again(Shaken(seed).lenient()).seen))
        snapping = Snapping(TOLERANCE * fast_math)
        results, trace, memory = snapping.snapped(old.seen, new.seen, shaken)
        if not contrast_of(old, near := replace(new, results=results, trace=trace, memory=memory)):
            if snapping.is_unstable:
                raise Unstable
            break
    return near


def is_less_precise(outcomes: Sequence[Outcome], instances: Sequence[Instance]) -> bool:
    """Whether rounding errors move a result of AFTER far more than they move BEFORE's."""
    old, new = (
        errors(outcome.seen, [instance.again(Shaken(seed).lenient()).seen for seed in range(SHAKES[0])])
        for outcome, instance in zip(outcomes, instances, strict=True)
    )
    sizes = [float(np.nansum(np.abs(numbers_in(each)))) for each in floats_in(outcomes[0].seen)]
    return len(old) == len(new) and any(
        LESS_PRECISE * max(ours, np.finfo(float).eps * size) < theirs < np.inf
        for ours, theirs, size in zip(old, new, sizes, strict=True)
    )


def differ_whatever_is_guessed(instances: Sequence[Instance]) -> bool:
    """Whether a difference remains in what does not depend on any op without a known meaning."""
    old, new = (each.again(each.machine.arithmetic, guesses=False) for each in instances)
    if any(each.stop and not isinstance(each.stop, Aborted) for each in (old, new)):
        return False
    results, trace, memory = without_poison(old.seen, new.seen)
    return bool(contrast_of(old, replace(new, results=results, trace=trace, memory=memory)))


def without_poison(old: Datum, new: Datum) -> Datum:
    """`new`, with what `old` has wherever it has poison."""
    if new is POISON or (isinstance(new, Tensor) and new.poison is not None):
        return old
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_poison(old.get(key, value), value) for key, value in new.items()}
    if isinstance(new, list | tuple) and type(old) is type(new) and len(old) == len(new):
        return type(new)(map(without_poison, old, new))
    return new


def why_both_may_be_right(instances: Sequence[Instance]) -> str | None:
    """For two outcomes that differ."""
    old, new = instances
    # Where only BEFORE chose among right results, AFTER may have been built on another choice.
    if op := next((op for key, op in old.machine.choices.items() if key not in new.machine.choices), None):
        return f"{mention(op, old.interpreter.program.name)} has several right results"
    for each in instances:
        if each.machine.guessed:
            where = mention(each.machine.guessed, each.interpreter.program.name)
            return None if differ_whatever_is_guessed(instances) else f"there is no model of {where}"
    return None


def why_after_may_be_wrong(outcomes: Sequence[Outcome], instances: Sequence[Instance]) -> str | None:
    """For two outcomes that agree."""
    old, new = (each.machine for each in instances)
    before, after = (each.interpreter.program for each in instances)
    if remark := next((key for key in new.remarks if key not in old.remarks), None):
        return f"no model of {brief(remark[0])}, which only AFTER has, in {mention(new.remarks[remark], after.name)}"
    if gained := new.leeway.beyond(old.leeway):
        return f"{mention(gained[1], after.name)} has several right results by {gained[0]}, which only AFTER has there"
    # Under fast math the runs round little or not at all, so a narrower type shows only in what it could do.
    if old.arithmetic is REAL and (narrower := narrower_float(before, after)) and is_less_precise(outcomes, instances):
        return f"AFTER is less precise than BEFORE, as it computes in {narrower}"
    return None


def judge(
    before: Interpreter,
    after: Interpreter,
    scenario: Scenario,
    inputs: Inputs,
    steps: int = STEPS,
    arithmetic: Arithmetic = ROUNDED,
) -> Judgement:
    fast_math = arithmetic is REAL
    lenient = REAL.lenient() if fast_math else arithmetic
    machines = before.start(scenario.world, arithmetic), after.start(scenario.world, lenient)
    instances = Instance(before, machines[0]), Instance(after, machines[1])
    pending: deque[tuple[Call | None, Callee, Callee]] = deque([(None, before.initialize, after.initialize)])
    pending += [(call, callee_of(before, call), callee_of(after, call)) for call in scenario.calls]
    compared: list[str] = []
    lines: list[str] = []
    handed_out: set[tuple[Code, Code]] = set()
    while pending:
        call, old_callee, new_callee = pending.popleft()
        arguments = call.arguments if call else ()
        lines += [f"  {call}"] if call else []
        seed = digest(scenario.world, len(lines)) if call else None
        old = instances[0].call(old_callee, arguments, seed, steps, DEPTH)
        if isinstance(old.stop, Undefined | OutOfSteps):
            calls = filter(None, (call, *(each for each, _, _ in pending)))
            return Judgement(compared, stop=old.stop, cut_short=[each.entry.name for each in calls])
        new = instances[1].call(new_callee, arguments, seed, max(steps, HEADROOM * old.steps), HEADROOM * DEPTH)
        for stop, interpreter in ((old.stop, before), (new.stop, after)):
            if isinstance(stop, Unsupported):
                stop.file = interpreter.program.name
                return Judgement(compared, doubt=str(stop))
        # The same sums in another order give the same result here. Others may have been folded or split.
        plain, has_lost_sums = new, arithmetic is ROUNDED and machines[0].sums - machines[1].sums
        if fast_math or has_lost_sums:
            try:
                new = tolerated(old, new, instances, fast_math=fast_math)
            except Unstable:
                return Judgement(compared, stop=Undefined("a result that rounding errors decide"))
        if contrast := contrast_of(old, new):
            listed = lines or ["  (the initializers alone)"]
            if note := outside_note(before, machines[0]):
                listed = [*listed, note]
            report = "\n".join(("calls:", *listed, f"BEFORE {contrast[0]}", f"AFTER  {contrast[1]}"))
            if reason := why_both_may_be_right(instances):
                return Judgement(compared, doubt=f"{reason}, which may explain:\n{report}")
            return Judgement(compared, difference=report)
        if doubt := why_after_may_be_wrong((old, plain), instances):
            return Judgement(compared, doubt=doubt)
        # The outside can call each function whose address it has seen.
        for one, other in functions_in(old.seen, new.seen):
            if one.call and (one, other) not in handed_out and (one.is_private or one.name != other.name):
                handed_out.add((one, other))
                if not other.call or one.parameters != other.parameters:
                    return Judgement(compared, doubt=f"@{other.name}, of another kind, is handed out for @{one.name}")
                rng, entry = random.Random(digest(lines)), Entry(f"<handed out as @{one.name}>", one.parameters)
                pending += [(inputs.call(Seeded(rng), entry), one.call, other.call) for _ in range(CALLBACKS)]
        compared += [call.entry.name] if call else [] if scenario.calls else [""]
        if old.stop:
            break
    return Judgement(compared)


def outside_note(interpreter: Interpreter, machine: Machine) -> str:
    """What the outside did in this world, besides the calls."""
    weak = machine.relinks and any("weak" in linkage(op) or is_weak(op) for op in interpreter.symbols.values())
    writes = machine.world % 2 and any(not buffer.constant for buffer in machine.exposed)
    actions = ["replaces weak symbols"] * weak + ["overwrites the memory that it can reach"] * writes
    actions += [f"makes {label}" for label, _, _ in machine.trace if label.startswith(CALLBACK)][:3]
    return f"  (the outside {' and '.join(actions)})" if actions else ""


def functions_in(old: Datum, new: Datum) -> Iterator[tuple[Code, Code]]:
    """The functions that stand at the same places in two views."""
    if isinstance(old, Address) and isinstance(new, Address) and old.code and new.code:
        yield old.code, new.code
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        for one, other in zip(old, new, strict=False):
            if not isinstance(one, int):
                yield from functions_in(one, other)
    elif isinstance(old, dict) and isinstance(new, dict):
        yield from functions_in([*old.values()], [*map(new.get, old)])
