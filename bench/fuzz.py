"""Put generated programs through the optimizer, and run each before and after.

The programs take turns with each of --dialects and each of --options. An outcome in capitals is a fault. With --peer,
sizes are compared with IREE's passes repeated to a fixed point ("util" programs), or with --canonicalize --cse ("arith"
programs), wherever the peer's result is right. With --xla, "stablehlo" programs also run on XLA. The options "exact"
are fast math and random costs, with results compared as fractions.
"""

import random
import shlex
import subprocess
import sys
import traceback
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from iree.compiler.tools.binaries import find_tool
from trials import run_trials

import eggfold
from eggfold.ir.errors import InputError
from eggfold.ir.io.reading import parse_program
from eggfold.ir.model import walk
from eggfold.ir.tables import built_in
from eggfold.verify.check.arrays import Style
from eggfold.verify.check.equivalence import quick_check
from eggfold.verify.check.inputs import Inputs, Scenario
from eggfold.verify.check.runs import entries_of, run
from eggfold.verify.choices import Seeded
from eggfold.verify.generate.programs import SHAPES, generate
from eggfold.verify.interpret.arithmetic import EXACT, REAL, ROUNDED
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.symbols import symbols_of
from eggfold.verify.measure.backends import CannotRun, compile_for

SEQUENCES = 12
PER_FUNCTION = "canonicalize,cse,iree-util-simplify-global-accesses,iree-util-apply-patterns"
ROUND = (
    f"util.func({PER_FUNCTION}),util.initializer({PER_FUNCTION}),"
    "iree-util-fold-globals,iree-util-fuse-globals,iree-util-ipo,symbol-dce"
)
PEERS = {"util": ",".join([ROUND] * 8), "arith": "canonicalize,cse"}
OPTIONS = {
    "default": {},
    "inline": {"inline": True},
    "latency": {"cost": "latency"},
    "rules": {"rules": [Path(__file__).with_name("pattern_rules.egg")]},
    "ilp": {"extractor": "ilp"},
    "tensor": {"cost": "tensor"},
    "fast-math": {"cost": "tensor", "fast_math": True},
    "exact": {"fast_math": True, "inline": True},
}
FAMILIES = sorted({shape.__module__.rpartition(".")[2] for shape in SHAPES})
PATIENCE = 3600  # processor time is limited instead, so that a busy machine changes no outcome


class Runaway(Exception):
    pass


def read(text):
    return parse_program(text, "program", allow_unregistered=False, foreign=False, tables=built_in())


def against_peer(text, ours, dialects, seed):
    command = [find_tool("iree-opt"), f"--pass-pipeline=builtin.module({PEERS[dialects]})", "--mlir-disable-threading"]
    try:
        theirs = read(subprocess.run(command, input=text, capture_output=True, text=True, timeout=3, check=True).stdout)
    except (subprocess.SubprocessError, InputError):
        return "peer failed"
    if quick_check(read(text), theirs, random.Random(seed), 8 * SEQUENCES).outcome == "different":
        return "peer wrong"
    gap = len(walk(read(ours).root)) - len(walk(theirs.root))
    return "smaller" if gap < 0 else "larger" if gap else "equal"


def random_costs(text):
    """The ops of the input are dear, so that whatever the rules offer instead is often taken."""
    own = {(op.name, *(value.type.text for value in (*op.operands, *op.results))) for op in walk(read(text).root)}

    def cost(op):
        key = (op.name, *op.operand_types, *op.result_types)
        return random.Random(f"{key}{len(text)}").lognormvariate(4 * (key in own), 2)

    return cost


def are_near(expected, actual, tolerance):
    pairs = [(np.asarray(one, float), np.asarray(other, float)) for one, other in zip(expected, actual, strict=True)]
    scales = [np.abs(one[np.isfinite(one)]).max(initial=1) for one, _ in pairs]
    return all(np.allclose(*pair, 0, tolerance * scale, True) for pair, scale in zip(pairs, scales, strict=True))


def on_xla(text, result, seed):
    """XLA's own rewrites are not exact, so this has a tolerance. It also holds XLA to the interpreter."""
    interpreter, tolerance = Interpreter(read(text)), 5e-2 if "f16>" in text else 1e-4
    try:
        old = compile_for("xla", text, "main")
    except CannotRun as error:
        return "XLA refuses the input", str(error)
    new, inputs = compile_for("xla", result, "main"), Inputs(entries_of(interpreter), [], finite=True)
    for style in (Style.WHOLE, Style.NORMAL, Style.GROWING):
        call = inputs.call(Seeded(random.Random(seed)), style=style)
        arrays = [each.array.astype(each.element.stored) for each in call.arguments]
        expected, ours = old(arrays)(), list(run(interpreter, Scenario([call])))[-1].results
        if not are_near([each.array for each in ours], expected, tolerance):
            return "XLA differs from the interpreter on the input", str(call)
        if not are_near(expected, new(arrays)(), tolerance):
            return "DIFFERENT ON XLA", str(call)
    return "same", ""


def resigned(before, after):
    """A function with an attribute that nobody knows, whose signature has changed."""
    old, new = symbols_of(before), symbols_of(after)
    kept = (name for name in old.keys() & new.keys() if name.startswith("odd"))
    return [name for name in kept if len(old[name].regions[0][0].args) != len(new[name].regions[0][0].args)]


@dataclass(frozen=True)
class Fuzzer:
    kinds: tuple[str, ...]
    options: tuple[str, ...]
    peer: bool
    final: bool
    xla: bool
    command: str | None
    focus: str | None

    def setting(self, seed):
        return self.kinds[seed % len(self.kinds)], self.options[seed // len(self.kinds) % len(self.options)]

    def program(self, seed):
        dialects, options = self.setting(seed)
        without = ["rounding"] * (options == "exact") + ["dynamic_sizes"] * self.xla
        if self.focus and dialects != "arith":
            without += [shape.__name__ for shape in SHAPES if not shape.__module__.endswith(self.focus)]
        return generate(random.Random(seed), dialects, without=without)

    def optimized(self, text, options, matches):
        if self.command:
            done = subprocess.run(shlex.split(self.command), input=text, capture_output=True, text=True)
            if done.returncode < 0 or "stopped at" in done.stderr:
                raise Runaway(done.stderr)
            done.check_returncode()
            return done.stdout
        settings = OPTIONS[options] | ({"cost": random_costs(text)} if options == "exact" else {})
        result = eggfold.optimize(text, max_seconds=PATIENCE, **settings)
        matches.update(result.report.matches)
        may_stop = "node limit" if options in ("tensor", "fast-math", "exact") else ""  # the algebra's search does
        if result.report.stop_reason not in ("saturated", may_stop):
            raise Runaway(f"stopped at the {result.report.stop_reason}")
        return result.text

    def __call__(self, seed):
        """The outcome, its details, and how often each rule matched."""
        matches = Counter()
        return *self.outcome(seed, matches), matches

    def outcome(self, seed, matches):
        (dialects, options), text = self.setting(seed), self.program(seed)
        try:
            result = self.optimized(text, options, matches)
            before, after = read(text), read(result)
            arithmetic = {"exact": EXACT, "fast-math": REAL}.get(options, ROUNDED)
            verdict = quick_check(
                before, after, random.Random(seed), SEQUENCES // (1 + 2 * (options == "exact")), arithmetic
            )
            if verdict.outcome == "different":
                return "DIFFERENT", verdict.message
            if verdict.outcome == "unknown" and not verdict.vacuous:
                return "open result" if "several right results" in verdict.message else "UNSURE", verdict.message
            if verdict.vacuous:
                return "not all compared", verdict.message
            if names := resigned(before, after):
                return "RESIGNED", f"@{names[0]}"
            if self.final and self.optimized(result, options, Counter()) != result:
                return "NOT FINAL", ""
            if self.xla:
                return on_xla(text, result, seed)
        except Runaway as error:
            return "RUNAWAY", str(error)
        except Exception:
            return "CRASH", traceback.format_exc()
        return against_peer(text, result, dialects, seed) if self.peer and dialects in PEERS else "same", ""


@click.command(help=__doc__)
@click.argument("count", type=int)
@click.option("--first", default=0, help="The first seed.")
@click.option("--dialects", "kinds", multiple=True, default=["util", "func", "llvm", "arith"], help="Repeatable.")
@click.option("--options", multiple=True, default=["default"], type=click.Choice(list(OPTIONS)), help="Repeatable.")
@click.option("--focus", type=click.Choice(FAMILIES), help="Only this family of shapes, whose rare faults then show.")
@click.option("--peer", is_flag=True)
@click.option("--final", is_flag=True, help="Also feed each result back in.")
@click.option("--xla", is_flag=True)
@click.option("--unmatched", is_flag=True, help="List the rules that no program woke.")
@click.option("--command", help="An optimizer to try instead, from standard input to standard output.")
@click.option("--jobs", default=1, help="Processes.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the programs that went badly.")
def main(count, first, jobs, keep, unmatched, **settings):
    fuzzer, outcomes, matches = Fuzzer(**settings), Counter(), Counter()
    for seed, (outcome, detail, *matched) in run_trials(fuzzer, range(first, first + count), jobs):
        matches.update(*matched)
        dialects, options = fuzzer.setting(seed)
        outcomes[dialects, outcome] += 1
        if outcome.isupper() or outcome == "larger" or outcome.startswith("XLA"):
            print(f"{outcome}: {dialects}, {options}, seed {seed}", *detail.strip().splitlines()[-1:], flush=True)
            if keep:
                keep.mkdir(exist_ok=True)
                comment = "".join(f"// {line}\n" for line in detail.splitlines())
                (keep / f"{dialects}-{options}-{seed}.mlir").write_text(comment + fuzzer.program(seed))
    for (dialects, outcome), times in sorted(outcomes.items()):
        print(f"{dialects}: {times} {outcome}")
    if unmatched:
        print("never matched:", *(name for name, times in matches.items() if not times))
    sys.exit(any(outcome.isupper() for _, outcome in outcomes))


if __name__ == "__main__":
    main()
