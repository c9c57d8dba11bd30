"""Run generated programs in eggfold's interpreter and on IREE's runtime, and count where they agree."""

import math
import random
from collections import Counter
from typing import Any

import click
from iree.compiler import ir
from iree.compiler.passmanager import PassManager
from iree.compiler.tools.binaries import find_tool

from eggfold.ir.io.reading import parse_program
from eggfold.ir.io.text import new_context, parse
from eggfold.ir.tables import load_tables
from eggfold.verify.check import runtime
from eggfold.verify.check.inputs import Inputs
from eggfold.verify.check.runs import entries_of, run
from eggfold.verify.choices import Seeded
from eggfold.verify.generate.programs import generate
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.values import POISON, integer_width, signed

TYPES = ("i32", "i64", "f32")  # the VM holds narrower integers in 32 bits, and does not wrap them
SEQUENCES = 10
# IREE's optimizing passes miscompile some of these programs, so only its conversion to the VM runs.
TO_VM = (
    "--pass-pipeline=builtin.module(convert-scf-to-cf,iree-vm-conversion{index-bits=64},"
    "vm.module(iree-vm-global-initialization))"
)
TIME_LIMIT = 10


def agrees(ours: Any, theirs: Any, type_: str) -> bool:
    """The VM does not keep the sign of a zero."""
    if ours is POISON:
        return True
    if width := integer_width(type_):
        return bool(ours == theirs % (1 << width))
    return bool(ours == theirs or (math.isnan(ours) and math.isnan(theirs)))


def compare(seed: int) -> tuple[str, str]:
    """How the two fare on one program, and the details."""
    rng = random.Random(seed)
    text = generate(rng, "util", types=TYPES, without={"external_call", "show", "promised_op", "odd_floats"})
    program = parse_program(text, f"program {seed}", allow_unregistered=False, foreign=False, tables=load_tables())
    interpreter = Interpreter(program)
    inputs = Inputs(entries_of(interpreter), interpreter.constants)
    expected, sequences = [], []
    for scenario in (inputs.scenario(Seeded(rng)) for _ in range(SEQUENCES)):
        finished = [outcome.results for outcome in run(interpreter, scenario) if not outcome.stop][1:]
        calls = scenario.calls[: len(finished)]
        expected.append(list(zip(calls, finished, strict=True)))
        sequences.append(
            [(call.entry.name, list(map(for_vm, call.arguments, call.entry.parameters))) for call in calls]
        )
    if not any(sequences):
        return "always undefined", ""

    def disagreement(source: str) -> str | None:
        for pairs, results in zip(expected, runtime.execute(compile_plainly(source), sequences), strict=True):
            for (call, ours), theirs in zip(pairs, results, strict=False):
                types = map(str, interpreter.symbols[call.entry.name].attributes["function_type"].value.results)
                if isinstance(theirs, str) or not all(agrees(*each) for each in zip(ours, theirs, types, strict=True)):
                    return f"{call} gives {ours} here and {theirs} on IREE"
        return None

    try:
        if not (details := disagreement(text)):
            return "agree", ""
        return "disagree" if disagreement(with_copies(text)) else "agree once branch operands are copied", details
    except runtime.Failure as failure:
        return "IREE fails", str(failure)[:100]


def with_copies(text: str) -> str:
    """IREE's register allocator may overwrite a live value that a branch passes on. A call gives it a fresh one."""
    types, pinned = (*TYPES, "i1", "index"), "attributes {inlining_policy = #util.inline.never}"
    copies = "".join(
        f"util.func private @copy_{t}(%x: {t}) -> {t} {pinned} {{ util.return %x : {t} }}\n" for t in types
    )
    module = parse(copies + text, "copies", new_context())
    with module.context, ir.Location.unknown():
        PassManager.parse("builtin.module(convert-scf-to-cf)").run(module.operation)
        blocks = [block for symbol in module.body for region in symbol.regions for block in region]
        for branch in (op for block in blocks for op in list(block) if op.operation.successors):
            for position, value in enumerate(list(branch.operands)):
                callee = {"callee": ir.FlatSymbolRefAttr.get(f"copy_{value.type}")}
                copy = ir.Operation.create("util.call", [value.type], [value], callee, ip=ir.InsertionPoint(branch))
                branch.operands[position] = copy.result
    return str(module)


def for_vm(value: Any, type_: str) -> Any:
    return signed(value, integer_width(type_)) if integer_width(type_) else value


def compile_plainly(text: str) -> bytes:
    lowered = runtime.child([find_tool("iree-opt"), TO_VM, "-"], text.encode(), TIME_LIMIT)
    return runtime.child([find_tool("iree-compile"), "--compile-mode=vm", "-"], lowered, TIME_LIMIT)


@click.command(help=__doc__)
@click.option("--programs", default=200, show_default=True)
def main(programs: int) -> None:
    counts: Counter[str] = Counter()
    for seed in range(programs):
        outcome, details = compare(seed)
        counts[outcome] += 1
        if details:
            click.echo(f"seed {seed}: {outcome}: {details}")
    click.echo(", ".join(f"{outcome}: {count}" for outcome, count in counts.most_common()))


if __name__ == "__main__":
    main()
