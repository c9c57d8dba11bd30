"""Whole processes, timed, and tables of the results."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from iree.compiler.tools.binaries import find_tool

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
EGGFOLD = [sys.executable, "-m", "eggfold", "opt"]
IREE_OPT = find_tool("iree-opt")
sys.dont_write_bytecode = True
sys.path += [str(SHARED), str(SHARED / "corpus")]


class Usage(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def usage(*command, runs=1):
    """The best of several runs. Memory is the peak resident size."""
    best = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        _, status, resources = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command[0]} failed on {command[1:]}")
        best.append(Usage(time.perf_counter() - start, resources.ru_maxrss / 1024))
    return min(best)


def iree_cleanup(stage, rounds):
    """The command for IREE's own passes, to their fixed point."""
    from peer import ROUND

    return [IREE_OPT, f"--pass-pipeline=builtin.module({','.join([ROUND[stage]] * rounds)})", "--verify-each=false"]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
