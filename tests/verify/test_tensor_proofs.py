"""`eggfold check-rules` on tensors: what it proves, and that it can fail."""

import re

import pytest
from support import SCALE

from eggfold.cli.main import run
from eggfold.ir.tables import built_in
from eggfold.rules.language.catalogue import dialect_folders, files_in
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.testing import check_rules
from eggfold.verify.prove.tensor import verdicts
from eggfold.verify.prove.verdicts import judge_rule

RULES = [rule for file in files_in("stablehlo", "tensor", *dialect_folders()) for rule in file.rules]
NESTED_ROOTS = ("woodbury", "update-for-lu", "update-log-determinant")
READS_CONSTANTS = ("tensor-evaluate", "product-of-splats", "remainder-by-constant", "modulo-step")
TRANSPOSES = "(transpose t (transpose u x p) q)"
SUM = '(reduce {} {} (identity "add" t) {} "add")'
HIGHEST = '"[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"'
GATHER = "(stablehlo.gather t x {} d {} s)".format
FALSE, TRUE = '"false"', '"true"'
BYTE = '(convert "tensor<ui8>" {})'.format
ASSOCIATES = "(dot t (dot u a b) c) (dot t a (dot _ b c)) :when ((= (type-of a) (type-of b)) (= u t) (= u (type-of a)))"


@pytest.fixture(autouse=True)
def _small_bounds(monkeypatch):
    if SCALE == 1:
        monkeypatch.setattr(verdicts, "WORK", 6000)
        monkeypatch.setattr(verdicts, "USERS_WORK", 40_000)


def verdict_of(rule, functions=()):
    """Ops go without their dialect."""
    ops = "add|subtract|multiply|divide|negate|maximum|abs|convert|compare|select|sqrt|exponential|log|transpose"
    ops += "|reshape|reverse|slice|pad|concatenate|reduce|dot|dot_general|dynamic_slice|broadcast_in_dim|convolution"
    text = re.sub(rf"\(({ops}) ", r"(stablehlo.\1 ", rule)
    (verdict,) = check_rules(
        text if text.startswith(("(rule ", "(relation ", "(ops ")) else f"(rewrite {text})", functions=functions
    ).values()
    return f"{verdict.kind}: {verdict.detail}"


@pytest.mark.parametrize("rule", RULES, ids=[rule.full_name for rule in RULES])
def test_each_built_in_rule_holds(rule):
    if rule.name in NESTED_ROOTS and SCALE == 1:
        pytest.skip("Z3 takes long to give up")
    verdict = judge_rule(rule, Vocabulary(built_in(), {}))
    unites = any(action[0] == "union" for action in rule.actions)
    expected = "tested" if rule.name in (*READS_CONSTANTS, *NESTED_ROOTS) else "proved" if unites else "argued"
    assert verdict.kind == expected, verdict.detail


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (f"{TRANSPOSES} x :when ((= q (inverse p)))", "proved: for all values of f32 up to rank [34]"),
        (f"{TRANSPOSES} (transpose t x (compose p q))", "proved"),
        ("(add t x y) (add t y x)", "proved: for all values of 12 element types, at any rank and size"),
        ("(add t (add t x y) z) (add t x (add t y z)) :when ((integral t))", "proved"),
        ("(add t (add t x y) z) (add t x (add t y z)) :when ((float t)) :fast-math", "proved.*real numbers"),
        ("(log t (exponential t x)) x :fast-math", "proved"),
        (f"{ASSOCIATES} :regroups", "proved.*where it needs fast math"),
        ("(negate t (transpose t x p)) (transpose t (negate _ x) p)", "proved"),
        ("(negate t (dynamic_slice t x i s)) (dynamic_slice t (negate _ x) i s)", "proved.*indices take each value"),
        ("(negate t (dot t a b p)) (dot t (negate _ a) b p) :when ((= t (type-of a))) :fast-math", "proved"),
        (f"(dot t a b p) (dot t a b {HIGHEST})", "proved"),
        ("(dot t a b p) (dot t a b) :when ((integral t))", "proved"),
        (f"{GATHER('i', 'sorted')} {GATHER('i', FALSE)}", "proved"),
        ("(dynamic_slice t x (maximum u i (Int u 0)) s) (dynamic_slice t x i s)", "proved"),
        ("(multiply t (multiply t x (Int t a)) (Int t b)) (multiply t x (Int t (* a b)))", "tested.*from a list"),
    ],
)
def test_true_rules(rule, expected):
    assert re.match(expected, verdict := verdict_of(rule)), verdict


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (
            "(transpose t (transpose u x p) p) x :when ((= t (type-of x)))",
            r"tensor<2x2x2xf32>.*p = \[(1, 2, 0|2, 0, 1)\]",
        ),
        ("(transpose t (transpose u x p) p) x", r"tensor<\dx\dx\dxf32>"),
        (f"{TRANSPOSES} (transpose t x (compose q p))", r"tensor<\dx\dx\dx"),
        ("(transpose t x p) (reshape t x)", r"x = \[\[(\S+), (\S+)\], \[(\S+), \S+\]\].*left side gives \[\[\1, \3\]"),
        ("(add t x (splat t 0)) x", "x = -0.0 .*you may mark it :fast-math"),
        ("(add t (add t x y) z) (add t x (add t y z)) :when ((float t))", "you may mark it :fast-math"),
        (ASSOCIATES, "you may mark it :fast-math"),
        ("(dot t a b) (dot t b a) :when ((= t (type-of a)) (= t (type-of b))) :fast-math", "tensor<2x2x"),
        ("(sqrt t (multiply t x x)) x :fast-math", "x = -"),
        ("(exponential t (add t x y)) (add t (exponential t x) (exponential t y)) :fast-math", "left side"),
        ("(divide t (multiply t x y) y) x :fast-math", "i32"),  # the mark does not stop integers from wrapping
        ('(compare t (add u x y) x "GT") (compare t y (splat u 0) "GT") :when ((float u)) :regroups', "f32"),
        ('(select t (compare u x y "GT") x y) (maximum t x y)', "f32"),
        ("(convert t (convert u x)) (convert t x)", "left side"),
        ("(multiply t x (splat t 256)) (splat t 0) :when ((integral t))", "i32"),
        ("(reverse t (reverse t x d) e) x", "tensor<2xf32>"),
        ("(slice t (slice u x _ a s) l b s) (slice t x (+ a l) (+ a b) s)", r"s = \[2\]"),
        ("(concatenate t x y d) (concatenate t y x d)", "d = 0"),
        ("(negate t (pad t x v h l g)) (pad t (negate _ x) v h l g)", "v = "),
        (f"{SUM.format('t', '(abs u x)', 'd')} (abs t {SUM.format('t', 'x', 'd')}) :regroups", "left side"),
        ("(reduce t (negate u x) v d c) (negate t (reduce t x (negate _ v) d c)) :regroups", "c = m"),
        ("(dynamic_slice t (reverse u x [0]) i s) (dynamic_slice t x i s)", "i = "),
        ("(dynamic_slice t x (divide u i (Int u 1000)) s) (dynamic_slice t x (Int u 0) s)", "i = 32767"),
        (
            f"(dynamic_slice t x i s) (dynamic_slice t x {BYTE('(maximum (type-of i) i (Int (type-of i) 0))')} s)",
            "i = 256",
        ),
        (
            '(dynamic_slice t x (select u (compare b i (Int u 900) "EQ") (Int u 0) i) s) (dynamic_slice t x i s)',
            "i = 900",
        ),
        (f"{GATHER('i', 'sorted')} {GATHER('i', TRUE)}", "i is sorted"),
        ("(dot t a b p) (dot t a b)", "can be lower"),
        (f"(dot t a b {HIGHEST}) (dot t a b)", "can be lower"),
        (
            "(add t (dot t a b p) (dot t a c q)) (dot t a (add _ b c) p) :when ((= (type-of b) (type-of c)) (= (width t) (width (type-of b)))) :fast-math",
            "precision q",
        ),
        (
            '(negate "tensor<2xf32>" x) (convert "tensor<2xf32>" (negate _ (convert "tensor<2xbf16>" x))) :fast-math',
            "bf16",
        ),
        ('(compare b x (Int t 7) "LE") (compare b x (Int t 8) "LT")', "i4"),
        ("(transpose t x p) (stablehlo.transpose t x [0])", "no valid op"),
        ('(negate "tensor<17x5xi32>" x) x', "17x5"),
        ("(negate t x) x :when ((> (rank t) 3))", r"tensor<\dx\dx\dx\dx"),
        ("(negate t x) x :when ((> (dim t 0) 9))", "tensor<10x"),
    ],
)
def test_false_rules_are_refuted(rule, expected):
    assert re.match(f"refuted: .*{expected}", verdict := verdict_of(rule)), verdict


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("(negate t x) x :when ((< (rank t) 0))", "no shapes"),
        ("(relation Zero (Value)) (rewrite (negate t x) x :when ((Zero x)))", "rests on"),
        ("(relation Zero (Value)) (rule ((= e (negate t (negate t x)))) ((union e x) (Zero x)))", "other than"),
        ("(negate t (tensor.cast t x)) x", "no model of 'tensor.cast'"),
    ],
)
def test_what_was_not_looked_at_is_unchecked(rule, expected):
    assert re.match(f"unchecked: .*{expected}", verdict := verdict_of(rule)), verdict


def test_a_verdict_names_the_members_of_a_set_that_had_no_case():
    rule = '(ops two (stablehlo.floor stablehlo.popcnt)) (rewrite (two t (two t x)) (two t x) :when ((= (width t) 16) (!= (element t) "i16")))'
    assert "no case met its conditions with stablehlo.popcnt" in verdict_of(rule)


def test_a_users_functions_are_part_of_the_proof():
    def then(p, q):
        return [p[axis] for axis in q]

    def mixed_up(p, q):
        return then(q, p)

    def fragile(p, q):
        return then(p, q) if p[0] >= 0 else None

    kinds = [
        verdict_of(f"{TRANSPOSES} (transpose t x ({name} p q))", [then, mixed_up, fragile])
        for name in ("then", "mixed-up", "fragile")
    ]
    assert [each.partition(":")[0] for each in kinds] == ["proved", "refuted", "unchecked"]
    assert "'fragile' failed on () (): IndexError" in kinds[2]


def test_a_function_can_tell_shapes_apart_in_an_elementwise_rule():
    def is_matrix(type_):
        return type_.rank == 2

    assert verdict_of("(negate t x) x :when ((is-matrix t))", [is_matrix]).startswith("refuted")


def test_the_command_takes_the_name_of_a_built_in_file(capfd):
    assert run(["check-rules", "stablehlo/layout"]) == 0
    assert re.search(r"transpose-twice: proved: .* up to rank \d with size", capfd.readouterr().out)
