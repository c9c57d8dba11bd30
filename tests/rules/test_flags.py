"""Rules that ask for a flag or set one. A flag belongs to one op, and an equal op without it gains nothing."""

import pytest
from support import assert_same, ops_named

import eggfold
from eggfold.cli.main import run
from eggfold.ir.errors import InputError
from eggfold.testing import check_rules


def optimized(text, *rules, **options):
    result = eggfold.optimize(text, rules=list(rules), **options).text
    assert_same(text, result, seed=0)
    return result


def quotient(name, flag):
    """(x * 64) / 64, which is x only if the product does not wrap."""
    return f"""
    %c{name} = arith.constant 64 : i8
    %m{name} = arith.muli %x, %c{name} {flag} : i8
    %{name} = arith.divsi %m{name}, %c{name} : i8"""


# Ways in which the value of the flagged op, %a, could come to stand for that of the plain one, %b.
MEETINGS = {
    "directly": "return %b : i8",
    "through users": "%u = arith.addi %a, %x : i8\n%v = arith.addi %b, %x : i8\nreturn %v : i8",
    "as arguments": "%r = func.call @second(%a, %b) : (i8, i8) -> i8\nreturn %r : i8",
    "as results": "%r:2 = scf.if %c -> (i8, i8) { scf.yield %a, %b : i8, i8 } else { scf.yield %x, %x : i8, i8 }\n"
    "return %r#1 : i8",
    "in globals": "ml_program.global_store @g = %a : i8\nml_program.global_store @h = %b : i8\n"
    "%r = func.call @read() : () -> i8\nreturn %r : i8",
}


@pytest.mark.parametrize("flagged_first", [True, False])
@pytest.mark.parametrize("meeting", MEETINGS)
def test_an_equal_op_without_the_flag_keeps_its_meaning(meeting, flagged_first):
    both = [quotient("a", "overflow<nsw>"), quotient("b", "")][:: 1 if flagged_first else -1]
    text = f"""
    ml_program.global private mutable @g(0 : i8) : i8
    ml_program.global private mutable @h(0 : i8) : i8
    func.func private @second(%p: i8, %q: i8) -> i8 {{ return %q : i8 }}
    func.func @read() -> i8 {{ %v = ml_program.global_load @h : i8 return %v : i8 }}
    func.func @other() -> i8 {{ %v = ml_program.global_load @g : i8 return %v : i8 }}
    func.func @f(%x: i8, %c: i1) -> i8 {{ {"".join(both)}
    {MEETINGS[meeting]} }}"""
    result = optimized(text)
    assert len(ops_named(result, "arith.divsi")) == 1 and "nsw" not in result


def test_the_flagged_op_gains_beside_a_plain_one():
    body = quotient("b", "") + quotient("a", "overflow<nsw>")
    assert "return %arg0, %" in optimized(f"func.func @f(%x: i8) -> (i8, i8) {{ {body}\nreturn %a, %b : i8, i8 }}")


@pytest.mark.parametrize(("flag", "division", "goes"), [("nsw", "sdiv", 1), ("nuw", "udiv", 1), ("nuw", "sdiv", 0)])
def test_the_rules_serve_llvm(flag, division, goes):
    text = f"""llvm.func @f(%x: i32, %y: i32) -> i32 {{
      %m = llvm.mul %y, %x overflow<{flag}> : i32
      %q = llvm.{division} %m, %y : i32
      llvm.return %q : i32 }}"""
    assert (division not in optimized(text)) == goes


def test_a_comparison_matches_either_way_round():
    text = """func.func @f(%x: i32, %y: i32) -> i1 {
      %zero = arith.constant 0 : i32
      %d = arith.subi %x, %y overflow<nsw> : i32
      %r = arith.cmpi slt, %zero, %d : i32
      return %r : i1 }"""
    assert "arith.subi" not in optimized(text)


@pytest.mark.parametrize(("flags", "goes"), [("fast", True), ("nnan, reassoc", False)])
def test_a_rule_for_fast_ops_alone(flags, goes):
    rule = "(rewrite (arith.subf t (arith.addf t x y :fast) y :fast) x)"
    text = f"""func.func @f(%x: f32, %y: f32) -> f32 {{
      %s = arith.addf %x, %y fastmath<{flags}> : f32
      %d = arith.subf %s, %y fastmath<fast> : f32
      return %d : f32 }}"""
    assert ("subf" not in eggfold.optimize(text, rules=[rule]).text) == goes


FACTOR = "(rewrite (D.add t (D.mul t x y :nuw) x :nuw) (D.mul t x (D.add t y (Int t 1)) :nuw))"


@pytest.mark.parametrize("has_plain_twin", [False, True])
@pytest.mark.parametrize("dialect", ["arith", "llvm"])
def test_a_built_op_has_its_flag_while_it_stands_for_that_op_alone(dialect, has_plain_twin):
    add, mul = (f"{dialect}.{name}{'i' * (dialect == 'arith')}" for name in ("add", "mul"))
    twin = f"%six = arith.constant 6 : i8\n%t = {mul} %x, %six : i8" if has_plain_twin else "%t = arith.constant 0 : i8"
    text = f"""func.func @f(%x: i8) -> (i8, i8) {{
      %five = arith.constant 5 : i8
      %m = {mul} %x, %five overflow<nuw> : i8
      %s = {add} %m, %x overflow<nuw> : i8
      {twin}
      return %s, %t : i8, i8 }}"""
    result = optimized(text, FACTOR.replace("D.add", add).replace("D.mul", mul))
    assert add not in result and ("nuw" in result) != has_plain_twin


def test_two_rules_for_one_op_do_not_make_their_right_sides_equal():
    rule = "(rewrite (arith.addi t x (Int t -1) :nuw) (Int t -1))\n(rewrite (arith.addi t x (Int t -1) :nuw) (arith.xori t x (Int t -1)))"
    text = """func.func @f(%x: i8) -> (i8, i8) {
      %ones = arith.constant -1 : i8
      %s = arith.addi %x, %ones overflow<nuw> : i8
      %n = arith.xori %x, %ones : i8
      return %s, %n : i8, i8 }"""
    result = optimized(text, rule)
    assert "addi" not in result and "xori" in result


def test_encode_prints_flags(tmp_path, capfd):
    (tmp_path / "f.mlir").write_text(
        f"func.func @f(%x: i8) -> i8 {{ {quotient('a', 'overflow<nsw, nuw>')}\nreturn %a : i8 }}"
    )
    assert run(["encode", str(tmp_path / "f.mlir")]) == 0
    assert '(arith.muli "i8" x (Int "i8" 64) :nsw :nuw)' in capfd.readouterr().out


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("proved", "(arith.divsi t (arith.muli t x (Int t c) :nsw) (Int t c)) x"),
        ("refuted", "(arith.divsi t (arith.muli t x y :nuw) y) x"),
        ("refuted", "(arith.divui t (arith.muli t x y :nsw) y) x"),
        ("refuted", "(arith.muli t (arith.divsi t x y) y :nsw) x"),
        ("proved", "(arith.addi t x x :nuw) (arith.shli t x (Int t 1) :nuw) :when ((> (width t) 1))"),
        ("refuted", "(arith.addi t x x :nuw) (arith.shli t x (Int t 1) :nsw) :when ((> (width t) 1))"),
        ("refuted", "(arith.addi t x y) (arith.addi t y x :nsw)"),
        ("proved", "(llvm.or t x y :disjoint) (llvm.add t x y :nuw :nsw)"),
        ("proved", "(arith.extui t x :nneg) (arith.extsi t x)"),
        ("refuted", "(arith.select t c (arith.addi t x y :nsw) (arith.addi t x y)) (arith.addi t x y :nsw)"),
        ("proved", "(arith.subf t (arith.addf t x y :fast) y :fast) x"),
        ("refuted", "(arith.subf t (arith.addf t x y :fast) y :fast) y"),
        ("unchecked", '(arith.subf "f16" (arith.addf "f16" x y) y :fast) x'),
        ("refuted", '(arith.mulf "f16" x (Float "f16" 0.0) :nsz) (Float "f16" 0.0)'),
        ("refuted", "(arith.addf t x y :nnan) (arith.addf t y x :reassoc)"),
    ],
)
def test_verdicts(kind, rule):
    assert [verdict.kind for verdict in check_rules(f"(rewrite {rule})").values()] == [kind]


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ("(rewrite (arith.addi t x y :nws) x)", "unknown flag ':nws'"),
        ("(rewrite (arith.addi t x y :exact) x)", "it takes :nsw, :nuw"),
        ('(rewrite (arith.addi t x y "nsw") x)', "write :nsw"),
        ("(rewrite (arith.addi t x y) x :when ((= z (arith.subi t x y :nsw))))", "a flag must be on the op"),
        ("(rewrite (arith.addi t x (memref.load t m i) :nsw) x)", "put a variable there"),
        ("(relation small (Value)) (rule ((= e (arith.addi t x y :nuw))) ((small x)))", "write it as a rewrite"),
    ],
)
def test_mistakes(rule, advice):
    with pytest.raises(InputError) as error:
        check_rules(rule)
    assert advice in str(error.value)
