"""The built-in rules saturate, and no rule file takes a run past its limits."""

import random
import subprocess
import sys

import pytest

import eggfold
from eggfold.testing import assert_equivalent

OPS = ("addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxui")
SUM = "(arith.addi t {0}1 {0}2)"
FOUR_SUMS = " ".join(f"(= {name} {SUM.format(name)})" for name in "abcd")
EXPLOSIVE = {
    "nodes": f"(rule ({FOUR_SUMS}) ((arith.muli t (arith.muli t a b) (arith.muli t c d))))",
    "rows": f"(relation Seen (Value Value Value Value)) (rule ({FOUR_SUMS}) ((Seen a b c d)))",
    "time": f"(rule ({FOUR_SUMS} (= e {SUM.format('e')}) (!= a b) (!= c d) (!= a e)) ((union a a)))",
}


def function(lines, results, type_="i32", name="f"):
    types = ", ".join([type_] * len(results))
    body = "".join(f"  {line} : {type_}\n" for line in lines)
    return f"func.func @{name}(%v0: {type_}, %y: {type_}) -> ({types}) {{\n{body}  return {', '.join(results)} : {types}\n}}\n"


def mostly_constants(rng, type_, name):
    lines, bits = [], int(type_[1:])
    for number in range(1, 40):
        operands = ", ".join(f"%v{rng.randrange(max(number - 6, 0), number)}" for _ in range(2))
        constant = rng.choice([rng.randrange(8), rng.getrandbits(bits - 1)])
        op = f"constant {constant}" if rng.random() < 0.4 else f"{rng.choice(OPS)} {operands}"
        lines.append(f"%v{number} = arith.{op}")
    return function(lines, ["%v39", "%v20"], type_, name)


@pytest.mark.parametrize("type_", ["i8", "i32", "i64", "i128"])
def test_functions_of_constants_saturate_in_few_nodes(type_):
    rng = random.Random(type_)
    text = "".join(mostly_constants(rng, type_, f"f{number}") for number in range(12))
    result = eggfold.optimize(text, max_seconds=30)
    assert (result.report.stop_reason, result.report.warnings) == ("saturated", [])
    assert result.report.nodes < 3 * result.report.before.ops
    assert_equivalent(text, result.text)


@pytest.mark.parametrize("ops", [("addi", "subi"), ("muli",), ("xori",), ("addi",) * 150 + ("muli",)])
def test_a_long_chain_is_joined_in_one_pass(ops):
    rng, lines = random.Random(0), []
    for number in range(600):
        operands = [f"%v{number}", f"%k{number}"]
        rng.shuffle(operands)
        lines.append(f"%k{number} = arith.constant {2 * rng.randrange(4) + 3}")
        lines.append(f"%v{number + 1} = arith.{ops[number % len(ops)]} {', '.join(operands)}")
    text = function(lines, ["%v600", "%v333", "%v334"])
    result = eggfold.optimize(text)
    assert result.report.nodes < 1000 * (1 + len(ops) // 50)
    assert result.report.after.ops < 24
    assert_equivalent(text, result.text)


def test_a_disabled_chain_rule_is_not_followed():
    lines = ["%k = arith.constant 3", *(f"%v{number + 1} = arith.addi %v{number}, %k" for number in range(200))]
    assert eggfold.optimize(function(lines, ["%v200"]), disable=["add-add-constants"]).text.count("addi") == 200


def sums(count):
    """With a gain for the built-in rules that takes several iterations."""
    lines = [f"%v{number + 1} = arith.addi %v{number}, %y" for number in range(count)]
    lines += ["%a = arith.xori %y, %y", "%b = arith.muli %a, %v0", f"%c = arith.ori %v{count}, %b"]
    return function(lines, ["%c"])


@pytest.mark.parametrize("kind", EXPLOSIVE)
def test_an_explosive_rule_is_left_out_and_the_others_finish(kind):
    result = eggfold.optimize(sums(300), rules=[EXPLOSIVE[kind]], max_seconds=8, max_nodes=10_000)
    assert result.report.stop_reason in ("node limit", "time limit")
    assert any("backed off" in warning for warning in result.report.warnings)
    assert result.report.nodes < 1000
    assert "ori" not in result.text


def test_a_step_that_would_pass_the_node_limit_is_not_taken():
    pairs = f"(rule ((= a {SUM.format('a')}) (= b {SUM.format('b')})) ((arith.muli t a b)))"
    report = eggfold.optimize(sums(40), rules=[pairs], max_nodes=1000).report
    assert (report.stop_reason, len(report.backed_off)) == ("node limit", 1)
    assert report.nodes < 1000
    assert eggfold.optimize(sums(20), rules=[pairs], max_nodes=1000).report.stop_reason == "saturated"


def test_the_command_ends_well_under_a_memory_cap(tmp_path):
    (tmp_path / "in.mlir").write_text(sums(300))
    (tmp_path / "mine.egg").write_text(EXPLOSIVE["nodes"])
    command = ["sh", "-c", 'ulimit -d 1000000; exec "$@"', "-", sys.executable, "-m", "eggfold"]
    done = subprocess.run(
        [*command, "opt", "in.mlir", "--rules", "mine.egg"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.count("arith.addi")) == (0, 300)
    assert "stopped at the node limit" in done.stderr
