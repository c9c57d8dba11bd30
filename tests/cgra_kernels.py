"""What the tests of Neura kernels share."""

import os
import re
from pathlib import Path

import eggfold
from eggfold.ir.io.reading import parse_program
from eggfold.ir.tables import built_in
from eggfold.verify.check.equivalence import check

ROOT = Path(__file__).parent.parent
SCALE = 20 if os.environ.get("EGGFOLD_LONG") else 1
AGGRESSIVE = ["cgra-aggressive"]
CLAMP = (ROOT / "examples/cgra/clamp.mlir").read_text()
CLAMP_CFG = (ROOT / "examples/cgra/clamp.cfg.mlir").read_text()
SHORT_TYPES = {"I": "i64", "B": "i1", "P": "!llvm.ptr"}


def parse(text):
    return parse_program(text, "kernel.mlir", allow_unregistered=False, foreign=False, tables=built_in())


def compare(before, after, examples=20):
    return check(parse(before), parse(after), examples=examples)


def optimize(text, rules=(), examples=20, **settings):
    """The result, which has been checked against `text`."""
    result = eggfold.optimize(text, cost="cgra", rules=rules, **settings)
    verdict = compare(text, result.text, examples)
    assert verdict.outcome == "same", verdict.message
    return result


def size(result):
    return result.report.after.ops - 1  # less the function


def expand(text):
    return re.sub(r"\b[IBP]\b", lambda found: f"!neura.data<{SHORT_TYPES[found[0]]}, i1>", text)


def graph(body, result=""):
    """A kernel of two pointers and a number, in which I, B and P are the types of values."""
    signature = f"(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64){result}"
    return expand(f'func.func @kernel{signature} attributes {{dataflow_mode = "predicate"}} {{{body}neura.yield\n}}')


def edited(text, *changes):
    for old, new in changes:
        assert expand(old) in text
        text = text.replace(expand(old), expand(new))
    return text


def bound(text):
    """The least cycles that Neura's mapper needs for a graph, worked out from the text."""
    ops = re.findall(r'^\s*(?:(%\w+) = )?"neura\.(\w+)"\((.*?)\)', text, re.MULTILINE)
    inputs = {result: operands.split(", ") for result, _, operands in ops if result}

    def depth(value, reserve):
        return 0 if value == reserve else 1 + max([-999, *(depth(each, reserve) for each in inputs.get(value, ()))])

    rings = [depth(*operands.split(", ")) for _, name, operands in ops if name == "ctrl_mov"]
    return max([-(sum(name not in ("reserve", "ctrl_mov", "yield") for _, name, _ in ops) // -16), *rings])
