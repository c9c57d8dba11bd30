"""`check-rules` on facts that have a meaning: users' own, and the built-in ones."""

from dataclasses import replace

import pytest
from support import SCALE

from eggfold.cli.main import run
from eggfold.ir.tables import built_in
from eggfold.rules.language.catalogue import facts_file
from eggfold.rules.language.own_names import FACTS
from eggfold.rules.language.syntax import form
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.verify.prove.verdicts import judge_rule

NATURAL = "(relation natural (Value)) (meaning (natural x) (>= (signed x) 0))\n"
BOUND = "(function bound (Value) i64 :merge MERGE) (meaning (= n (bound x)) (<= (unsigned x) n))\n"
MASKED = "(rule ((= e (arith.andi t x (Int t n))) (>= n 0)) ((set (bound e) n)))"
ORDERED = """(relation ordered (Value))
(meaning (ordered x) (= (arith.cmpf "i1" x x "ord") (Int "i1" -1)))\n"""
BELOW = "(relation below (Value Value)) (meaning (below x y) (< (unsigned x) (unsigned y)))\n"


@pytest.mark.parametrize(
    ("text", "status", "phrase"),
    [
        (NATURAL + "(rule ((= e (arith.extui t x))) ((natural e)))", 0, "proved"),
        (NATURAL + "(rule ((= e (arith.extsi t x))) ((natural e)))", 1, "(natural e) does not hold"),
        (NATURAL + "(rule ((= e (arith.andi t x y)) (natural x)) ((natural e)))", 0, "proved"),
        (NATURAL + "(rule ((= e (arith.addi t x y)) (natural x) (natural y)) ((natural e)))", 1, "refuted: with x = "),
        (NATURAL + "(rule ((>= (smin x) 0)) ((natural x)))", 0, "proved"),
        (NATURAL + "(rewrite (arith.shrsi t x y) (arith.shrui t x y) :when ((natural x)))", 0, "proved"),
        (NATURAL + "(rewrite (arith.shrsi t x y) (arith.shrui t x y) :when ((natural y)))", 1, "refuted"),
        (BOUND.replace("MERGE", "(min old new)") + MASKED, 0, "proved"),
        (BOUND.replace("MERGE", "(& old new)") + MASKED, 1, "the :merge of 'bound' does not hold"),
        (ORDERED + "(rule ((= e (arith.sitofp t x))) ((ordered e)))", 0, "proved"),
        (ORDERED + "(rule ((= e (arith.subf t x x)) (ordered x)) ((ordered e)))", 1, "inf"),
        (ORDERED + '(rewrite (arith.cmpf t x x "oeq") (Int t -1) :when ((ordered x)))', 0, "proved"),
        (BELOW + "(rule ((= e (arith.remui t x y))) ((below e y)))", 1, "so rule that out"),
        (BELOW + "(rule ((= e (arith.remui t x y)) (> (umin y) 0)) ((below e y)))", 0, "proved"),
        ("(rewrite (arith.remui t x (Int t n)) x :when ((< (umax x) n)))", 0, "proved"),
        ("(rewrite (arith.remui t x (Int t n)) x :when ((<= (umax x) n)))", 1, "(umax x) = "),
        ("(relation r (Value)) (rule ((= e (arith.extui t x))) ((r e)))", 3, "a fact that has a meaning"),
        ("(relation r (Value)) (meaning (r x) (> (signed y) 0))", 2, ":1: error: unbound variable 'y'"),
        ("(relation r (Value)) (meaning (s x) (> (signed x) 0))", 2, "declares no relation or function 's'"),
        ("(relation r (Value)) (meaning (r x y) (> (signed x) 0))", 2, "is declared as (relation r (Value))"),
        ("(relation r (Value)) (meaning (r x))", 2, "takes a fact and its conditions"),
        ("(relation r (Value)) (meaning (r x) (> x 0))", 2, "(signed x)"),
        (NATURAL + "(meaning (natural x) (> (signed x) 0))", 2, "has a meaning already"),
    ],
)
def test_verdicts(tmp_path, capfd, text, status, phrase):
    (tmp_path / "mine.egg").write_text(text)
    assert run(["check-rules", str(tmp_path / "mine.egg")]) == status
    assert phrase in "".join(capfd.readouterr())


def planted():
    """Each conclusion, made one step too strong. Quick runs take a few of each fact."""
    found = {name: [] for name in FACTS}
    for rule in facts_file().rules:
        for position, (_, target, value) in enumerate(rule.actions):
            stronger = {"min": form("+", value, 1), "max": form("-", value, 1)}.get(target.head[1:])
            action = form("set", target, stronger or form("|", value, form("+", value, 1)))
            found[target.head].append(pytest.param(replace(rule, actions=(action,)), id=f"{rule.name}-{position}"))
    return [each for faults in found.values() for each in (faults if SCALE > 1 else faults[::8])]


@pytest.mark.parametrize("rule", planted())
def test_a_fault_in_a_built_in_fact_is_refuted(rule):
    assert judge_rule(rule, Vocabulary(built_in(), {})).kind == "refuted"
