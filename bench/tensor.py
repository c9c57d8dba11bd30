"""Tensor programs timed on one core, beside their inputs: python bench/tensor.py [SECTION]... [-k NAME]...

`xla` and `iree` run the programs of ../shared/tensor, `linalg` ten of them lowered to that dialect, and `more` those of
tensor_programs.py and unseen_programs.py. `scale` times eggfold itself, and `order` holds the estimate to measured
times. All need JAX. `xla` has a column for Enzyme-JAX if `--enzyme` names a Python that has `enzyme-ad`.
"""

import itertools
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import click
from measure import EGGFOLD, SHARED, heading, row, usage

import eggfold
from eggfold.verify.measure.backends import CannotRun, compile_for, describe
from eggfold.verify.measure.programs import measure

FOLDER = SHARED / "tensor"
TOLERANCE = 1e-4
SECONDS = 1.5  # of timing, for each program
IN_LINALG = (
    *("chain", "gcn", "sum_product", "linear_attention", "lora_merged"),
    *("lora_grad", "reshaped_chain", "ridge", "last_logits", "one_hot"),
)
ENZYME = """
import sys
from enzyme_ad.jax import enzyme_call, primitives
print(enzyme_call.run_pass_pipeline([], sys.stdin.read(), primitives.full_optimization_pass_pipeline())[1])
"""


def by_enzyme(python, text):
    """Without the attributes of its own dialect, which XLA does not read. None if XLA still refuses it."""
    result = subprocess.run([python, "-c", ENZYME], input=text, capture_output=True, text=True).stdout
    result = re.sub(r"(, )?enzymexla\.\w+( = (\[[^]]*]|\w+))?", "", result).replace("{, ", "{")
    result = result.replace("private @main(", "public @main(")
    with suppress(CannotRun):
        return compile_for("xla", result, "main") and result


@cache
def optimized(text):
    return eggfold.optimize(text, cost="tensor", fast_math=True).text


def speedups(texts, backend):
    """Of each text but the first. None stands for one that is missing."""
    first, *others = measure([text or texts[0] for text in texts], backend, SECONDS)
    ratios = [first.seconds / each.seconds if each.error < TOLERANCE else math.nan for each in others]
    return first.seconds, [ratio if text else None for ratio, text in zip(ratios, texts[1:], strict=True)]


def show(ratio):
    return "" if ratio is None else "wrong" if math.isnan(ratio) else f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"


def table(programs, backend, *columns):
    """`programs` gives each name with its input and a text for each column."""
    print(describe(backend))
    heading("program", "input, ms", *columns)
    found = []
    for name, texts in programs:
        try:
            seconds, ratios = speedups(texts, backend)
        except CannotRun as error:
            row(name, str(error)[:60], *[""] * len(columns))
            continue
        found.append(ratios)
        row(name, f"{1e3 * seconds:.2f}", *map(show, ratios))
    return found


def shared(names):
    return [path for path in sorted(FOLDER.glob("programs/*.mlir")) if not names or path.stem in names]


def xla(names, enzyme):
    def texts(path):
        text, reference = path.read_text(), FOLDER / "reference" / path.name
        peer = enzyme and by_enzyme(enzyme, text)
        return [text, optimized(text), reference.exists() and reference.read_text(), peer]

    found = table(((path.stem, texts(path)) for path in shared(names)), "xla", "eggfold", "reference", "Enzyme-JAX")
    if known := [ratios for ratios in found if ratios[1]]:
        columns = ([each for each in column if each and not math.isnan(each)] for column in zip(*known, strict=True))
        means = (statistics.geometric_mean(column) if column else None for column in columns)
        row("geometric mean, with a reference", "", *map(show, means))
        print(
            f"\nwithin a fifth of the reference: {sum(ours >= 0.8 * best for ours, best, _ in known)} of {len(known)}"
        )


def iree(names, _):
    table(((path.stem, [text := path.read_text(), optimized(text)]) for path in shared(names)), "iree", "eggfold")


def linalg(names, _):
    """Each program as IREE lowers it to linalg, beside the same as StableHLO. A gain is against that form's input."""
    from iree.compiler.tools import compile_str

    def gain(text):
        first, second = measure([text, optimized(text)], "iree", SECONDS, time.process_time)
        return first.seconds / second.seconds if second.error < TOLERANCE else math.nan

    print(describe("iree"))
    heading("program", "as StableHLO", "as linalg", "share")
    found = []
    for path in shared(names or IN_LINALG):
        lowered = compile_str(text := path.read_text(), extra_args=["--compile-to=input"], output_format="mlir-text")
        assert "stablehlo" not in optimized(lowered.decode())
        found.append(gains := (gain(text), gain(lowered.decode())))
        row(path.stem, *map(show, gains), f"{gains[1] / gains[0]:.0%}")
    means = [statistics.geometric_mean(column) for column in zip(*found, strict=True)]
    row("geometric mean", *map(show, means), f"{means[1] / means[0]:.0%}")


def more(names, _):
    import unseen_programs  # noqa: F401
    from tensor_programs import PROGRAMS, text_of

    chosen = (name for name in PROGRAMS if not names or name in names)
    table(((name, [text := text_of(name), optimized(text)]) for name in chosen), "xla", "eggfold")


def scale(*_):
    from tensor_programs import training_step

    heading("program", "eggfold, s", "MB", "XLA's compiler, s")
    sample = (FOLDER / "programs/gpt12_train.mlir").read_text()
    for name, text in (("gpt12_train", sample), ("12 layers", training_step(12)), ("120 layers", training_step(120))):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "in.mlir")).write_text(text)
            own = usage(*EGGFOLD, path, "--cost", "tensor", "--fast-math", "-o", Path(folder, "out.mlir"))
        start = time.process_time()
        peer = text is sample and compile_for("xla", text, "main") and f"{time.process_time() - start:.1f}"
        row(name, f"{own.seconds:.1f}", f"{own.megabytes:.0f}", peer or "")


def order(names, _):
    """Among the rows of `compare --run`, the pairs whose times differ by a fifth."""
    command = [*EGGFOLD[:-1], "compare", "--run", "--fast-math", "--json", "--time-limit", "1"]
    right = total = 0
    for path in shared(names):
        done = subprocess.run([*command, "--cost", "tensor", "--cost", "size", path], capture_output=True, text=True)
        rows = {(each["costs"]["tensor"], each["measured_seconds"]) for each in json.loads(done.stdout)["rows"]}
        pairs = [(a, b) for a, b in itertools.permutations(rows, 2) if a[1] and b[1] and a[1] * 1.2 <= b[1]]
        right, total = right + sum(a[0] < b[0] for a, b in pairs), total + len(pairs)
    print(f"the estimate orders {right} of {total} pairs rightly")


SECTIONS = {section.__name__: section for section in (xla, iree, linalg, more, scale, order)}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("-k", "names", multiple=True, help="Only this program.")
@click.option("--enzyme", metavar="PYTHON")
def main(sections, names, enzyme):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before XLA counts the cores
    sys.stdout.reconfigure(line_buffering=True)
    for section in sections or ["xla"]:
        SECTIONS[section](names, enzyme)


if __name__ == "__main__":
    main()
