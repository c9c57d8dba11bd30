"""Check MLIR 22's own passes on the generated programs that they change, and count the verdicts."""

import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import click

from eggfold.ir.errors import InputError
from eggfold.ir.io.reading import parse_program
from eggfold.ir.model import Program
from eggfold.ir.tables import load_tables
from eggfold.verify.check.equivalence import quick_check
from eggfold.verify.check.faults import Command
from eggfold.verify.check.reduction import reduce
from eggfold.verify.generate.programs import Dialects, generate
from eggfold.verify.interpret.values import Unsupported

PASSES: dict[Dialects, list[str]] = {
    "affine": [
        "affine-loop-tile{tile-size=2}",
        "affine-loop-unroll{unroll-factor=2}",
        "affine-loop-coalescing",
        "affine-loop-fusion",
        "affine-loop-invariant-code-motion",
        "affine-loop-normalize",
        "affine-scalrep",
        "affine-parallelize",
        "affine-super-vectorize{virtual-vector-size=4}",
        "lower-affine",
        "scf-for-loop-peeling",
        "scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,2}",
        "scf-forall-to-parallel",
    ],
    "linalg": [
        "canonicalize",
        "linalg-generalize-named-ops",
        "linalg-fuse-elementwise-ops",
        "linalg-fold-unit-extent-dims",
        "convert-linalg-to-loops",
        "one-shot-bufferize{allow-unknown-ops}",
        "fold-tensor-subset-ops",
        "fold-memref-alias-ops",
        "expand-strided-metadata",
        "convert-vector-to-scf{full-unroll}",
        "lower-vector-multi-reduction",
    ],
}
SEQUENCES = 20
MOST_SEEDS = 400  # in which to look for programs that a pass changes
BATCH = 20
SEPARATOR = b"// -----\n"
TIME_LIMIT = 30
TOOL = ("mlir-opt-22", "--mlir-print-op-generic")  # versions of MLIR differ in their custom syntax


def read(source: bytes, name: str) -> Program:
    return parse_program(source, name, allow_unregistered=False, foreign=False, tables=load_tables(()))


def option(name: str) -> str:
    return f"--pass-pipeline=builtin.module({name if name.startswith('one-shot') else f'func.func({name})'})"


def run_tool(source: bytes, *options: str) -> bytes | None:
    try:
        return subprocess.run(
            [*TOOL, *options], input=source, capture_output=True, timeout=TIME_LIMIT, check=True
        ).stdout
    except subprocess.SubprocessError:
        return None


def run_on_each(sources: list[bytes], *options: str) -> Iterator[bytes | None]:
    """In one process, unless the tool fails on one of them."""
    if together := run_tool(SEPARATOR.join(sources), "--split-input-file", *options):
        return iter(together.split(SEPARATOR))
    return (run_tool(source, *options) for source in sources)


@cache
def batch(dialects: Dialects, first: int) -> list[bytes]:
    texts = [generate(random.Random(seed), dialects).encode() for seed in range(first, first + BATCH)]
    return [source or b"" for source in run_on_each(texts)]


def runs(dialects: Dialects, name: str) -> Iterator[tuple[int, bytes, bytes | None]]:
    for first in range(0, MOST_SEEDS, BATCH):
        sources = batch(dialects, first)
        for seed, (before, after) in enumerate(zip(sources, run_on_each(sources, option(name)), strict=True), first):
            if after is None or kinds_of_ops(after) != kinds_of_ops(before):
                yield seed, before, after


def kinds_of_ops(source: bytes) -> list[bytes]:
    return [line.split(b'"')[1] for line in source.splitlines() if b'"' in line and b"arith.constant" not in line]


def judged(before: bytes, after: bytes | None) -> tuple[str, str]:
    if after is None:
        return "the pass fails", ""
    try:
        verdict = quick_check(read(before, "before"), read(after, "after"), random.Random(0), SEQUENCES)
    except (InputError, Unsupported) as error:
        return "unknown", str(error)
    return verdict.outcome, verdict.message


@click.command(help=__doc__)
@click.option("--programs", default=8, show_default=True, help="For each pass.")
@click.option("--only", default="", help="A regular expression: run the passes whose names hold it.")
@click.option("--reduce-into", type=click.Path(file_okay=False, path_type=Path), help="Reduce each difference.")
def main(programs: int, only: str, reduce_into: Path | None) -> None:
    total: Counter[str] = Counter()
    differences: list[tuple[str, int, bytes]] = []
    for dialects, name in (
        (dialects, name) for dialects, names in PASSES.items() for name in names if re.search(only, name)
    ):
        counts: Counter[str] = Counter()
        for seed, before, after in islice(runs(dialects, name), programs):
            outcome, message = judged(before, after)
            counts[outcome] += 1
            if outcome == "unknown":
                click.echo(f"  seed {seed}: {message.splitlines()[0][:200]}")
            if outcome == "different":
                click.echo(f"  seed {seed}: different")
                differences.append((name, seed, before))
        click.echo(f"{name}: {dict(counts)}")
        total += counts
    click.echo(f"all: {dict(total)}")
    if reduce_into:
        reduce_into.mkdir(parents=True, exist_ok=True)
        for name, seed, source in differences:
            smaller = reduce(source, f"seed {seed}", Command([*TOOL, option(name)], read, TIME_LIMIT)).source
            (reduce_into / f"{name.partition('{')[0]}-{seed}.mlir").write_bytes(smaller)
            click.echo(f"{name}, seed {seed}: {len(smaller.splitlines())} lines")


if __name__ == "__main__":
    main()
