"""Rules on tensors as a user writes them: lists, functions, sets, repeats, inferred types, and mistakes."""

import pytest
from support import eggfold_command
from tensor_text import ops_by_function, program

import eggfold

TRANSPOSES = program(
    "%x: <2x3x4xi32>",
    "<4x2x3xi32>",
    "%a = transpose %x, dims = [1, 2, 0] : (<2x3x4xi32>) -> <3x4x2xi32>",
    "%r = transpose %a, dims = [1, 2, 0] : (<3x4x2xi32>) -> <4x2x3xi32>",
)
DOT = "%r = dot_general %t, %b, contracting_dims = [1] x [0]{} : (<3x2xf32>, <2x5xf32>) -> <3x5xf32>"
TRANSPOSED = "%t = transpose %a, dims = [1, 0] : (<2x3xf32>) -> <3x2xf32>"
ABSORB = """(rewrite (stablehlo.dot_general t (stablehlo.transpose u a p) b [lb rb lc rc] precision)
                     (stablehlo.dot_general t a b [(compose p lb) rb (compose p lc) rc] precision)
                     :when ((= free (remove p (append lb lc))) (= free (sorted free))))"""
SUM_OF_NEGATED = """(rewrite (stablehlo.reduce t (stablehlo.negate u (stablehlo.negate u x)) (identity "add" t) d "add")
                             (stablehlo.reduce t x (identity "add" t) d "add"))"""


def alone(text, *rules, **options):
    return eggfold.optimize(text, rules=rules, default_rules=False, **options)


def ops(text, *rules, **options):
    return ops_by_function(alone(text, *rules, **options).text)["f"]


def reduction(combiner, start):
    return program(
        "%x: <2x3xi32>",
        "<2xi32>",
        "%a = negate %x : <2x3xi32>; %b = negate %a : <2x3xi32>",
        f"%z = constant dense<{start}> : <i32>",
        f"%r = reduce(%b init: %z) applies stablehlo.{combiner} across dimensions = [1] : (<2x3xi32>, <i32>) -> <2xi32>",
    )


def test_a_rule_computes_a_permutation_and_infers_the_type():
    rule = "(rewrite (stablehlo.transpose t (stablehlo.transpose u x p) q) (stablehlo.transpose _ x (compose p q)))"
    assert "transpose %arg0, dims = [2, 0, 1]" in alone(TRANSPOSES, rule).text


def test_a_rule_does_not_match_where_no_type_can_be_inferred():
    rule = "(rewrite (stablehlo.transpose t (stablehlo.transpose u x p) q) (stablehlo.transpose _ x [0 0 1]))"
    result = alone(TRANSPOSES, rule)
    assert (result.text.count("transpose"), "never matched" in result.report.warnings[0]) == (2, True)


@pytest.mark.parametrize(("other", "expected"), [("i8", ["addi", "extui"]), ("i16", ["extui", "extui", "addi"])])
def test_scalar_types_are_inferred_too(other, expected):
    rule = "(rewrite (arith.addi t (arith.extui t x) (arith.extui t y)) (arith.extui t (arith.addi _ x y)))"
    lines = f"%a = arith.extui %x : i8 to i32; %b = arith.extui %y : {other} to i32; %r = arith.addi %a, %b : i32"
    assert ops(program(f"%x: i8, %y: {other}", "i32", lines), rule) == expected


@pytest.mark.parametrize("precision", ["", ", precision = [DEFAULT, DEFAULT]", ", precision = [HIGHEST, HIGHEST]"])
def test_a_rule_takes_dimension_numbers_apart(precision):
    text = program("%a: <2x3xf32>, %b: <2x5xf32>", "<3x5xf32>", TRANSPOSED, DOT.format(precision))
    result = alone(text, ABSORB).text
    assert "dot_general %arg0, %arg1, contracting_dims = [0] x [0]" in result
    assert ("HIGHEST" in result) == ("HIGHEST" in precision)
    assert ("transpose" in alone(text, ABSORB.replace(" precision", "")).text) == ("HIGHEST" in precision)


def test_what_matches_does_not_depend_on_the_order_of_the_input():
    bodies = [DOT.format(", precision = [HIGHEST, HIGHEST]"), DOT.format("")]
    parts = [
        program("%a: <2x3xf32>, %b: <2x5xf32>", "<3x5xf32>", TRANSPOSED, body, name=name)
        for name, body in zip("fg", bodies, strict=True)
    ]
    for text in ("".join(parts), "".join(parts[::-1])):
        assert ops_by_function(alone(text, ABSORB).text) == {"f": ["dot_general"], "g": ["dot_general"]}


@pytest.mark.parametrize(("combiner", "start", "matches"), [("add", 0, True), ("add", 1, False), ("maximum", 0, False)])
def test_a_reduce_matches_by_its_combiner_and_its_identity(combiner, start, matches):
    text = alone(reduction(combiner, start), SUM_OF_NEGATED).text
    assert ("negate" not in text, f"applies stablehlo.{combiner}" in text) == (matches, True)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_a_set_and_a_repeat_stand_for_many_rules(count):
    rule = """(ops unary (stablehlo.exponential stablehlo.tanh))
    (rewrite (stablehlo.concatenate t (unary us xs) ... d) (unary t (stablehlo.concatenate _ xs ... d)))"""
    text = program(
        ", ".join(f"%x{i}: <{i + 1}xf32>" for i in range(count)),
        whole := f"<{count * (count + 1) // 2}xf32>",
        *(f"%a{i} = tanh %x{i} : <{i + 1}xf32>" for i in range(count)),
        f"%r = concatenate {', '.join(f'%a{i}' for i in range(count))}, dim = 0"
        f" : ({', '.join(f'<{i + 1}xf32>' for i in range(count))}) -> {whole}",
    )
    assert ops(text, rule) == ["concatenate", "tanh"]
    assert ops(text.replace("tanh", "exponential", 1), rule).count("tanh") == count - 1


def test_the_elementwise_set_carries_each_members_attributes():
    rule = """(rewrite (elementwise t (stablehlo.transpose us xs p) ...)
                       (stablehlo.transpose t (elementwise (with-shape t (compose (shape t) (inverse p))) xs ...) p))"""
    lines = (
        TRANSPOSED,
        TRANSPOSED.replace("%t", "%u").replace("%a", "%b"),
        "%r = compare LT, %t, %u : (<3x2xf32>, <3x2xf32>) -> <3x2xi1>",
    )
    text = alone(program("%a: <2x3xf32>, %b: <2x3xf32>", "<3x2xi1>", *lines), rule).text
    assert (text.count("transpose"), "LT, %arg0, %arg1" in text) == (1, True)


def test_one_rule_gives_two_results(tmp_path):
    rule = """(rule ((= e (stablehlo.dot t x v)) (= f (stablehlo.dot t x w)) (!= v w) (= t (tensor _ m n)))
               ((let both (stablehlo.dot _ x (stablehlo.concatenate _ v w 1)))
                (union e (stablehlo.slice _ both [m n] [0 0] [1 1]))
                (union f (stablehlo.slice _ both [m (* 2 n)] [0 n] [1 1]))) :name "side-by-side")"""
    dots = (f"%{r} = dot %x, %{w} : (<2x3xf32>, <3x4xf32>) -> <2x4xf32>" for r, w in ("rv", "sw"))
    text = program("%x: <2x3xf32>, %v: <3x4xf32>, %w: <3x4xf32>", "<2x4xf32>, <2x4xf32>", *dots)
    rule = rule.replace("(!= v w)", "(!= v w) (= n 4)")
    (tmp_path / "cost.toml").write_text('[ops]\n"stablehlo.dot" = 100')
    assert ops(text, rule, cost=tmp_path / "cost.toml", extractor="ilp") == ["concatenate", "dot", "slice", "slice"]


def test_a_users_function_is_called_and_its_failure_is_placed():
    def twice_over(permutation):
        return [permutation[each] for each in permutation]

    rule = "\n(rewrite (stablehlo.transpose t (stablehlo.transpose u x p) p) (stablehlo.transpose t x (twice-over p)))"
    assert "dims = [2, 0, 1]" in alone(TRANSPOSES, rule, functions=[twice_over]).text
    with pytest.raises(eggfold.InputError, match=r"<rules-1>:2: error: 'twice-over' failed on 3: TypeError"):
        alone(TRANSPOSES, rule.replace("over p", "over (rank t)"), functions=[twice_over])


@pytest.mark.parametrize(("option", "element", "fires"), [
    (":fast-math", "f32", False), (":fast-math", "i32", False), (":regroups", "f32", False), (":regroups", "i32", True),
])  # fmt: skip
def test_a_marked_rule_waits_for_fast_math(option, element, fires):
    rule = f"(rewrite (stablehlo.subtract t (stablehlo.add t x y) y) x {option})"
    t = f"<4x{element}>"
    text = program(f"%x: {t}, %y: {t}", t, f"%a = add %x, %y : {t}; %r = subtract %a, %y : {t}")
    assert (ops(text, rule) == []) == fires
    assert ops(text, rule, fast_math=True) == []


def test_dropping_a_variable_is_two_way_where_there_is_no_poison(tmp_path):
    rule = "(rewrite (stablehlo.subtract t (stablehlo.add t x y) x) (stablehlo.multiply t y (splat t 1)))"
    text = program("%x: <4xi8>, %y: <4xi8>", "<4xi8>", "%a = add %x, %y : <4xi8>; %r = subtract %a, %x : <4xi8>")
    (tmp_path / "cost.toml").write_text('[ops]\n"stablehlo.multiply" = 9')
    assert ops(text, rule, cost=tmp_path / "cost.toml") == ["add", "subtract"]


def test_a_table_declares_the_ops_of_a_users_dialect(tmp_path):
    (tmp_path / "my.toml").write_text("""pure = ["my.*"]
        [fields."my.roll"]
        operands = 1
        attributes = ["by", "mode"]
        kinds.by = "list"
        kinds.mode = { text = "#my.mode<{}>", words = ["wrap", "clip"] }
        defaults.mode = "#my.mode<wrap>"
    """)
    rule = '(rewrite (my.roll t (my.roll t x a "wrap") b) (my.roll t x (+ a b)))'
    first = '%a = "my.roll"(%x) {by = array<i64: 1, 2>} : (i8) -> i8'
    text = program(
        "%x: i8", "i8", first, '%r = "my.roll"(%a) {by = array<i64: 3, 4>, mode = #my.mode<wrap>} : (i8) -> i8'
    )
    assert "by = array<i64: 4, 6>" in alone(text, rule, dialects=[tmp_path / "my.toml"]).text
    assert ops(text.replace("wrap", "clip"), rule, dialects=[tmp_path / "my.toml"]) == ["roll", "roll"]


def test_what_encode_prints_of_tensor_ops_is_a_pattern_that_matches():
    text = reduction("maximum", 0) + program(
        "%a: <2x3xf32>, %b: <2x5xf32>", "<3x5xf32>", TRANSPOSED, DOT.format(", precision = [HIGH, HIGH]"), name="g"
    ) + program("", "<2xi8>", "%c = constant dense<[1, 2]> : <2xi8>; %r = abs %c : <2xi8>", name="h") + program(
        "", "<2xui8>", "%c = constant dense<200> : <2xui8>; %r = not %c : <2xui8>", name="i"
    )  # fmt: skip
    terms = [line for line in eggfold_command("encode", stdin=text).stdout.splitlines() if line.startswith("(")]
    assert [term.split()[0] for term in terms] == [f"(stablehlo.{op}" for op in ("reduce", "dot_general", "abs", "not")]
    rules = "(relation Seen (Value))" + "".join(f"\n(rule ((= e {term})) ((Seen e)))" for term in terms)
    assert alone(text, rules).report.warnings == []


def test_a_cost_function_sees_attributes_and_multiplies():
    seen = []
    text = program("%a: <2x3xf32>, %b: <2x5xf32>", "<3x5xf32>", TRANSPOSED, DOT.format(""))
    alone(text, ABSORB, cost=lambda op: seen.append(op) or 1)
    dots = [op for op in seen if op.name == "stablehlo.dot_general"]
    assert {op.multiplies for op in dots} == {30}
    assert len({str(op.attributes["dot_dimension_numbers"]) for op in dots}) == 2


MISTAKES = {
    "(stablehlo.transpose t x) x": "'stablehlo.transpose' takes a type, 1 operand and 'permutation', but has 2 fields",
    "(stablehlo.transpose t x 1) x": "takes a list of integers as 'permutation', not 1",
    "(stablehlo.transpose t p x) (stablehlo.transpose t x p)": "takes a value as operand 1, but 'x' is",
    "(stablehlo.negate x t) (stablehlo.abs t x)": "takes a type as its type, but 't' is a value",
    "(stablehlo.transpose t x p) (stablehlo.transpose t x (compse p p))": "did you mean 'compose'?",
    "(stablehlo.transpose t x p) (stablehlo.transpose t x (compose p))": "'compose' takes (items indices), but has 1",
    "(stablehlo.transpose t x p) (stablehlo.reshape _ (stablehlo.reshape _ x))": "write one in place of '_'",
    "(stablehlo.transpose t x p) (stablehlo.transpose t x _)": "'_' can stand only for the type of an op",
    "(stablehlo.transpose t x p) x :when ((= (compose p q) p))": "unbound variable 'q'",
    "(stablehlo.transpose t x [0 1) x": "expected ']', found ')'",
    "(stablehlo.dot_general t a b [lc rc]) a": "takes [lhs_batching_dimensions rhs_batching_dimensions",
    '(stablehlo.compare t x y "lt") x': "one of EQ, NE, GE, GT, LE, LT",
    '(stablehlo.reduce t x z d "max") x': "one of add, multiply, maximum",
    "(stablehlo.tranpose t x p) x": "did you mean 'stablehlo.transpose'?",
    "(stablehlo.negate t x) (elementwise t x)": "the set 'elementwise' must be on the left too",
    "(stablehlo.concatenate t xs ... d) xs": "cannot repeat xs",
    "(stablehlo.add t x (stablehlo.constant t v)) x": "can never match",
    "(stablehlo.while t x) x": "can never match",
    "(stablehlo.sort t x) x": "can never match",
    '(stablehlo.negate "f32" x) x': "can never match",
    '(arith.addi "i8" x (Int "i8" 200)) x': "can never match",
    "(arith.addf t x (Int t 0)) x": "can never match",
    "(arith.addi t x (arith.mulf t y z)) x": "can never match",
    "(arith.addi t x (Int t 0)) x :when ((float t))": "can never match",
    '(arith.addi "i32" (arith.muli "i64" x y) z) z': "can never match",
    "(stablehlo.transpose t x [0 0]) x": "can never match",
    "(stablehlo.and t x (Float t 1.0)) x": "can never match",
}


@pytest.mark.parametrize("rule", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_with_its_place_whatever_the_input(rule):
    messages = set()
    for text in ("", TRANSPOSES):
        with pytest.raises(eggfold.InputError) as error:
            alone(text, f"; mine\n(rewrite {rule})")
        messages.add(str(error.value))
    (message,) = messages
    assert message.startswith("<rules-1>:2: error: ")
    assert MISTAKES[rule] in message


def test_a_rule_that_needs_fast_math_says_so_without_it():
    rule = "(rewrite (stablehlo.transpose t (stablehlo.transpose u x p) q) (stablehlo.transpose t x (compose p q)) :fast-math)"
    assert "runs only under --fast-math" in alone(TRANSPOSES, rule).report.warnings[0]
    assert alone(TRANSPOSES, rule, fast_math=True).report.warnings == []
