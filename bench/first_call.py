"""The wait at a first call: python bench/first_call.py [SECTION]... [-k NAME]... [--folder FOLDER]

`libraries` and `training` time eggfold with fast math, from text to text in this process, beside XLA's compile of the
same text. `faults` runs the cases of ../shared/faults/wait, and `depth` its transformer at three depths.
All times are by the CPU clock.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import click
from measure import SHARED, heading, row

import eggfold
from eggfold.verify.measure.backends import compile_for

WAIT = SHARED / "faults/wait"


def seconds_for(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def optimize(text):
    return eggfold.optimize(text, cost="tensor", fast_math=True).text


def beside_xla(paths, turns):
    """The first turn also compiles the rules that the program is the first to need, so it has a column of its own."""
    heading("program", "eggfold, s", "XLA, s", "ratio", "in the first turn")
    ratios = []
    for path in paths:
        text = path.read_text()
        times = [(seconds_for(optimize, text), seconds_for(compile_for, "xla", text, "main")) for _ in range(turns)]
        own, peer = map(median, zip(*times, strict=True))
        ratios.append((own / peer, times[0][0] / peer))
        row(f"`{path.stem}`", *(f"{each:.2f}" for each in (own, peer, *ratios[-1])))
    for summary in (median, max) if len(ratios) > 1 else ():
        row(summary.__name__, "", "", *(f"{summary(column):.2f}" for column in zip(*ratios, strict=True)))


def training(_, turns):
    beside_xla([SHARED / "tensor/programs/gpt12_train.mlir"], turns)


def outcome(case, *arguments):
    environment = os.environ | {"PYTHONPATH": str(WAIT.parent)}
    done = subprocess.run([sys.executable, case, *arguments], env=environment, stdout=subprocess.PIPE, text=True)
    return done.stdout.strip() or f"exit status {done.returncode}"


def faults(*_):
    heading("case", "outcome")
    for case in sorted(WAIT.glob("*.py")):
        row(f"`{case.stem}`", outcome(case))


def depth(*_):
    heading("layers", "jax.jit, s", "eggfold, s", "times that of 48")
    times = {}
    for layers in (48, 240, 480):
        printed = outcome(WAIT / "deep_transformer.py", str(layers), "fast")
        peer, times[layers] = map(float, re.search(r"([\d.]+) -> ([\d.]+)", printed).groups())
        row(layers, peer, times[layers], f"{times[layers] / times[48]:.1f}")


SECTIONS = {"libraries": beside_xla, "training": training, "faults": faults, "depth": depth}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("-k", "names", multiple=True, help="Only this program of the libraries.")
@click.option("--folder", default=SHARED / "libraries", type=click.Path(exists=True, path_type=Path))
@click.option("--turns", default=3, type=click.IntRange(1))
def main(sections, names, folder, turns):
    paths = [path for path in sorted(folder.glob("programs/*.mlir")) if not names or path.stem in names]
    optimize((SHARED / "tensor/programs/gcn.mlir").read_text())  # imports are not counted
    for name in sections or SECTIONS:
        SECTIONS[name](paths, turns)


if __name__ == "__main__":
    main()
