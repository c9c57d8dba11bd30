import re
import runpy
import sys
from pathlib import Path

import pytest
from case_files import read
from support import SHARED

import eggfold
from eggfold.verify.check import runtime
from eggfold.verify.check.equivalence import check

pytest.importorskip("iree.runtime")

ROOT = Path(__file__).parents[2]
CORPUS = SHARED / "corpus"
# The interpreter does not know `flow`, so this goes to the runtime.
ACCUMULATOR = """
util.global private mutable @total = dense<0.0> : tensor<4xf32>
util.func public @add(%x: tensor<4xf32>) -> tensor<4xf32> {
  %old = util.global.load @total : tensor<4xf32>
  %new = arith.addf %old, %x : tensor<4xf32>
  util.global.store %new, @total : tensor<4xf32>
  %copy = flow.tensor.clone %new : tensor<4xf32>
  util.return %copy : tensor<4xf32>
}
"""


def test_state_in_tensors_is_carried_between_calls():
    verdict = check(read(ACCUMULATOR), read(ACCUMULATOR.replace("store %new", "store %old")))
    assert verdict.outcome == "different"
    assert verdict.message.count("add(float32[4])") == 2


def test_a_function_that_no_call_reaches_is_not_the_same():
    text = ACCUMULATOR + "util.func public @odd(%x: tensor<2xui32>) { util.return }"
    verdict = check(read(text), read(text))
    assert verdict.message.startswith("cannot tell: @odd takes")


def test_a_module_that_iree_cannot_run_is_no_witness():
    broken = "util.func private @missing()" + ACCUMULATOR.replace("  %old =", "util.call @missing() : () -> ()\n%old =")
    assert check(read(ACCUMULATOR), read(broken)).outcome == "unknown"
    assert check(read(broken), read(ACCUMULATOR)).outcome == "unknown"


def through_flow(taken, body, given):
    """The body computes %r from %x."""
    header = f"util.func public @f(%y: {taken}) -> {given} {{"
    rank = taken.count("?")
    sizes = [f"%c{at} = arith.constant {at} : index\n%d{at} = tensor.dim %y, %c{at} : {taken}" for at in range(rank)]
    clone = f"%x = flow.tensor.clone %y : {taken}" + (f"{{{', '.join(f'%d{at}' for at in range(rank))}}}" * bool(rank))
    return "\n".join([header, *sizes, clone, body, f"util.return %r : {given}", "}"])


INTS, FLOATS = "tensor<16xi32>", "tensor<2xf32>"
DIVIDED = f"%c = arith.constant dense<70000> : {INTS}\n%r = arith.divsi %x, %c : {INTS}"
MASKED = f"%m = arith.constant dense<[1.0, 0.0]> : {FLOATS}\n%n = arith.constant dense<[0.0, -1.0e9]> : {FLOATS}\n%p = arith.mulf %x, %m : {FLOATS}\n%r = arith.addf %p, %n : {FLOATS}"


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (through_flow(INTS, DIVIDED, INTS), "70000", "70001000", "different"),
        (through_flow("tensor<?x?xf32>", "%r = tensor.dim %x, %c0 : tensor<?x?xf32>", "index"), "%x, %c0", "%x, %c1", "different"),
        (through_flow(FLOATS, MASKED, FLOATS), "[1.0,", "[1.01,", "different"),
        (through_flow(FLOATS, MASKED, FLOATS), "%p, %n", "%p, %n fastmath<reassoc>", "unknown"),
    ],
    ids=["large integers", "dynamic sizes", "beside a mask", "a gained flag"],
)  # fmt: skip
def test_the_runtime_is_not_blind(text, old, new, expected):
    verdict = runtime.check(read(text), read(text.replace(old, new)), examples=150, seed=0, fast_math=True)
    assert verdict.outcome == expected, verdict.message


def test_missing_runtime_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "iree.runtime", None)
    verdict = check(read(ACCUMULATOR), read(ACCUMULATOR))
    assert verdict.outcome == "unknown"
    assert "pip install iree-base-runtime" in verdict.message


def test_a_child_that_hangs_is_stopped():
    with pytest.raises(runtime.Failure, match="more than 1 s"):
        runtime.child([sys.executable, "-c", "import time; time.sleep(60)"], b"", 1)


@pytest.mark.parametrize("seed", range(4))
def test_interpreter_agrees_with_iree(seed):
    compare = runpy.run_path(str(ROOT / "bench" / "interpreter_vs_iree.py"))["compare"]
    assert compare(seed) == ("agree", "")


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus of models")
def test_training_step_that_loses_a_store():
    source = (CORPUS / "mlp_adam.stream.mlir").read_text()
    before, text = read(source), eggfold.optimize(source).text
    assert check(before, read(text), examples=25).outcome == "same"
    *_, store = re.finditer(r"util\.global\.store .*@state\.params\S* : !stream\.resource.*", text)
    assert check(before, read(text[: store.start()] + text[store.end() :]), examples=25).outcome == "different"
