"""Asks Z3 once the tests have found nothing, and runs any input that it finds in the interpreter."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from eggfold.ir.model import Program
from eggfold.verify.check.inputs import Call, Inputs, Scenario, show
from eggfold.verify.check.runs import STEPS, Judgement, judge
from eggfold.verify.check.verdict import Verdict, different, only_tested, proved, unknown
from eggfold.verify.interpret.arithmetic import Arithmetic
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.layout import to_bytes
from eggfold.verify.interpret.machine import Callee, Machine
from eggfold.verify.interpret.promises import contract
from eggfold.verify.interpret.tensors import tensor_parts
from eggfold.verify.interpret.values import Buffer, Datum
from eggfold.verify.validate.validation import QUICK, THOROUGH, validate
from eggfold.verify.validate.witness import Witness, tensor_of

RELINKED = 2  # a world in which the linker replaces weak symbols. Neither it nor world 0 overwrites memory


def with_solver(
    tests: Verdict, before: Program, after: Program, inputs: Inputs, arithmetic: Arithmetic, *, thorough: bool
) -> Verdict:
    finding = validate(before, after, THOROUGH if thorough else QUICK, exact=not arithmetic.is_real)
    if finding.witness:
        judgement = replayed(finding.witness, before, after, inputs, arithmetic)
        if judgement.difference:
            return different("\n".join((judgement.difference, *outside_actions(finding.witness), "found by Z3")))
        if judgement.doubt and tests.outcome == "same":
            return unknown(judgement.doubt)
    if tests.outcome != "same":
        return tests
    return only_tested(tests, finding.obstacle) if finding.obstacle else proved(tests, finding.bounds)


def replayed(witness: Witness, before: Program, after: Program, inputs: Inputs, arithmetic: Arithmetic) -> Judgement:
    old, new = Interpreter(before), Interpreter(after)
    old.share_outside(new)
    new.share_outside(old)
    for interpreter in (old, new):
        with interpreter.program.inside():
            script(interpreter, witness)
    entries = {entry.name: entry for entry in inputs.entries}
    calls = [Call(entries[step.entry], step.arguments) for step in witness.steps]
    return judge(old, new, Scenario(calls, RELINKED * witness.relinks), inputs, STEPS, arithmetic)


def script(interpreter: Interpreter, witness: Witness) -> None:
    """Make the outside do what the witness says, in place of what a seed would."""
    made: Counter[tuple[Machine, str | None]] = Counter()

    def answering(name: str) -> Callee:
        def run(machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
            machine.record(f"@{name}", arguments, sees_all=True)
            made[machine, name] += 1
            return witness.answers[name][: made[machine, name]][-1]

        return run

    def after_writes(callee: Callee) -> Callee:
        def run(machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
            made[machine, None] += 1
            for step in witness.steps[made[machine, None] - 1 :][:1]:
                buffers = {label: buffer for buffer, label in machine.exposed.items()}
                for label, (element, cells) in step.writes.items():
                    buffers[label].cells = stored(cells, element, buffers[label])
            return callee(machine, arguments)

        return run

    for name, code in list(interpreter.functions.items()):
        if name in witness.answers and not code.call:
            code.call = contract(interpreter.symbols[name], *witness.signatures[name])(answering(name))
        elif code.call and not code.is_private:  # the module's own calls keep the function that they were compiled with
            interpreter.functions[name] = replace(code, call=after_writes(code.call))


def stored(elements: list[Datum], type_: str, buffer: Buffer) -> list[Datum]:
    """As the cells of that buffer."""
    if buffer.declared:
        return [byte for each in elements for byte in to_bytes(each, type_, padding=0)]
    if parts := tensor_parts(buffer.element or ""):
        return [tensor_of(elements, *parts)]
    return list(elements)


def outside_actions(witness: Witness) -> list[str]:
    lines = [
        f"where the outside sets {label} to {', '.join(show(cell, element) for cell in cells)} before call {at}"
        for at, step in enumerate(witness.steps, 1)
        for label, (element, cells) in step.writes.items()
    ]
    for name, answers in witness.answers.items():
        results = [", ".join(map(show, each, witness.signatures[name][1])) for each in answers]
        lines += [f"where @{name} returns {', then '.join(results)}"] if any(results) else []
    return lines
