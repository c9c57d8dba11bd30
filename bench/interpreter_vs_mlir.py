"""Run generated programs in eggfold's interpreter and, lowered by MLIR 22, in mlir-runner. Count where they agree."""

import math
import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import click

from eggfold.ir.io.reading import parse_program
from eggfold.ir.tables import load_tables
from eggfold.verify.check.inputs import Inputs
from eggfold.verify.check.runs import DEPTH, STEPS, entries_of
from eggfold.verify.choices import Seeded
from eggfold.verify.generate.programs import Dialects, generate
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.machine import Machine
from eggfold.verify.interpret.operands import array_of, element_in, parts_of, points, shape_in
from eggfold.verify.interpret.values import POISON, integer_width

CALLS = 3
TIME_LIMIT = 60
LOWERING = """
    --transform-interpreter --convert-elementwise-to-linalg --lower-vector-multi-reduction
    --one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops --convert-vector-to-scf=full-unroll
    --scf-forall-to-for --expand-strided-metadata --affine-expand-index-ops --lower-affine --convert-scf-to-cf
    --convert-vector-to-llvm --finalize-memref-to-llvm --convert-to-llvm --reconcile-unrealized-casts
"""
# MLIR has no pass that lowers `linalg.pack`.
LOWER_PACKS = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["linalg.pack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.pack">
    transform.foreach %0 : !transform.op<"linalg.pack"> { ^bb0(%op: !transform.op<"linalg.pack">):
      %1:3 = transform.structured.lower_pack %op {lowerPadLikeWithInsertSlice = false} : (!transform.op<"linalg.pack">)
        -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">) }
    %2 = transform.structured.match ops{["linalg.unpack"]} in %root
      : (!transform.any_op) -> !transform.op<"linalg.unpack">
    transform.foreach %2 : !transform.op<"linalg.unpack"> { ^bb0(%op: !transform.op<"linalg.unpack">):
      %3:4 = transform.structured.lower_unpack %op {lowerUnpadLikeWithExtractSlice = false}
        : (!transform.op<"linalg.unpack">) -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
           !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">) }
    transform.yield
  }
}
"""


class Driver:
    """A function that calls `@main`, and prints the bits of each element of its results and of its buffers."""

    def __init__(self) -> None:
        self.globals: list[str] = []
        self.lines: list[str] = []
        self.expected: list[tuple[Any, str]] = []

    def value(self, text: str) -> str:
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def argument(self, value: Any, type_: str) -> str:
        element, cells = element_in(type_), array_of(roomy(), value, type_).tolist()

        def spelt(cell: Any) -> str:
            if isinstance(cell, list):
                return f"[{', '.join(map(spelt, cell))}]"
            return hex(FORMATS[element].to_bits(cell)) if element in FORMATS else str(cell - (cell >> 63 << 64))

        if type_.startswith("memref"):
            self.globals.append(f'memref.global "private" @g{len(self.globals)} : {type_} = dense<{spelt(cells)}>')
            return self.value(f"memref.get_global @g{len(self.globals) - 1} : {type_}")
        return self.value(f"arith.constant {f'dense<{spelt(cells)}>' if parts_of(type_) else spelt(cells)} : {type_}")

    def show(self, name: str, value: Any, type_: str) -> None:
        element, cells = element_in(type_), array_of(roomy(), value, type_)
        bits = f"i{integer_width(element) or FORMATS[element].width}"
        for point in points(shape_in(type_)):
            cell = name
            if parts_of(type_):
                at = ", ".join(self.value(f"arith.constant {index} : index") for index in point)
                cell = self.value(f"{'memref.load' if type_[0] == 'm' else 'tensor.extract'} {name}[{at}] : {type_}")
            self.lines.append(f"vector.print {self.value(f'arith.bitcast {cell} : {element} to {bits}')} : {bits}")
            self.expected.append((cells[point], element))

    def text(self) -> str:
        return "\n".join([*self.globals, "func.func @driver() {", *self.lines, "return }"])


def roomy(machine: Machine | None = None) -> Machine:
    machine = machine or Machine(0)
    machine.steps, machine.depth = STEPS, DEPTH
    return machine


def agrees(ours: Any, printed: str, element: str) -> bool:
    if ours is POISON:
        return True
    if width := integer_width(element):
        return bool(ours == int(printed) % (1 << width))
    theirs = FORMATS[element].from_bits(int(printed) % (1 << FORMATS[element].width))
    return repr(ours) == repr(theirs) or (math.isnan(ours) and math.isnan(theirs))


def run_tool(command: list[str], text: str) -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=TIME_LIMIT, check=True).stdout


def runner() -> list[str]:
    libraries = Path(shutil.which("mlir-runner-22") or "").resolve().parent.parent / "lib"
    printing = next(libraries.glob("libmlir_c_runner_utils.so*"))
    return ["mlir-runner-22", "-e", "driver", "--entry-point-result=void", f"--shared-libs={printing}"]


def compare(text: str, seed: int) -> tuple[str, str]:
    """The outcome, and its details."""
    program = parse_program(text, "generated", allow_unregistered=False, foreign=False, tables=load_tables(()))
    interpreter, driver, choices = Interpreter(program), Driver(), Seeded(random.Random(seed))
    inputs, machine = Inputs(entries_of(interpreter), interpreter.constants), interpreter.start(0)
    with program.inside():
        signature = interpreter.symbols["main"].attributes["function_type"].value
        parameters, results, type_text = [*map(str, signature.inputs)], [*map(str, signature.results)], str(signature)
    callee = interpreter.functions["main"].call
    assert callee
    for call in range(CALLS):
        arguments = inputs.call(choices).arguments
        names: dict[int, str] = {}  # a buffer may be passed twice
        for value, type_ in zip(arguments, parameters, strict=True):
            names.setdefault(hash((id(value), type_)), driver.argument(value, type_))
        passed = [names[hash((id(value), type_))] for value, type_ in zip(arguments, parameters, strict=True)]
        driver.lines.append(
            f"%r{call}:{len(results)} = " * bool(results) + f"call @main({', '.join(passed)}) : {type_text}"
        )
        for at, result in enumerate(callee(roomy(machine), arguments)):
            driver.show(f"%r{call}#{at}", result, results[at])
        for name, value, type_ in zip(passed, arguments, parameters, strict=True):
            if type_.startswith("memref"):
                driver.show(name, value, type_)
    try:
        lowered = run_tool(["mlir-opt-22", *LOWERING.split()], text + driver.text() + LOWER_PACKS)
        lowered = lowered.partition("  module attributes {transform")[0] + "}"
        printed = run_tool(runner(), lowered).split()
    except subprocess.CalledProcessError as error:
        return "MLIR cannot lower or run it", error.stderr.partition("\n")[0][:200]
    for at, (theirs, (ours, element)) in enumerate(zip(printed, driver.expected, strict=True)):
        if not agrees(ours, theirs, element):
            outcome = "differ where the order of a sum is open" if machine.choices else "disagree"
            return outcome, f"element {at} is {ours}, and has the bits {theirs} in MLIR"
    return "agree", ""


@click.command(help=__doc__)
@click.option("--programs", default=150, show_default=True, help="Of each kind.")
def main(programs: int) -> None:
    kinds: tuple[Dialects, ...] = ("affine", "linalg")
    for dialects in kinds:
        counts: Counter[str] = Counter()
        for seed in range(programs):
            outcome, details = compare(generate(random.Random(seed), dialects), seed)
            counts[outcome] += 1
            if details:
                click.echo(f"{dialects} {seed}: {outcome}: {details}")
        click.echo(f"{dialects}: " + ", ".join(f"{outcome}: {count}" for outcome, count in counts.most_common()))


if __name__ == "__main__":
    main()
