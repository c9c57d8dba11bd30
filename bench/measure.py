"""Whole processes, timed, and tables of the results."""

import subprocess
import sys
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from iree.compiler.tools.binaries import find_tool

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
EGGFOLD = [sys.executable, "-m", "eggfold", "opt"]
IREE_OPT = find_tool("iree-opt")
sys.dont_write_bytecode = True
sys.path += [str(SHARED), str(SHARED / "corpus"), str(SHARED / "c")]


class Usage(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def usage(*command):
    """Memory is the peak resident size."""
    launcher = [sys.executable, "-S", Path(__file__).with_name("launch.py")]
    done = subprocess.run([*launcher, *command], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed on {command[1:]}")
    return Usage(*map(float, done.stdout.split()))


def in_turns(*commands, runs=3):
    """The median run of each. They take turns, so that a slow spell of the machine falls on all."""
    rounds = [[usage(*command) for command in commands] for _ in range(runs)]
    return [median_low(each) for each in zip(*rounds, strict=True)]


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
