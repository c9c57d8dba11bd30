"""A user's rule is proved from left to right. Its left side must not come to stand for its right side."""

import pytest

import eggfold
from eggfold.testing import assert_equivalent

MASK = '(arith.andi "i32" y (Int "i32" 31))'
MASKED = "%k = arith.constant 31 : i32\n%a = arith.andi %y, %k : i32\n%right = arith.shli %x, %a : i32"
# A rule, the ops of its left side, and those of its right side.
REFINEMENTS = {
    "masked amount": (
        f'(rewrite (arith.shli "i32" x y) (arith.shli "i32" x {MASK}))',
        "%left = arith.shli %x, %y : i32",
        MASKED,
    ),
    "shift on both sides, by another amount": (
        f'(rewrite (arith.shli "i32" x y) (arith.muli "i32" x (arith.shli "i32" (Int "i32" 1) {MASK})))',
        "%left = arith.shli %x, %y : i32",
        "%k = arith.constant 31 : i32\n%one = arith.constant 1 : i32\n%a = arith.andi %y, %k : i32\n"
        "%p = arith.shli %one, %a : i32\n%right = arith.muli %x, %p : i32",
    ),
    "constant amount": (
        '(rewrite (arith.shli "i32" x (Int "i32" n)) (arith.shli "i32" x (Int "i32" (& n 31))))',
        "%far = arith.constant 33 : i32\n%left = arith.shli %x, %far : i32",
        "%near = arith.constant 1 : i32\n%right = arith.shli %x, %near : i32",
    ),
    "guarded divisor": (
        '(rewrite (arith.divui "i32" x y) (arith.divui "i32" x (arith.maxui "i32" y (Int "i32" 1))))',
        "%left = arith.divui %x, %y : i32",
        "%one = arith.constant 1 : i32\n%a = arith.maxui %y, %one : i32\n%right = arith.divui %x, %a : i32",
    ),
}
USES = {
    "returned": "return %left, %right : i32, i32",
    "added": "%l = arith.addi %left, %z : i32\n%r = arith.addi %right, %z : i32\nreturn %l, %r : i32, i32",
    "left unused": "%l = arith.addi %left, %z : i32\n%r = arith.addi %right, %z : i32\nreturn %z, %r : i32, i32",
    "passed together": "%r = call @both(%left, %right) : (i32, i32) -> i32\n%l = arith.addi %left, %z : i32\n"
    "return %l, %r : i32, i32",
    "called": "%l = call @g(%left, %z) : (i32, i32) -> i32\n%r = call @g(%right, %z) : (i32, i32) -> i32\n"
    "return %l, %r : i32, i32",
}
CALLEE = """func.func @g(%a: i32, %b: i32) -> i32 { %r = arith.muli %a, %b : i32 return %r : i32 }
func.func private @both(%a: i32, %b: i32) -> i32 { %r = arith.muli %b, %b : i32 return %r : i32 }"""


def function(*lines):
    return "\n".join([CALLEE, "func.func @f(%x: i32, %y: i32, %z: i32) -> (i32, i32) {", *lines, "}"])


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", REFINEMENTS)
def test_a_refinement_adds_no_poison(name, use):
    rule, left, right = REFINEMENTS[name]
    text = function(left, right, USES[use])
    assert_equivalent(text, eggfold.optimize(text, rules=[rule]).text, examples=30)


def test_a_refinement_that_costs_more_than_it_saves_adds_no_poison():
    rule, left, right = REFINEMENTS["masked amount"]
    chain = [f"%s{n + 1} = arith.shli %z, %s{n} : i32" for n in range(6)]
    uses = "%l = arith.addi %left, %z : i32\n%r = arith.addi %right, %z : i32\n%s0 = arith.xori %l, %x : i32"
    text = function(left, right, uses, *chain, "return %s6, %r : i32, i32")
    assert_equivalent(text, eggfold.optimize(text, rules=[rule]).text, examples=30)


def test_a_refinement_is_a_choice_of_the_cost_model():
    rule, left, _ = REFINEMENTS["masked amount"]
    text = function(left, "%zero = arith.constant 0 : i32\n%right = arith.addi %z, %zero : i32", USES["returned"])
    result = eggfold.optimize(text, rules=[rule]).text
    assert "arith.andi" not in result and "arith.addi" not in result


TOY = """func.func @f(%x: i32) -> (i32, i32) {
  %a = "toy.cheap"(%x) : (i32) -> i32
  %b = "toy.dear"(%x) : (i32) -> i32
  return %a, %b : i32, i32
}"""


@pytest.mark.parametrize(
    ("command", "listed", "left"),
    [
        ("rewrite", "pure", "toy.dear"),
        ("birewrite", "pure", "toy.cheap"),
        ("rewrite", "speculatable", "toy.cheap"),
    ],
)
def test_a_rule_works_both_ways_if_it_or_a_table_says_so(command, listed, left, tmp_path):
    (table := tmp_path / "toy.toml").write_text(f'{listed} = ["toy.cheap", "toy.dear"]')
    result = eggfold.optimize(TOY, rules=[f"({command} (toy.cheap t x) (toy.dear t x))"], dialects=[table]).text
    assert result.count('"toy.') == result.count(left) == 1


def test_a_shift_by_a_small_constant_stays_a_choice():
    rule = '(rewrite (arith.shli "i32" x (Int "i32" n)) (arith.muli "i32" x (Int "i32" (<< 1 n))))'
    body = "%k = arith.constant 3 : i32\n%c = arith.constant 8 : i32\n%left = arith.shli %x, %k : i32"
    text = function(body, "%right = arith.muli %x, %c : i32", USES["returned"]).removeprefix(CALLEE)
    result = eggfold.optimize(text, rules=[rule], cost="latency").text
    assert "arith.shli" in result and "arith.muli" not in result
