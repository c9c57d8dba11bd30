"""What many tests share."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eggfold.ir.io.reading import parse_program
from eggfold.ir.model import walk
from eggfold.ir.tables import load_tables
from eggfold.verify.check.equivalence import quick_check

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
LONG = bool(os.environ.get("EGGFOLD_LONG"))
SCALE = 20 if LONG else 1
COMMAND = [sys.executable, "-m", "eggfold"]

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")


def needs(*tools):
    return pytest.mark.skipif(not all(map(shutil.which, tools)), reason=f"needs {', '.join(tools)}")


def eggfold_command(*arguments, stdin=None, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=300, **options)


def pipe(text, *commands):
    for command in commands:
        done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", timeout=300)
        assert done.returncode == 0, done.stderr
        text = done.stdout
    return text


def read(text, *, tables=(), allow_unregistered=False, foreign=False):
    return parse_program(
        text, "test.mlir", allow_unregistered=allow_unregistered, foreign=foreign, tables=load_tables(tables)
    )


def ops_named(text, name):
    return [op for op in walk(read(text, allow_unregistered=True).root) if op.name == name]


def sizes(counts):
    """A report's counts, as the headers of cases name them."""
    return {**dict(counts), "signature": counts.arguments + counts.results, "block_args": counts.block_arguments}


def assert_same(text, result, seed, sequences=12):
    """A doubt fails too, unless the input itself is to blame for it."""
    verdict = quick_check(read(text), read(result), random.Random(seed), sequences)
    is_excused = verdict.outcome == "unknown" and (verdict.vacuous or "several right results" in verdict.message)
    assert verdict.outcome == "same" or is_excused, f"seed {seed}: {verdict.message}\n{text}"
