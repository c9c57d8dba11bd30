"""External functions, and ops of which only the effect is known. Their results are seeded, not computed."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from eggfold.ir.model import Op
from eggfold.ir.tables import Effect, built_in
from eggfold.verify.interpret.constants import spelt
from eggfold.verify.interpret.machine import Callee, Frame, Machine, Step, arbitrary, digest, types_of
from eggfold.verify.interpret.remarks import noting
from eggfold.verify.interpret.symbols import is_private
from eggfold.verify.interpret.values import (
    POINTER,
    POISON,
    Buffer,
    Datum,
    Pointer,
    Token,
    Unsupported,
    View,
    holds_poison,
)

SYMBOL = re.compile(r'@(?:"((?:[^"\\]|\\.)*)"|([\w$.\-]+))|"(?:[^"\\]|\\.)*"')
IREE_DIALECTS = frozenset(("flow", "stream", "hal"))
ADDRESSES = ("memref", POINTER, "!util.ptr")


def address_of(machine: Machine, value: Datum) -> Datum:
    """A name for where a value points, without a look at what is there."""
    buffer = value.buffer if isinstance(value, Pointer | View) else value
    if not isinstance(buffer, Buffer):
        return value
    return f"{machine.exposed.get(buffer, len(buffer.cells))} + {getattr(value, 'offset', 0)}"


def behaviour(label: str, effect: Effect, result_types: Sequence[str], *, commutative: bool = False) -> Callee:
    def run(machine: Machine, operands: Sequence[Datum]) -> Sequence[Datum]:
        if effect >= Effect.WRITES:
            seed = machine.record(label, operands, sees_all=effect is Effect.UNKNOWN)
        else:
            if effect is not Effect.READS:  # it cannot look behind an address
                operands = [address_of(machine, each) for each in operands]
            seen = [machine.view(operand, escapes=False) for operand in operands]
            if holds_poison(seen):
                return [POISON] * len(result_types)
            epoch = len(machine.trace) if effect is Effect.READS else 0
            seed = digest(machine.world, label, epoch, sorted(seen, key=repr) if commutative else seen)
        unique = effect is Effect.UNIQUE
        return [arbitrary(type_, digest(seed, at, type_), unique=unique) for at, type_ in enumerate(result_types)]

    return run


def external_effect(function: Op) -> Effect:
    """What a declaration promises."""
    memory = str(function.attributes.get("memory_effects", "write"))
    if "nosideeffects" in function.attributes or not re.search("read|write", memory):
        return Effect.PURE
    return Effect.UNKNOWN if "write" in memory else Effect.READS


@cache
def described_dialects() -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in built_in().names())


def unknown_op(op: Op, symbols: Mapping[str, Op], globals_: Mapping[str, object], *, registered: bool) -> Step:
    """Seeded results would misjudge an op that has a meaning in MLIR: a pass may fold it. Only its effect is safe."""
    has_meaning = registered or op.dialect in described_dialects()
    only_acts = op.effect is Effect.UNKNOWN and not op.results and op.dialect not in IREE_DIALECTS
    takes_memory = any(type_.startswith(ADDRESSES) for type_ in types_of(op.operands))
    may_alias = op.effect < Effect.UNIQUE and any(type_.startswith(ADDRESSES) for type_ in types_of(op.results))
    if op.regions or may_alias or (has_meaning and (takes_memory or not only_acts)):
        raise Unsupported(op=op)
    named: list[str] = []

    def anonymous(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if name in globals_:
            named.append(name)
        elif name in symbols and any(symbols[name].regions):
            raise Unsupported(f"what is done with @{name}", op)
        return "@private" if name in globals_ and is_private(symbols[name]) else found[0]

    kept = sorted(op.attributes.keys() - op.traits.flags - op.traits.ignored)
    attributes = ", ".join(f"{key} = {SYMBOL.sub(anonymous, spelt(op.attributes[key]))}" for key in kept)
    label = f"{op.name} {{{attributes}}}" if attributes else op.name
    run = behaviour(label, op.effect, types_of(op.results), commutative=op.traits.commutative)
    # A table that says that an op acts, or makes a new object, gives it all the meaning that it needs.
    is_new = op.effect is Effect.UNIQUE and all(isinstance(arbitrary(each, 0), Token) for each in types_of(op.results))
    is_guess = bool(op.results) and not is_new and (op.effect < Effect.WRITES or op.traits.effect is None)

    def step(machine: Machine, frame: Frame) -> None:
        operands = [frame[operand] for operand in op.operands] + [machine.globals[name] for name in named]
        machine.guessed = machine.guessed or (op if is_guess else None)
        results = run(machine, operands) if machine.guesses or not is_guess else [POISON] * len(op.results)
        frame.update(zip(op.results, results, strict=True))

    return noting(op, {flag: str(op.attributes[flag]) for flag in op.traits.flags & op.attributes.keys()}, step)
