"""Known bits and ranges: where they reach, where they must not, and that they settle."""

import random

import pytest
from support import SCALE, assert_same, ops_named

import eggfold
from eggfold.engine.facts import solver
from eggfold.engine.facts.lattice import join, unknown
from eggfold.verify.generate import facts
from eggfold.verify.generate.programs import SHAPES, generate

NUMBERS = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in (0, 1, 3, 4, 8, 15, 16))


def function(body, header="@f(%x: i32, %y: i32, %b: i1) -> i32"):
    return f"func.func {header} {{\n{NUMBERS}{body}\n}}\n"


def optimized(text, **options):
    result = eggfold.optimize(text, **options).text
    assert_same(text, result, 0)
    return result


def remainders(text, **options):
    return len(ops_named(optimized(text, **options), "arith.remui"))


REMAINDER = "%r = arith.remui %v, %c16 : i32\n"
SHOW = "func.func private @show(i32)\n"
SHOWN = REMAINDER + "func.call @show(%r) : (i32) -> ()\n"
MASKS = "%m = arith.constant BOUND : i32\n %p = arith.andi %x, %m : i32\n %q = arith.andi %y, %c3 : i32\n"
CALLEE = "private @g(%x: i32, %y: i32) -> i32"
# In each, %v is at most BOUND.
PATHS = {
    "select": function(f"{MASKS} %v = arith.select %b, %p, %q : i32\n {REMAINDER} return %r : i32"),
    "choice": function(
        f"{MASKS} %v = scf.if %b -> i32 {{ scf.yield %p : i32 }} else {{ scf.yield %q : i32 }}\n"
        f"{REMAINDER} return %r : i32"
    ),
    "argument": function(f"{REMAINDER} return %r : i32", "private @g(%v: i32) -> i32")
    + function(
        f"{MASKS} %i = func.call @g(%p) : (i32) -> i32\n %j = func.call @g(%q) : (i32) -> i32\n"
        "%k = arith.subi %i, %j : i32\n return %k : i32"
    ),
    "result": function(f"{MASKS} return %p : i32", CALLEE)
    + function(f"%v = func.call @g(%x, %y) : (i32, i32) -> i32\n {REMAINDER} return %r : i32"),
    "global": "ml_program.global private mutable @s(3 : i32) : i32\n"
    + function(
        f"%v = ml_program.global_load @s : i32\n {MASKS} ml_program.global_store @s = %p : i32\n"
        f"{REMAINDER} return %r : i32"
    ),
    "counter": SHOW
    + function(
        "%m = arith.constant BOUND : i32\n %n = arith.addi %m, %c1 : i32\n"
        f"scf.for %v = %c0 to %n step %c1 : i32 {{ {SHOWN} }}\n return %x : i32"
    ),
    "while": SHOW
    + function(
        """%m = arith.constant BOUND : i32
        %e = scf.while (%i = %c0) : (i32) -> i32 {
          %t = arith.cmpi sle, %i, %m : i32
          scf.condition(%t) %i : i32
        } do { ^body(%v: i32):"""
        f"{SHOWN} %n = arith.addi %v, %c1 : i32\n scf.yield %n : i32 }}\n return %e : i32"
    ),
    "test at the bottom": SHOW
    + function(
        f"%m = arith.constant BOUND : i32\n cf.br ^a(%c0 : i32)\n ^a(%v: i32):\n {SHOWN}"
        "%n = arith.addi %v, %c1 : i32\n %t = arith.cmpi sle, %n, %m : i32\n"
        "cf.cond_br %t, ^a(%n : i32), ^b\n ^b:\n return %x : i32"
    ),
    "clamp": function(
        "%m = arith.constant BOUND : i32\n %t = arith.cmpi ugt, %x, %m : i32\n"
        f"cf.cond_br %t, ^a(%c3 : i32), ^a(%x : i32)\n ^a(%v: i32):\n {REMAINDER} return %r : i32"
    ),
    "guarded call": SHOW
    + function(f"{SHOWN} return", "private @g(%v: i32)")
    + function(
        "%m = arith.constant BOUND : i32\n %t = arith.cmpi ule, %x, %m : i32\n"
        "scf.if %t { func.call @g(%x) : (i32) -> () }\n return %x : i32"
    ),
}


@pytest.mark.parametrize("path", PATHS)
def test_a_bound_travels_and_one_more_is_too_many(path):
    assert [remainders(PATHS[path].replace("BOUND", bound)) for bound in ("15", "16")] == [0, 1]


def test_what_a_branch_shows_holds_below_it_only():
    use = "%NAME = arith.remui %x, %c16 : i32\n func.call @show(%NAME) : (i32) -> ()\n"
    yes, no, after = (use.replace("NAME", name) for name in ("yes", "no", "after"))
    body = f"%t = arith.cmpi ult, %x, %c16 : i32\n scf.if %t {{ {yes} }} else {{ {no} }}\n {after} return %x : i32"
    calls = ops_named(optimized(SHOW + function(body)), "func.call")
    assert [call.operands[0].op is None for call in calls] == [True, False, False]


def test_a_value_that_passed_a_test_lends_nothing_to_the_one_it_equals():
    body = """%t = arith.cmpi ult, %x, %c16 : i32
      cf.cond_br %t, ^a(%x : i32), ^b
    ^a(%v: i32):
      %r = arith.remui %v, %c16 : i32
      return %r : i32
    ^b:
      %s = arith.remui %x, %c16 : i32
      return %s : i32"""
    assert remainders(function(body)) == 1


def test_a_region_that_used_a_branch_is_not_hoisted_above_it():
    inner = """%NAME = scf.if %b -> i32 { %r = arith.remui %x, %c16 : i32
      scf.yield %r : i32 } else { scf.yield %y : i32 }
      scf.yield %NAME : i32"""
    arms = [inner.replace("NAME", name) for name in ("p", "q")]
    body = f"%t = arith.cmpi ult, %x, %c16 : i32\n %v = scf.if %t -> i32 {{ {arms[0]} }} else {{ {arms[1]} }}\n"
    assert remainders(function(body + "return %v : i32")) == 1


def test_a_test_that_an_earlier_one_decides_goes_with_its_branch():
    body = """%t = arith.cmpi slt, %x, %c8 : i32
      scf.if %t {
        %u = arith.cmpi sgt, %x, %c16 : i32
        scf.if %u { func.call @show(%x) : (i32) -> () }
        func.call @show(%y) : (i32) -> ()
      }
      return %x : i32"""
    assert len(ops_named(optimized(SHOW + function(body)), "func.call")) == 1


def test_a_counter_that_wraps_may_be_negative():
    text = (
        SHOW
        + """func.func @f() { %a = arith.constant 125 : i8  %z = arith.constant 0 : i8  %one = arith.constant 1 : i8
      %last = arith.constant -126 : i8
      cf.br ^a(%a : i8)
    ^a(%i: i8):
      %t = arith.cmpi slt, %i, %z : i8  %w = arith.extui %t : i1 to i32
      func.call @show(%w) : (i32) -> ()
      %n = arith.addi %i, %one : i8  %u = arith.cmpi ne, %n, %last : i8
      cf.cond_br %u, ^a(%n : i8), ^b
    ^b:
      return }"""
    )
    assert len(ops_named(optimized(text), "arith.cmpi")) == 2


def test_llvm_has_them_too():
    text = """llvm.func @f(%x: i8) -> i32 { %m = llvm.mlir.constant(255 : i32) : i32
      %w = llvm.zext %x : i8 to i32  %r = llvm.and %w, %m : i32  llvm.return %r : i32 }"""
    assert not ops_named(optimized(text), "llvm.and")


HALVE = """(relation natural (Value))
(meaning (natural x) (>= (signed x) 0))
(rule ((>= (smin x) 0)) ((natural x)))
(rewrite (arith.divsi t x (Int t 4)) (arith.shrui t x (Int t 2)) :when ((natural x)))"""


@pytest.mark.parametrize("default_rules", [True, False])
@pytest.mark.parametrize(("predicate", "shifts"), [("sge", 1), ("sle", 0)])
def test_a_users_rule_sees_what_a_branch_shows(predicate, shifts, default_rules):
    body = f"""%t = arith.cmpi {predicate}, %x, %c0 : i32
      scf.if %t {{ %q = arith.divsi %x, %c4 : i32  func.call @show(%q) : (i32) -> () }}
      %r = arith.divsi %x, %c4 : i32
      return %r : i32"""
    result = optimized(SHOW + function(body), rules=[HALVE], cost="latency", default_rules=default_rules)
    assert len(ops_named(result, "arith.shrui")) == shifts


def test_a_fact_that_a_user_concludes_flows_on():
    rule = "(rule ((= e (math.ctpop t x))) ((set (umax e) (width t))))"
    body = "%n = math.ctpop %x : i32\n %v = arith.shrui %n, %c3 : i32\n" + REMAINDER + "return %r : i32"
    assert [remainders(function(body), rules=rules) for rules in ([], [rule])] == [1, 0]


def test_the_work_is_linear_in_a_long_cycle(monkeypatch):
    def evaluations(count):
        """Each carried value takes that of the one before it, so a change needs `count` trips to get round."""
        calls, evaluate = [], solver.Cell.evaluate
        monkeypatch.setattr(solver.Cell, "evaluate", lambda cell: calls.append(1) or evaluate(cell))
        types, carried = ", ".join(["i32"] * count), [f"%a{k}" for k in range(count)]
        body = f"""%e:{count} = scf.for %i = %c0 to %x step %c1 iter_args({", ".join(f"{a} = %c0" for a in carried)})
          -> ({types}) : i32 {{ %n = arith.addi {carried[-1]}, %c1 : i32
            scf.yield %n, {", ".join(carried[:-1])} : {types} }}
          %v = arith.addi %e#{count - 1}, %c1 : i32\n {REMAINDER} return %r : i32"""
        assert len(ops_named(eggfold.optimize(function(body)).text, "arith.remui")) == 1
        monkeypatch.undo()
        return len(calls)

    assert evaluations(160) < 2.5 * evaluations(80)


@pytest.mark.parametrize("dialects", ["func", "llvm"])
def test_programs_that_tempt_the_facts_behave_as_before(dialects):
    others, matches = [shape.__name__ for shape in SHAPES if shape not in facts.SHAPES], 0
    for seed in range(8 * SCALE):
        result = eggfold.optimize(text := generate(random.Random(seed), dialects, without=others))
        assert_same(text, result.text, seed)
        matches += sum(count for name, count in result.report.matches.items() if name.startswith("bounded/"))
    assert matches


def test_a_cycle_is_followed_even_if_its_first_phi_starts_with_nothing():
    head = solver.Cell(8, join, index=0)
    step = solver.Cell(8, lambda facts: facts and facts._replace(smax=min(facts.smax + 1, 100)), [head], index=1)
    entry = solver.Cell(8, join, [step, solver.Cell(8, facts=unknown(8)._replace(smax=0))], index=2)
    head.inputs.append(entry)
    solver.solve([head, step, entry])
    assert head.facts.smax >= 100


def test_an_op_that_its_flag_lets_go_leaves_no_facts_behind():
    body = """%p = arith.muli %x, %c16 overflow<nsw> : i32  %q = arith.divsi %p, %c16 : i32
      %big = arith.constant 134217728 : i32
      %t = arith.cmpi slt, %q, %big : i32  %u = arith.cmpi slt, %x, %big : i32
      %s = arith.select %b, %t, %u : i1  %r = arith.extui %s : i1 to i32
      return %r : i32"""
    assert ops_named(optimized(function(body)), "arith.cmpi")
