"""Functions and calls."""

from collections.abc import Sequence

from eggfold.ir.functions import returns_of
from eggfold.ir.model import Op
from eggfold.ir.tables import Effect
from eggfold.verify.interpret import opaque
from eggfold.verify.interpret.callbacks import Callbacks, promises
from eggfold.verify.interpret.control import bind
from eggfold.verify.interpret.machine import Callee, Code, Frame, Machine, Region, Step, defined, types_of
from eggfold.verify.interpret.pointers import copy_of
from eggfold.verify.interpret.promises import MODELLED, attributes_of, contract
from eggfold.verify.interpret.remarks import PROMISES, note, remarks_on, worded
from eggfold.verify.interpret.symbols import is_weak
from eggfold.verify.interpret.values import NULL, Datum, OutOfSteps, Pointer, Token, Undefined, Unsupported


def function(op: Op, body: Region) -> Callee:
    remarks = worded(remarks_on(op, ("linkage", "llvm.linkage", "dso_local", "comdat")))
    copied = {at: each["llvm.byval"] for at, each in enumerate(attributes_of(op, "arg_attrs")) if "llvm.byval" in each}

    def run(machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
        machine.depth -= 1
        if machine.depth < 0:
            raise OutOfSteps
        if remarks:
            note(machine, op, remarks)
        if copied:
            arguments = [
                copy_of(machine, op, each, copied[at]) if at in copied else each for at, each in enumerate(arguments)
            ]
        results = body(machine, Frame(), arguments)
        machine.depth += 1
        return results

    results = next((types_of(each.operands) for each in returns_of(op)), [])
    return contract(op, types_of(op.regions[0][0].args), results)(run)


def convention(op: Op) -> str:
    """How a call hands its operands over. Code outside the module depends on all of it."""
    entries = [remarks_on(op), *attributes_of(op, "arg_attrs")]
    kept = [{name: text for name, text in each.items() if name not in MODELLED | PROMISES} for each in entries]
    return "; ".join(
        f"{', '.join(worded(each))}{f' on operand {at - 1}' * bool(at)}" for at, each in enumerate(kept) if each
    )


def call(op: Op, direct: Code | None, symbols: dict[str, Op], callbacks: Callbacks) -> Step:
    """With no function given, the first operand is one."""
    operands = op.operands if direct else op.operands[1:]
    types = types_of(operands), types_of(op.results)
    promised, handing_over = contract(op, *types), convention(op)
    outside: dict[str, Callee] = {}

    def external(label: str, declaration: Op | None) -> Callee:
        effect = opaque.external_effect(declaration) if declaration else Effect.UNKNOWN
        behaviour = opaque.behaviour(label, effect, types[1])
        entries = attributes_of(declaration, "arg_attrs") if declaration else []
        returned = [at for at, each in enumerate(entries) if "llvm.returned" in each]
        calls_back = effect is Effect.UNKNOWN and not (
            promises(op, "nocallback") or promises(declaration, "nocallback")
        )

        def run(machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
            note(machine, op, [f"a call of {label} with {handing_over or 'no attributes'}"])
            results = behaviour(machine, arguments)
            if calls_back:
                callbacks.run(machine)
            return [arguments[returned[0]]] if returned and results else results

        return contract(declaration, *types)(run) if declaration else run

    def callee_of(machine: Machine, target: Datum) -> Callee:
        declaration = None
        if isinstance(target, Code):
            label, declaration = f"@{target.name}", symbols[target.name]
            if target.call and not (machine.relinks and is_weak(declaration)):
                return target.call
        elif isinstance(target, Token):
            label = repr(target)
        elif target == NULL:
            raise Undefined("a call through a null pointer")
        elif isinstance(target, Pointer) and not target.offset and target.buffer in machine.exposed:
            label = machine.exposed[target.buffer]
        else:
            raise Unsupported("a call to an unknown address", op)
        if label not in outside:
            outside[label] = external(label, declaration)
        return outside[label]

    def step(machine: Machine, frame: Frame) -> None:
        callee = callee_of(machine, direct or defined(frame[op.operands[0]], "a callee"))
        bind(frame, op.results, promised(callee)(machine, [frame[operand] for operand in operands]))

    return step
