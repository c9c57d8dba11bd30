"""`eggfold check-rules`, and the model that it and the constant folder rest on."""

import math
import random
import re
from contextlib import suppress

import pytest
import z3
from iree.compiler import ir
from support import ROOT, SCALE

from eggfold.cli.main import run
from eggfold.ir.io.text import new_context
from eggfold.ir.model import Types
from eggfold.ir.tables import built_in
from eggfold.rules.language.catalogue import default_files, optional_files
from eggfold.rules.language.literals import float_bits
from eggfold.rules.language.scalar_types import CASTS, FLOATS, is_valid, width_of
from eggfold.rules.language.syntax import subforms
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.rules.model import MODELLED, evaluate
from eggfold.verify.interpret import scalars
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.values import POISON, Undefined, signed
from eggfold.verify.prove.types import INTEGERS
from eggfold.verify.prove.verdicts import judge_rule

RULES = [rule for file in (*default_files(), *optional_files()) for rule in file.rules if "/" not in rule.topic]


@pytest.mark.parametrize("rule", RULES, ids=[rule.full_name for rule in RULES])
def test_each_built_in_rule_is_proved_or_argued(rule, monkeypatch):
    if (is_on_facts := rule.topic in ("facts", "bounded", "regroup")) and SCALE == 1:  # all widths take a minute
        monkeypatch.setattr("eggfold.verify.prove.types.INTEGERS", ("i5", "i8", "index"))
        monkeypatch.setattr("eggfold.verify.prove.types.widths_named", lambda _: [])
        monkeypatch.setattr("eggfold.verify.prove.types.NARROW_INTEGERS", ())
    verdict = judge_rule(rule, Vocabulary(built_in(), {}))
    heads = {each.head for each in subforms(*rule.query)}
    is_computed = any(head.startswith(("arith.", "Commutative", "neura.icmp", "associative")) for head in heads)
    is_computed &= "Sampled" not in heads
    if is_on_facts or is_computed or rule.topic == "reads":
        assert verdict.kind == "proved", verdict.detail
    elif rule.topic == "math" or (rule.topic == "affine" and rule.name.endswith(("-fold", "-constant-operand"))):
        assert verdict.kind == "tested", verdict.detail
    elif rule.topic in ("affine", "aggregates", "shapes"):
        assert verdict.kind == "proved", verdict.detail
    else:
        assert verdict.kind == "argued", verdict.detail
        assert any(f"`{rule.name}`" in (ROOT / "docs" / page).read_text() for page in ("rules.md", "cgra.md"))


def test_the_work_of_a_proof_does_not_depend_on_earlier_ones(monkeypatch):
    check, work = z3.Solver.check, []

    def counting(solver, *assumptions):
        answer = check(solver, *assumptions)
        work.append(solver.statistics().get_key_value("rlimit count"))
        return answer

    def work_of(name):
        work.clear()
        judge_rule(next(rule for rule in RULES if rule.full_name == name), Vocabulary(built_in(), {}))
        return list(work)

    monkeypatch.setattr(z3.Solver, "check", counting)
    names = ["floats/mulf-negated", "facts/add-range"]
    first = list(map(work_of, names))
    assert all(first) and first[::-1] == list(map(work_of, names[::-1]))


@pytest.mark.parametrize(
    ("rule", "status", "phrase"),
    [
        (
            "(arith.addi t (arith.andi t x y) (arith.ori t x y)) (arith.addi t x y)",
            0,
            "proved: for i8, i1, i5, i16, i32, i64",
        ),
        ("(arith.muli t x (Int t 2)) (arith.shli t x (Int t 1))", 0, "proved"),
        ("(arith.divsi t (arith.muli t x (Int t 2)) (Int t 2)) x", 1, "refuted: with x = "),
        ("(arith.divsi t x (Int t 2)) (arith.shrsi t x (Int t 1))", 1, "refuted: with x = -"),
        (
            "(arith.addf t x (Float t 0.0)) x",
            1,
            "x = -0.0 : f32, the left side gives 0.0 : f32 and the right side -0.0",
        ),
        ('(arith.select "i1" c x (Int "i1" 0)) (arith.andi "i1" c x)', 1, "x = poison"),
        ("(arith.muli t x (Int t 0)) (arith.remui t (Int t 0) x)", 1, "the right side undefined behaviour"),
        ("(arith.subi t x x) (arith.shli t (Int t 0) x)", 1, "the right side poison"),
        ("(math.absf t (arith.negf t x)) (math.absf t x)", 0, "tested: for f32"),
        ("(math.absf t x) x", 1, "refuted"),
        ("(stablehlo.negate t (stablehlo.negate t x)) x", 0, "at any rank and size"),
        ("(tensor.cast t (tensor.cast u x)) (tensor.cast t x)", 1, "no valid op"),
        ("(tensor.dim t (tensor.cast u x) k) (tensor.dim t x k)", 3, "only where its left side is defined"),
        ("(tensor.extract t (tensor.insert u x d i) j) x", 1, "may differ"),
        ("(tensor.dim t (tensor.empty u a b) (Int t 1)) a", 1, "may differ"),
        ("(vector.extract t (vector.insert u x v p) q) (vector.extract t v q) :when ((!= p q))", 1, "may differ"),
        ("(llvm.extractvalue t (llvm.insertvalue u s x p) q) x", 1, "refuted"),
        ("(affine.min t x m) x", 1, "may differ"),
        ("(tensor.reshape t x sizes) x", 3, "unchecked"),
        ("(arith.mulf t (arith.divf t (Float t 1.0) y) x) (arith.divf t x y)", 1, "you may mark it :fast-math"),
        ("(arith.mulf t (arith.divf t (Float t 1.0) y) x) (arith.divf t x y) :fast-math", 0, "real numbers"),
        ("(arith.mulf t (math.exp t x) (math.exp t y)) (math.exp t (arith.addf t x y)) :fast-math", 0, "proved"),
        ('(math.sqrt "f32" (arith.mulf "f32" x x)) x :fast-math', 1, "x = -"),
        ("(arith.addf t x (Float t 0.0)) x :regroups", 0, "proved"),
        ("(arith.addi t x (Int t 1)) x :regroups", 1, "refuted"),
        ("(arith.addi t x) x", 2, ""),
        ("(arith.subi t (arith.addi t x (Int t _)) (Int t _)) x", 1, "_2 = "),
        ("(arith.xori t (arith.cmpi t x y _) (arith.cmpi t x y _)) (Int t 0)", 1, "refuted"),
        ("(arith.addi t x (Int t n)) x :when ((> n 3) (< n 2))", 3, "no types and values"),
        ("(arith.addi t x (Int t n)) x :when ((= n (rank t)))", 1, "(rank t) = "),
        ("(arith.addi t x (Int t n)) x :when ((= n (rank t)) (scalar t))", 0, "proved"),
        ("(arith.shli t (arith.shli t x (Int t 3)) (Int t 3)) (Int t 0) :when ((< (width t) 8))", 1, "i7"),
        ("(arith.trunci t (arith.extsi u x)) (arith.andi t x x)", 1, "no valid op"),
        ("(arith.maxnumf t (Float t 0.0) (Float t -0.0)) (Float t 42.0)", 3, "several right results"),
        ('(arith.select t (Int "i1" -1) x (arith.maxnumf t (Float t 0.0) (Float t -0.0))) (Float t 42.0)', 1, "x = "),
        ("(arith.maxnumf t x y) (arith.maxnumf t y x)", 0, "proved"),
        ("(arith.addi t x y) (arith.addi (element t) x y)", 3, "on the elements of a type"),
        ("(arith.negf t x) (arith.subf t (Float t -0.0) x)", 1, "a NaN of another sign"),
    ],
)
def test_verdicts(tmp_path, capfd, rule, status, phrase):
    (tmp_path / "mine.egg").write_text(f"(rewrite {rule})")
    assert run(["check-rules", str(tmp_path / "mine.egg")]) == status
    assert phrase in capfd.readouterr().out


def test_the_strength_reduction_example_holds(capfd):
    assert run(["check-rules", str(ROOT / "examples/strength_reduction/strength.egg")]) == 0
    verdicts = capfd.readouterr().out.splitlines()[:-1]
    # Z3 gives up on multiplying by a shift at i128, which is then only tested.
    assert [bool(re.search(r"proved:? for i8", line)) for line in verdicts] == [True] * 4


def draw(rng, type_):
    if type_ in FLOATS:
        edges = [0.0, -0.0, 1.0, -1.5, 2.5, 127.5, -128.5, 256.0, 1e-7, 65520.0, 2.0**63, math.inf, -math.inf, math.nan]
        return FORMATS[type_].round(rng.choice([*edges, *(rng.uniform(-300, 300) for _ in range(8))]))
    width = width_of(type_)
    return rng.choice([0, 1, -1, 2, 7, -7, 1 << width - 1, (1 << width - 1) - 1, rng.getrandbits(width)]) % (1 << width)


@pytest.mark.parametrize("op", sorted(MODELLED - {"arith.select"}))
def test_the_model_agrees_with_the_interpreter(op):
    rng, types, name, compared = random.Random(op), Types(), op.removeprefix("arith."), 0
    compares, everything = name.startswith("cmp"), (*INTEGERS, *FLOATS)
    pairs = [(a, "i1" if compares else b) for a in everything for b in (everything if name in CASTS else [a])]
    pairs = [(operand, result) for operand, result in pairs if is_valid(op, result, operand)]
    count = 1 if name == "negf" or (name in CASTS and not compares) else 2

    def number(value, type_):
        return float_bits(value) if type_ in FLOATS else signed(value, width_of(type_))

    with new_context(), ir.Location.unknown():
        for _ in range(100 * SCALE):
            operand, result = rng.choice(pairs)
            values = [draw(rng, operand) for _ in range(count)]
            predicate = [rng.randrange(10 if name == "cmpi" else 16)] if compares else []
            expected = POISON
            with suppress(Undefined):
                attributes = {"predicate": f"{predicate[0]} : i64"} if compares else {}
                expected = scalars.evaluate(op, attributes, [operand] * count, [result], values)
            operands = [(types.parse(operand), number(value, operand)) for value in values]
            folded = evaluate(op, types.parse(result), operands, predicate)
            if folded is not None or name not in ("minnumf", "maxnumf", "bitcast", "negf"):  # these have open cases
                assert folded == (None if expected is POISON else number(expected, result)), (values, operand, result)
                compared += folded is not None
    assert compared > 20
