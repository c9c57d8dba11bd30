"""Ops that a table defines: they fold, take part in rules, have a price, and stay in their dialect."""

import re

import pytest
from support import ROOT, read

import eggfold
from eggfold.extract.cost import load_cost
from eggfold.extract.score import score
from eggfold.testing import assert_equivalent, check_rules

LOGIC = ROOT / "examples/hardware/logic.toml"
TENSOR_FIELDS = '"my.matmul".operands = 2\n"my.relu".operands = 1\n"my.dense".operands = 2\n"my.row_sums".operands = 1'
TENSOR_DEFINITIONS = "".join(
    re.findall(r"(?m)^\(define \(toy.*\n(?: .*\n)*", (ROOT / "docs/definitions.md").read_text())
)


@pytest.fixture
def table(tmp_path):
    def write(fields, definitions=None, head='speculatable = ["my.*"]'):
        (tmp_path / "my.egg").write_text((definitions or "").replace("toy.", "my."))
        semantics = 'semantics = "my.egg"' if definitions else ""
        (tmp_path / "my.toml").write_text(f"{head}\n{semantics}\n[fields]\n{fields}\n")
        return [tmp_path / "my.toml"]

    return write


def function(arguments, result, *lines):
    return f"func.func @f({arguments}) -> {result} {{\n" + "\n".join(lines) + f"\nreturn %r : {result} }}"


def names(text):
    return re.findall(r'= "?(\w+\.\w+)', text)


def optimized(text, dialects, **options):
    result = eggfold.optimize(text, dialects=dialects, **options)
    assert_equivalent(text, result.text, dialects=dialects, fast_math=options.get("fast_math", False), examples=20)
    return result.text


def test_where_its_condition_fails_an_op_is_left_alone():
    text = function(
        "", "i4", "%c = arith.constant 18 : i8",
        '%a = "logic.slice"(%c) <{low = 6 : i32}> : (i8) -> i6', '%r = "logic.slice"(%a) <{low = 1 : i32}> : (i6) -> i4',
    )  # fmt: skip
    result = eggfold.optimize(text, dialects=[LOGIC], rules=[LOGIC.with_name("rules.egg")]).text
    assert names(result) == ["arith.constant", "logic.slice", "logic.slice"]


@pytest.mark.parametrize("has_arith", [False, True])
def test_a_reference_op_is_written_only_beside_its_dialect(has_arith, table):
    dialects = table('"my.not".operands = 1\n"my.nand".operands = 2', """
        (define (my.not t x) (arith.xori t x (Int t -1)))
        (define (my.nand t a b) (my.not t (arith.andi t a b)))""")  # fmt: skip
    last = "%r = arith.muli %b, %x : i8" if has_arith else '%r = "my.nand"(%b, %x) : (i8, i8) -> i8'
    lines = '%a = "my.nand"(%x, %y) : (i8, i8) -> i8', '%b = "my.not"(%a) : (i8) -> i8', last
    found = names(optimized(function("%x: i8, %y: i8", "i8", *lines), dialects))
    assert found == ["arith.andi", "arith.muli"] if has_arith else all(name.startswith("my.") for name in found)


def test_a_definition_runs_backwards(table):
    fields = '"my.mul" = { operands = 2, model = "arith.muli" }\n"my.add" = { operands = 2, model = "arith.addi" }'
    dialects = table(f'{fields}\n"my.mac".operands = 3', "(define (my.mac t a b c) (my.add t (my.mul t a b) c))")
    lines = '%p = "my.mul"(%a, %b) : (i8, i8) -> i8', '%r = "my.add"(%c, %p) : (i8, i8) -> i8'
    assert names(optimized(function("%a: i8, %b: i8, %c: i8", "i8", *lines), dialects)) == ["my.mac"]


def test_an_op_that_may_be_poison_never_stands_for_one_that_is_not(table):
    definition = "(define (my.twice t a b) (arith.muli t (arith.subi t (arith.addi t a b) b) a))"
    dialects = table('"my.twice".operands = 2', definition)
    (cost := dialects[0].with_name("cost.toml")).write_text('[ops]\n"my.twice" = 1\n"arith.muli" = 9')
    text = """func.func @f(%a: i8, %n: i8) -> (i8, i8) {
      %b = arith.shli %a, %n : i8
      %p = "my.twice"(%a, %b) : (i8, i8) -> i8
      %q = arith.muli %a, %a : i8
      return %p, %q : i8, i8 }"""
    assert "arith.muli" in optimized(text, dialects, cost=cost)


def test_a_models_cases_correspond_by_name(table):
    dialects = table(
        '"my.less" = { operands = 2, attributes = ["how"], names.how = ["ult", "slt"], model = "arith.cmpi" }'
    )
    constants = "%a = arith.constant -1 : i8", "%b = arith.constant 1 : i8"
    for how, expected in enumerate(["false", "true"]):
        text = function("", "i1", *constants, f'%r = "my.less"(%a, %b) {{how = {how}}} : (i8, i8) -> i1')
        assert f"arith.constant {expected}" in optimized(text, dialects)


def test_a_word_of_a_dialects_own_is_not_taken_for_a_predicate_of_arith(table):
    fields = (
        '"my.cmp" = { operands = 2, attributes = ["how"], kinds.how = { text = "#my.how<{}>", words = ["lt", "eq"] } }'
    )
    dialects = table(fields, '(define (my.cmp t a b "eq") (arith.cmpi t a b "eq"))')
    text = function("%x: i8", "i1", '%r = "my.cmp"(%x, %x) {how = #my.how<eq>} : (i8, i8) -> i1')
    assert "arith.constant true" in optimized(text, dialects)


def test_a_rule_is_judged_in_the_cases_of_its_definitions_that_can_hold(table):
    definitions = """(define (my.rotate t x 0) x)
      (define (my.rotate t x k) (arith.ori t (arith.shli t x (Int t k)) (arith.shrui t x (Int t (- (width t) k))))
              :when ((> k 0) (< k (width t))))"""
    dialects = table('"my.rotate" = { operands = 1, attributes = ["by"], kinds.by = "integer" }', definitions)
    rules = """(rewrite (my.rotate "i8" (my.rotate "i8" x a) b) (my.rotate "i8" x (% (+ a b) 8)) :name "twice")
      (rewrite (my.rotate "i8" x a) (my.rotate "i8" x (+ a 1)) :name "further")"""
    assert [each.kind for each in check_rules(rules, dialects=dialects).values()] == ["proved", "refuted"]


def test_a_model_may_be_a_tensor_op(table):
    dialects = table('"my.neg" = { operands = 1, model = "stablehlo.negate" }')
    lines = (f'%{new} = "my.neg"(%{old}) : (tensor<4xi32>) -> tensor<4xi32>' for old, new in ("xa", "ab", "br"))
    assert names(optimized(function("%x: tensor<4xi32>", "tensor<4xi32>", *lines), dialects)) == ["my.neg"]


def test_a_defined_product_has_the_algebra_and_its_price(table):
    dialects = table(TENSOR_FIELDS, TENSOR_DEFINITIONS)
    square, thin = "tensor<64x64xf32>", "tensor<64x2xf32>"
    text = function(
        f"%a: {square}, %v: {thin}", thin,
        f'%p = "my.matmul"(%a, %a) : ({square}, {square}) -> {square}', f'%r = "my.dense"(%p, %v) : ({square}, {thin}) -> {thin}',
    )  # fmt: skip
    result = eggfold.optimize(text, dialects=dialects, cost="tensor", fast_math=True)
    assert result.report.flops == (2 * 64**3 + 4 * 64**2 + 128, 8 * 64**2 + 128)
    assert f"-> {square}" not in result.text and "stablehlo" not in result.text
    assert_equivalent(text, result.text, dialects=dialects, fast_math=True, examples=5)


@pytest.mark.parametrize(
    ("prices", "cost"), [("", 1), ('"arith.shli" = 10', 13), ('"arith.shli" = 10\n"logic.concat" = 2', 2)]
)
def test_the_price_is_that_of_the_definition_unless_the_op_has_its_own(prices, cost, tmp_path):
    (tmp_path / "cost.toml").write_text(f"[ops]\n{prices}")
    text = function("%a: i4", "i8", '%r = "logic.concat"(%a, %a) : (i4, i4) -> i8')
    program = read(text, tables=[LOGIC], allow_unregistered=True)
    with program.inside():
        assert score(program, load_cost(tmp_path / "cost.toml")).cost == 2 + cost  # the function and its return


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        ("(my.relu t (my.relu t x)) (my.relu t x) :when ((integer t))", "proved"),
        ("(my.relu t x) x", "refuted"),
        ("(my.matmul t (my.matmul u a b) c) (my.matmul t a (my.matmul _ b c)) :when ((= (element t) (element u)) (= (element u) (element (type-of a)))) :regroups", "proved"),
    ],
)  # fmt: skip
def test_rules_on_defined_tensor_ops_are_judged(rule, kind, table):
    (verdict,) = check_rules(f"(rewrite {rule})", dialects=table(TENSOR_FIELDS, TENSOR_DEFINITIONS)).values()
    assert verdict.kind == kind, verdict.detail


def test_an_attribute_is_any_integer_in_a_proof(table):
    dialects = table('"my.plus" = { operands = 1, attributes = ["k"], kinds.k = "integer" }', "(define (my.plus t x k) (arith.addi t x (Int t k)))")  # fmt: skip
    rules = (
        '(rewrite (my.plus "i8" x 256) x :name "wraps") (rewrite (my.plus "i8" x k) x :when ((> k 200)) :name "large")'
    )
    assert {name: each.kind for name, each in check_rules(rules, dialects=dialects).items()} == {"wraps": "proved", "large": "refuted"}  # fmt: skip


@pytest.mark.parametrize(
    ("definitions", "line", "cause"),
    [
        ("(define (my.f t x) (my.g t x))\n(define (my.g t x) (my.f t x))", 1, "is circular: 'my.[fg]' uses"),
        ("\n(define (my.f t x) (arith.addi t x (my.f t x)))", 2, "is circular: 'my.f' uses 'my.f'"),
        ("(define (my.f t x) x)\n(define (my.f t x) (arith.addi t x x))", 2, "two meanings .* and that at .*my.egg:1"),
        ("(define (my.add t x y) (arith.subi t x y))", 1, "two meanings: its table has model"),
        ("(define (arith.addi t x y) (arith.subi t x y))", 1, "two meanings: it is a reference op"),
        ("(define (my.f t x) (arith.addf t (arith.addi t x x) x))", 1, "ill-typed"),
        ("(define (my.f t x) (arith.trunci t x) :when ((> (width t) (width (type-of x)))))", 1, "ill-typed wherever"),
        ("(define (my.f t x) (arith.addi t x))", 1, "takes a type and 2 operands"),
        ("(define (my.f t x y) x)", 1, "takes a type and 1 operand"),
        ("(define (my.f t x) (arith.addi t x y))", 1, "unbound variable 'y'"),
        ("(define (my.f t x) (other.op t x))", 1, "'other.op' has no meaning"),
        ("(define (my.h t x) x)", 1, r"needs an entry under \[fields\]"),
        ("(define (my.f t (Int t 0)) (Int t 0))", 1, "a variable of its own"),
        ("(define (my.f t x) x :when ((= x (Int t 0))))", 1, "is on a value"),
        ("(define (my.f t x) (arith.divui t (Int t 1) x))", 1, "divides by an operand"),
        ("(rewrite (my.f t x) x)", 1, "holds only 'define'"),
        ("(define my.f x)", 1, "write a definition as"),
    ],
)
def test_a_mistake_gets_a_message_with_its_place(definitions, line, cause, table):
    fields = '"my.f".operands = 1\n"my.g".operands = 1\n"my.add" = { operands = 2, model = "arith.addi" }'
    with pytest.raises(eggfold.InputError, match=rf"my\.egg:{line}: error: .*{cause}"):
        eggfold.optimize("", dialects=table(fields, definitions))


def test_two_meanings_that_only_the_program_shows(table):
    definitions = (
        "(define (my.f t x) x :when ((> (width t) 70)))\n(define (my.f t x) (Int t 0) :when ((= 0 (% (width t) 11))))"
    )
    with pytest.raises(eggfold.InputError, match=r"my\.egg:2: error: 'my.f' has two meanings from \(i77\)"):
        eggfold.optimize(function("%x: i77", "i77", '%r = "my.f"(%x) : (i77) -> i77'), dialects=table('"my.f".operands = 1', definitions))  # fmt: skip


def test_definitions_as_windows_saves_them(tmp_path):
    for name in ("logic.toml", "definitions.egg"):
        (tmp_path / name).write_text("\ufeff" + LOGIC.with_name(name).read_text(), newline="\r\n")
    text = LOGIC.with_name("alu.mlir").read_text()
    assert (
        eggfold.optimize(text, dialects=[tmp_path / "logic.toml"]).text == eggfold.optimize(text, dialects=[LOGIC]).text
    )


@pytest.mark.parametrize(
    ("head", "fields", "cause"),
    [
        ("", '"my.f".operands = 1', "the op may have effects"),
        ('pure = ["my.f", "arith.mull"]', "", "'arith' has no such op; did you mean 'arith.mul"),
        ('pure = ["my.f"]\nwrites = ["my.f"]', "", "it is also under 'writes'"),
        ('pure = ["my.f"]', '"my.f" = { operands = 2, attributes = ["k"] }', "has 1 operands, not 2"),
        ('pure = ["my.f"]', '"my.f".operands = 1', "also has 'k'"),
        ('pure = ["my.f"]', '"my.f" = { attributes = ["k"], kinds.k = "list" }', "is 3 : i64, and not a list"),
        (
            'pure = ["my.f"]',
            '"my.f" = { attributes = ["k"], model = "arith.negi" }',
            "no op of arith, math or StableHLO",
        ),
        ('pure = ["my.f"]', '"my.f" = { attributes = ["k"], names.j = ["a"] }', "not among the op's attributes"),
        ('pure = ["my.f"]\ncommutative = ["my.f"]', '"my.f" = { operands = 1, attributes = ["k"] }', "two operands"),
    ],
)
def test_an_entry_that_can_have_no_effect_gets_a_warning(head, fields, cause, table):
    text = function("%x: i8", "i8", '%r = "my.f"(%x) {k = 3} : (i8) -> i8')
    (warning,) = eggfold.optimize(text, dialects=table(fields, head=head)).report.warnings
    assert re.search(rf"my\.toml: warning: .* has no effect: .*{cause}", warning)


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*/*.toml")), ids=lambda path: path.name)
def test_the_examples_get_no_warning(path):
    (program,) = path.parent.glob("*.mlir")
    assert not eggfold.optimize(program.read_text(), dialects=[path]).report.warnings


@pytest.mark.parametrize(
    ("old", "new"), [("copied_arguments", "copies"), ("fixed_by", "fixes_signature"), ("promises", "summaries")]
)
def test_a_function_role_of_format_1_is_migrated(old, new, table):
    (path,) = table("", head=f'format = 1\n[function."my.proc"]\n{old} = ["my.tag"]')
    assert read("", tables=[path]).tables["my.proc"].attributes["my.tag"].value == new
