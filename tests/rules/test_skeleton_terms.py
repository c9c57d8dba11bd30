"""Rules on reads, allocations, choices and ops of several results."""

import pytest
from support import assert_same, ops_named

import eggfold
from eggfold.cli.main import run
from eggfold.ir.errors import InputError
from eggfold.testing import check_rules


def function(parameters, results, body):
    return f"func.func private @show(i32)\nfunc.func @f({parameters}) -> ({results}) {{\n{body}\n}}"


def optimized(text, *rules, **options):
    result = eggfold.optimize(text, rules=list(rules), **options).text
    assert_same(text, result, seed=0)
    return result


def count(text, name):
    return len(ops_named(text, name))


def test_a_size_of_an_allocation_is_its_operand():
    body = """
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %a = memref.alloc(%n, %k) : memref<?x3x?xi32>
    %fixed = memref.dim %a, %c1 : memref<?x3x?xi32>
    %last = memref.dim %a, %c2 : memref<?x3x?xi32>
    return %last, %fixed : index, index"""
    result = eggfold.optimize(function("%n: index, %k: index", "index, index", body)).text
    assert "return %arg1, %" in result and "return %arg1, %arg" not in result


def test_a_load_sees_through_a_cast_and_not_past_a_store():
    body = """
    %i = arith.constant 1 : index
    %c = memref.cast %m : memref<4xi32> to memref<?xi32>
    %before = memref.load %c[%i] : memref<?xi32>
    %again = memref.load %m[%i] : memref<4xi32>
    memref.store %v, %m[%i] : memref<4xi32>
    %after = memref.load %c[%i] : memref<?xi32>
    return %before, %again, %after : i32, i32, i32"""
    result = optimized(function("%m: memref<4xi32>, %v: i32", "i32, i32, i32", body))
    assert (count(result, "memref.cast"), count(result, "memref.load")) == (0, 2)


def test_a_cast_that_gives_a_rank_stays():
    body = """
    %c = memref.cast %m : memref<*xi32> to memref<?xi32>
    %v = memref.load %c[%i] : memref<?xi32>
    return %v : i32"""
    assert "memref.cast" in eggfold.optimize(function("%m: memref<*xi32>, %i: index", "i32", body)).text


@pytest.mark.parametrize(("store", "is_rewritten"), [("", True), ("memref.store %v, %m[%i] : memref<4xi32>", False)])
def test_a_read_is_built_only_where_memory_is_the_same(store, is_rewritten):
    rule = "(rewrite (arith.maxsi t (arith.minsi t (memref.load t (memref.cast u m) i) x) (memref.load t (memref.cast u m) i)) (memref.load t m i))"
    body = f"""
    %i = arith.constant 1 : index
    %c = memref.cast %m : memref<4xi32> to memref<?xi32>
    %l = memref.load %c[%i] : memref<?xi32>
    {store}
    %least = arith.minsi %l, %v : i32
    %r = arith.maxsi %least, %l : i32
    return %r : i32"""
    result = optimized(function("%m: memref<4xi32>, %v: i32", "i32", body), rule, default_rules=False)
    assert ("memref.cast" not in result) == is_rewritten


CHOICE = """
    %one = arith.constant 1 : i32
    %r = scf.if %c -> i32 {{
      %a = arith.{op} %x, %y : i32
      {effect}
      scf.yield %a : i32
    }} else {{
      scf.yield %x : i32
    }}
    return %r : i32"""


@pytest.mark.parametrize(
    ("op", "effect", "choices"),
    [("addi", "", 0), ("divui", "", 1), ("addi", "func.call @show(%a) : (i32) -> ()", 1)],
)
def test_a_choice_is_a_term_if_its_arms_can_run_anywhere(op, effect, choices):
    text = function("%c: i1, %x: i32, %y: i32", "i32", CHOICE.format(op=op, effect=effect))
    assert count(optimized(text, "(rewrite (scf.if t c a b) (arith.select t c a b))"), "scf.if") == choices


def test_a_built_choice_computes_each_value_in_its_arm():
    body = "%true = arith.constant true\n%c = arith.xori %d, %true : i1" + CHOICE.format(op="muli", effect="")
    rule = "(rewrite (scf.if t (arith.xori u c (Int u -1)) a b) (scf.if t c b a))"
    result = optimized(function("%d: i1, %x: i32, %y: i32", "i32", body), rule)
    assert "xori" not in result and ops_named(result, "arith.muli")[0].parent.name == "scf.if"


def test_equal_choices_do_not_share_a_flag():
    def choice(name, flag):
        arm = f"%a = arith.addi %x, %y {flag} : i32 scf.yield %a : i32"
        return f"%{name} = scf.if %c -> i32 {{ {arm} }} else {{ scf.yield %x : i32 }}\n"

    body = choice("p", "overflow<nsw>") + choice("q", "") + "func.call @show(%q) : (i32) -> ()\nreturn %p : i32"
    result = optimized(function("%c: i1, %x: i32, %y: i32", "i32", body), "(rewrite (scf.if t c a a) a)")
    assert count(result, "scf.if") == 1 and "nsw" not in result


def test_a_choice_of_tensors():
    text = """func.func @f(%c: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
      %r = "stablehlo.if"(%c) ({
        %n = stablehlo.negate %x : tensor<4xf32>
        stablehlo.return %n : tensor<4xf32>
      }, { stablehlo.return %x : tensor<4xf32> }) : (tensor<i1>) -> tensor<4xf32>
      return %r : tensor<4xf32>
    }"""
    assert "stablehlo.if" not in optimized(text, "(rewrite (stablehlo.if t c a b) (stablehlo.select t c a b))")


def test_each_result_has_its_own_rules():
    body = """
    %one = arith.constant 1 : i32
    %low, %high = arith.mului_extended %one, %x : i32
    %l, %h = arith.mulsi_extended %x, %x : i32
    return %low, %high, %h : i32, i32, i32"""
    result = optimized(function("%x: i32", "i32, i32, i32", body))
    assert (count(result, "arith.mului_extended"), count(result, "arith.mulsi_extended")) == (0, 1)


def test_an_op_of_two_results_can_be_built():
    rule = """(rewrite (arith.trunci "i32" (arith.shrui "i64" (arith.muli _ (arith.extui _ x) (arith.extui _ y)) (Int _ 32)))
                       (result 1 (arith.mului_extended "i32" x y)) :when ((= (type-of x) "i32") (= (type-of y) "i32")))"""
    body = """
    %by = arith.constant 32 : i64
    %a = arith.extui %x : i32 to i64
    %b = arith.extui %y : i32 to i64
    %p = arith.muli %a, %b : i64
    %s = arith.shrui %p, %by : i64
    %r = arith.trunci %s : i64 to i32
    return %r : i32"""
    assert "return %high" in optimized(function("%x: i32, %y: i32", "i32", body), rule)
    assert [verdict.kind for verdict in check_rules(rule).values()] == ["proved"]


FACTORS = """func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %f:2 = stablehlo.custom_call @qr(%a) : (tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>)
  %right = stablehlo.dot %f#0, %f#1 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %swapped = stablehlo.dot %f#1, %f#0 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return %right, %swapped : tensor<4x4xf32>, tensor<4x4xf32>
}"""


def test_the_factors_of_a_custom_call_multiply_back():
    qr = r'(stablehlo.custom_call t a "\"qr\"")'
    result = eggfold.optimize(FACTORS, rules=[f"(rewrite (stablehlo.dot t (result 0 {qr}) (result 1 {qr})) a)"]).text
    assert count(result, "stablehlo.dot") == 1 and "return %arg0," in result


def test_encode_prints_these_terms(tmp_path, capfd):
    body = "%m = memref.alloc(%i) : memref<?xi32>\n%x = memref.load %m[%i] : memref<?xi32>\n"
    body += "%l, %y = arith.mului_extended %x, %x : i32" + CHOICE.format(op="addi", effect="")
    (tmp_path / "f.mlir").write_text(function("%c: i1, %i: index", "i32", body))
    assert run(["encode", str(tmp_path / "f.mlir")]) == 0
    printed = capfd.readouterr().out
    assert '(= m (memref.alloc "memref<?xi32>" i))\n(= x (memref.load "i32" m i))' in printed
    assert '(scf.if "i32" c (arith.addi "i32" x (result 1 (arith.mului_extended "i32" x x))) x)' in printed


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("proved", "(memref.load t m (arith.addi u i (Int u 0))) (memref.load t m i)"),
        ("refuted", '(memref.load t m i) (memref.load t m (arith.addi "index" i (Int "index" 1)))'),
        ("unchecked", "(arith.addi t (memref.load t m i) (memref.load t n j)) (memref.load t m i j)"),
        ("proved", '(memref.dim t (memref.alloc "memref<?x3x?xf32>" a b) (Int t 2)) b'),
        ("refuted", '(memref.dim t (memref.alloc "memref<?x3x?xf32>" a b) (Int t 2)) a'),
        ("proved", "(scf.if t c a b) (arith.select t c a b)"),
        ("proved", "(stablehlo.if t (stablehlo.not u c) a b) (stablehlo.if t c b a)"),
        ("refuted", "(stablehlo.if t c a b) (stablehlo.select t c b a)"),
        ("refuted", "(arith.select t c a b) (scf.if t c a b)"),
        ("refuted", "(scf.if t c (arith.divui t x y) x) (arith.select t c (arith.divui t x y) x)"),
        ("proved", '(result 1 (arith.addui_extended t x y)) (arith.cmpi t (arith.addi _ x y) x "ult")'),
        ("refuted", "(result 1 (arith.mului_extended t x y)) (result 1 (arith.mulsi_extended t x y))"),
    ],
)
def test_verdicts(kind, rule):
    assert [verdict.kind for verdict in check_rules(f"(rewrite {rule})").values()] == [kind]


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ("(arith.mului_extended t x y) x", "say which one, as in (result 0"),
        ("(result 2 (arith.mului_extended t x y)) x", "count from 0"),
        ("(result 0 (arith.addi t x y)) x", "leave 'result' out"),
        ("(result (arith.mului_extended t x y)) x", "takes a position and an op"),
        ("(memref.alloc t n) (memref.alloca t n)", "rewrite an op that uses it"),
        ("(memref.cast t (memref.alloc u n)) (memref.alloc t n)", "name it with"),
        ("(memref.dim t m i) (memref.load t m i)", "only if its left side has a read"),
        ("(memref.store t v m i) v", "match the ops that compute its operands"),
        ("(scf.for t a b s x) x", "match the ops inside it"),
        ("(scf.index_switch t i a b) a", "match the ops inside it"),
    ],
)
def test_what_cannot_be_matched_says_what_to_do(rule, advice):
    with pytest.raises(InputError) as error:
        check_rules(f"(rewrite {rule})")
    assert advice in str(error.value)
