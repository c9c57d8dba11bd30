"""An outside judge: clang builds each program at -O2 before and after eggfold, and both builds must print the same.

The programs are Csmith's, or generated ones in the llvm dialect. Each odd seed has debug information. This needs
Debian's csmith, libcsmith-dev, clang-22, llvm-22 and mlir-22-tools. An outcome in capitals is a fault.
"""

import math
import random
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click
from fuzz import OPTIONS, PATIENCE, read
from trials import run_trials

import eggfold
from eggfold.ir.functions import returns_of
from eggfold.verify.check.inputs import Inputs, Scenario
from eggfold.verify.check.runs import entries_of, run
from eggfold.verify.choices import Seeded
from eggfold.verify.generate.programs import generate
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.values import POINTER, holds_poison

GENERIC, LOCATIONS = "--mlir-print-op-generic", "--mlir-print-debuginfo"
# Programs of the default size take clang several times as long, and hold the same kinds of statement.
CSMITH = ["csmith", "--max-funcs", "5", "--max-block-depth", "4", "--max-array-dim", "2", "--no-argc"]
TO_LLVM = ["mlir-translate-22", "--mlir-to-llvmir"]
TYPES = ("i32", "i32", "i8", "i16", "i64", "i1", "f32", "f64")
CALLS = 12


def pipe(text, *commands, **options):
    for command in commands:
        done = subprocess.run(command, input=text, capture_output=True, text=True, **options)
        if done.returncode:
            raise RuntimeError(f"{command[0]}: {done.stderr[:1000] or done.returncode}")
        text = done.stdout
    return text


def csmith_program(seed, folder):
    """Unoptimized code in SSA form, with `main` as its only public definition."""
    clang = ["clang-22", "-w", "-I/usr/include/csmith", "-O0", "-Xclang", "-disable-O0-optnone", *["-g"] * (seed % 2)]
    return pipe(
        "",
        [*CSMITH, "--seed", str(seed)],
        [*clang, "-S", "-emit-llvm", "-xc", "-", "-o", "-"],
        ["opt-22", "-S", "-passes=internalize,sroa,globaldce", "-internalize-public-api-list=main"],
        ["mlir-translate-22", "--import-llvm", GENERIC, *[LOCATIONS] * (seed % 2)],
        cwd=folder,  # Csmith leaves a file there
    )


C_TYPES = {
    "i1": "_Bool",
    "i8": "signed char",
    "i16": "short",
    "i32": "int",
    "i64": "long",
    "f32": "float",
    "f64": "double",
}


def defined_calls(interpreter, rng):
    """Calls in which, as far as the interpreter can tell, all that is printed has one right value."""
    inputs, calls = Inputs(entries_of(interpreter), interpreter.constants), []
    for _ in range(CALLS):
        call = inputs.call(Seeded(rng))
        if POINTER in call.entry.parameters:
            continue
        last = list(run(interpreter, Scenario([*calls, call])))[-1]
        shown = [last.results, *(operands for _, operands, _ in last.trace)]
        calls += [] if last.stop or holds_poison(shown) else [call]
    return calls


def c_value(value, type_):
    if type_[0] == "i":
        return f"({C_TYPES[type_]}){value}UL"
    return "NAN" if math.isnan(value) else value.hex().replace("inf", "INFINITY")


def driver(interpreter, calls):
    """C that makes the calls, and defines what they call."""
    lines = ["#include <math.h>", "#include <stdio.h>"]
    for type_, spelt in C_TYPES.items():
        shown = '"%lx\\n", (long)x' if type_[0] == "i" else '"%a\\n", isnan(x) ? NAN : (double)x'
        # Nothing says how the caller extends a narrow integer, so this takes a wide one and cuts it.
        passed = "long" if type_[0] == "i" else spelt
        lines.append(
            f"void show_{type_}({passed} wide) {{ {spelt} x = wide{' & 1' * (type_ == 'i1')}; printf({shown}); }}"
        )
    results = {}
    for name, code in interpreter.functions.items():
        if code.call and not code.is_private and POINTER not in code.parameters:
            results[name] = returns_of(interpreter.symbols[name])[0].operands[0].type.text
            returned = "long" if results[name][0] == "i" else C_TYPES[results[name]]
            lines.append(f"{returned} {name}({', '.join(C_TYPES[type_] for type_ in code.parameters)});")
    lines.append("int main(void) {")
    for call in calls:
        arguments = ", ".join(map(c_value, call.arguments, call.entry.parameters))
        lines.append(f"show_{results[call.entry.name]}({call.entry.name}({arguments}));")
    return "\n".join([*lines, "}"])


def generated_program(seed, folder):
    rng = random.Random(seed)
    text = generate(rng, "llvm", types=TYPES, without={"external_call", "show"})
    interpreter = Interpreter(read(text))
    Path(folder, "driver.c").write_text(driver(interpreter, defined_calls(interpreter, rng)))
    pipe("", ["clang-22", "-w", "-c", "driver.c"], cwd=folder)
    debug = ["--ensure-debug-info-scope-on-llvm-func=emission-kind=Full", LOCATIONS] * (seed % 2)
    return pipe(text, ["mlir-opt-22", GENERIC, *debug])


def output_of(module, folder, seconds):
    objects = [path.name for path in Path(folder).glob("*.o")]
    pipe(module, TO_LLVM, ["clang-22", "-w", "-O2", *objects, "-xir", "-", "-o", "program"], cwd=folder)
    limited = ["prlimit", f"--cpu={seconds}", "./program"]
    done = subprocess.run(limited, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout


@dataclass(frozen=True)
class Judge:
    source: str
    options: tuple[str, ...]
    keep: Path | None

    def __call__(self, seed):
        with tempfile.TemporaryDirectory() as folder:
            before = (csmith_program if self.source == "csmith" else generated_program)(seed, folder)
            outcome, detail = self.compare(before, seed, folder)
        if outcome.isupper() and self.keep:
            self.keep.mkdir(exist_ok=True)
            (self.keep / f"{self.source}-{seed}.mlir").write_text(before)
        return outcome, detail

    def compare(self, before, seed, folder):
        status, expected = output_of(before, folder, 1)
        if status:
            return "does not end", ""
        options = OPTIONS[self.options[seed // 2 % len(self.options)]]
        try:
            result = eggfold.optimize(before, foreign=True, max_seconds=PATIENCE, **options)
            status, actual = output_of(result.print(generic=True, debuginfo=bool(seed % 2)), folder, 10)
        except Exception:
            return "CRASH", traceback.format_exc()
        if status or actual != expected:
            return "DIFFERENT", f"exit status {status}, and {actual!r} for {expected!r}"
        return ("same", "") if result.report.stop_reason == "saturated" else ("RUNAWAY", result.report.stop_reason)


@click.command(help=__doc__)
@click.argument("source", type=click.Choice(["csmith", "generated"]))
@click.argument("count", type=int)
@click.option("--first", default=0, help="The first seed.")
@click.option("--options", multiple=True, default=["default"], type=click.Choice(list(OPTIONS)), help="Repeatable.")
@click.option("--jobs", default=1, help="Processes.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the programs that went badly.")
def main(count, first, jobs, **settings):
    outcomes = Counter()
    for seed, (outcome, detail) in run_trials(Judge(**settings), range(first, first + count), jobs):
        outcomes[outcome] += 1
        if outcome.isupper():
            print(f"{outcome}: seed {seed}", *detail.strip().splitlines()[-3:], flush=True)
    print(", ".join(f"{times} {outcome}" for outcome, times in sorted(outcomes.items())))
    sys.exit(any(map(str.isupper, outcomes)))


if __name__ == "__main__":
    main()
