"""`explain` gives the steps from a value as written to the term chosen, and what stopped a rule."""

import re
from itertools import pairwise

import pytest
from support import ROOT, eggfold_command

from eggfold.ir.errors import InputError
from eggfold.ir.io.names import value_names
from eggfold.options import Settings
from eggfold.report.explanation import explain
from eggfold.report.why.closest import why_not
from eggfold.setup import Setup

TEXT = """func.func @f(%x: i32, %y: i32, %z: f32) -> (i32, i32, i32, i32, f32) {
  %c0 = arith.constant 0 : i32
  %c2 = arith.constant 2 : i32
  %c12 = arith.constant 12 : i32
  %a = arith.addi %x, %c0 : i32
  %b = arith.muli %a, %c2 : i32
  %c = arith.muli %x, %c2 : i32
  %nothing = arith.subi %b, %c : i32
  %quotient = arith.divui %x, %c12 : i32
  %twice = arith.addi %y, %y : i32
  %mixed = arith.xori %quotient, %y : i32
  %sum = arith.addf %z, %z : f32
  return %nothing, %quotient, %twice, %mixed, %sum : i32, i32, i32, i32, f32
}"""
HARDWARE = ROOT / "examples/hardware"


def told(tell, name, text=TEXT, **options):
    setup = Setup.of(Settings(**options))
    program = setup.parse(text, "f.mlir")
    return [
        re.sub(r"  +", "  ", line.strip()) for line in tell(program, value_names(program, text.encode()), name, setup)
    ]


def test_each_step_is_one_rule_at_one_place():
    assert told(explain, "%nothing")[1:] == [
        "(arith.subi (arith.muli (arith.addi %x 0) 2) (arith.muli %x 2))  as written",
        "= (arith.subi (arith.muli %x 2) (arith.muli %x 2))  by the rule add-zero",
        "= 0  by the rule sub-self",
    ]


def test_steps_go_through_definitions_and_rules_that_work_one_way():
    options = {"dialects": (HARDWARE / "logic.toml",), "rules": (HARDWARE / "rules.egg",)}
    lines = told(explain, "%sum", (HARDWARE / "alu.mlir").read_text(), **options)
    steps = [line.split("  ") for line in lines if line.startswith("= ")]
    assert steps[-1][0] == "= (logic.add %accumulator (logic.mux %wide (logic.slice %instruction 8) %second))"
    assert {"by the rule share-adder", "by the definition of logic.not", "by the rule adjacent-slices"} <= {
        why for _, why in steps
    }
    assert all(first[0] != second[0] for first, second in pairwise(steps))


def test_the_other_members_have_their_prices():
    rule = '(rewrite (arith.addi t x x) (arith.muli t x (Int t 7)) :name "dear")'
    assert told(explain, "%twice", rules=(rule,))[-2:] == ["1  (arith.addi %y %y)  (chosen)", "2  (arith.muli %y 7)"]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("(arith.divui t x (Int t n)) x :when ((> n 0) (= (& n (- n 1)) 0))", "(= (& n (- n 1)) 0) fails, with n = 12, (& n (- n 1)) = 8"),
        ("(arith.divui t x (Int t 8)) x", "its number of Int is 12, where the pattern has 8"),
        ('(arith.divui "i64" x y) x', 'its type of arith.divui is "i32", where the pattern has "i64"'),
        ("(arith.divui t x x) x", "operand 2 of arith.divui is 12, where the pattern has x"),
        ("(arith.divui t (arith.shli t a b) y) a", "operand 1 of arith.divui is %x, where the pattern has (arith.shli t a b)"),
        ("(arith.xori t (arith.divui t a (Int t n)) b) b :when ((< (width t) n))", "with t = \"i32\", n = 12, (width t) = 32"),
        ("(arith.remsi t x y) x", "the program has no arith.remsi"),
        ("(arith.addi t x x) (arith.muli t x (Int t 7))", "it gives (arith.muli %y 7), at 2\nbut (arith.addi %y %y), at 1, is cheaper"),
        ("(arith.addf t x x) x :fast-math", "does not run: it needs --fast-math"),
        ("(arith.addf t x x) x :regroups", "runs on floats under --fast-math"),
        ("(arith.divui t x (Int t 12)) x", "= %x  by the rule mine"),
    ],
)  # fmt: skip
def test_what_stopped_a_rule(rule, cause):
    assert cause in "\n".join(told(why_not, "mine", rules=(f'(rewrite {rule} :name "mine")',)))


def test_a_built_in_rule_is_explained_too():
    assert "matched at 1 place" in told(why_not, "add-zero")[0]
    assert "--disable leaves it out" in told(why_not, "add-zero", disable=("add-zero",))[0]
    assert "needs --cost tensor" in told(why_not, "regroup")[0]
    with pytest.raises(InputError, match="did you mean 'add-zero'"):
        told(why_not, "add-zer")


def test_the_report_has_the_steps(tmp_path):
    done = eggfold_command("opt", "-", "--report", tmp_path / "page.html", stdin=TEXT)
    assert done.returncode == 0 and re.search(r"= 0 +by the rule sub-self", (tmp_path / "page.html").read_text())
