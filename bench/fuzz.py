"""Put generated programs through the optimizer, and run each before and after.

With --peer, also compare sizes with IREE's passes repeated to a fixed point ("util" programs), or with
--canonicalize --cse ("arith" programs), wherever the peer's result is right.
"""

import random
import subprocess
import sys
import traceback
from collections import Counter
from pathlib import Path

import click
from iree.compiler.tools.binaries import find_tool

import eggfold
from eggfold.ir.errors import InputError
from eggfold.ir.io.reading import parse_program
from eggfold.ir.model import walk
from eggfold.ir.tables import built_in
from eggfold.verify.check.equivalence import find_difference
from eggfold.verify.generate.programs import generate

SEQUENCES = 12
PER_FUNCTION = "canonicalize,cse,iree-util-simplify-global-accesses,iree-util-apply-patterns"
ROUND = (
    f"util.func({PER_FUNCTION}),util.initializer({PER_FUNCTION}),"
    "iree-util-fold-globals,iree-util-fuse-globals,iree-util-ipo,symbol-dce"
)
PEERS = {"util": ",".join([ROUND] * 8), "arith": "canonicalize,cse"}


def read(text):
    return parse_program(text, "program", allow_unregistered=False, foreign=False, tables=built_in())


def against_peer(text, ours, dialects, seed):
    command = [find_tool("iree-opt"), f"--pass-pipeline=builtin.module({PEERS[dialects]})", "--mlir-disable-threading"]
    try:
        theirs = read(subprocess.run(command, input=text, capture_output=True, text=True, timeout=3, check=True).stdout)
    except (subprocess.SubprocessError, InputError):
        return "peer failed"
    if find_difference(read(text), theirs, random.Random(seed), 8 * SEQUENCES):
        return "peer wrong"
    gap = len(walk(read(ours).root)) - len(walk(theirs.root))
    return "smaller" if gap < 0 else "larger" if gap else "equal"


def trial(dialects, seed, peer, final):
    """The outcome, and what to keep if it is a bad one."""
    text = generate(random.Random(seed), dialects)
    try:
        result = eggfold.optimize(text).text
        if difference := find_difference(read(text), read(result), random.Random(seed), SEQUENCES):
            return "DIFFERENT", text, difference
        if final and eggfold.optimize(result).text != result:
            return "NOT FINAL", text, ""
    except Exception:
        return "CRASH", text, traceback.format_exc()
    return against_peer(text, result, dialects, seed) if peer and dialects in PEERS else "same", text, ""


@click.command(help=__doc__)
@click.argument("count", type=int)
@click.option("--first", default=0, help="The first seed.")
@click.option("--dialects", "kinds", multiple=True, default=["util", "func", "llvm", "arith"], help="Repeatable.")
@click.option("--peer", is_flag=True)
@click.option("--final", is_flag=True, help="Also feed each result back in.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the programs that went badly.")
def main(count, first, kinds, peer, final, keep):
    outcomes = Counter()
    for seed in range(first, first + count):
        dialects = kinds[seed % len(kinds)]
        outcome, text, detail = trial(dialects, seed, peer, final)
        outcomes[dialects, outcome] += 1
        if outcome.isupper() or outcome == "larger":
            print(f"{outcome}: {dialects}, seed {seed}", *detail.strip().splitlines()[-1:], flush=True)
            if keep:
                keep.mkdir(exist_ok=True)
                comment = "".join(f"// {line}\n" for line in detail.splitlines())
                (keep / f"{dialects}-{seed}.mlir").write_text(comment + text)
    for (dialects, outcome), times in sorted(outcomes.items()):
        print(f"{dialects}: {times} {outcome}")
    sys.exit(any(outcome.isupper() for _, outcome in outcomes))


if __name__ == "__main__":
    main()
