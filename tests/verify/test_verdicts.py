"""Testing alone, with no solver, gives no false "no difference" and no false "different"."""

import random

import numpy as np
import pytest
from support import read

from eggfold.verify.check.equivalence import quick_check
from eggfold.verify.check.runs import entries_of
from eggfold.verify.interpret.arithmetic import REAL, ROUNDED
from eggfold.verify.interpret.interpreter import Interpreter

V, S, M = "tensor<8xf32>", "tensor<f32>", "tensor<?x?xf32>"
ZERO = f"%z = stablehlo.constant dense<0.0> : {S}"


def function(parameters, result, *lines):
    return "\n".join([f"func.func @f({parameters}) -> {result} {{", *lines, f"return %r : {result}", "}"])


def outcome(before, after, arithmetic=ROUNDED, sequences=200):
    programs = (read(each, allow_unregistered=True) for each in (before, after))
    return quick_check(*programs, random.Random(0), sequences, arithmetic).outcome


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def range_check(type_):
    def number(value):
        return f"{f'dense<{value}>' if '<' in type_ else value} : {type_}"

    lines = f"%a = arith.constant {number(1000)}", f"%b = arith.constant {number(500)}", f"%m = arith.subi %x, %a : {type_}"  # fmt: skip
    return function(f"%x: {type_}", type_.replace("i32", "i1"), *lines, f"%r = arith.cmpi ult, %m, %b : {type_}")


def loaded(type_, *lines):
    return function(f"%m: {type_}", "f32", "%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index", *lines)


def dimension(type_):
    dialect = type_.partition("<")[0]
    return function(f"%x: {type_}", "index", "%c = arith.constant 0 : index", f"%r = {dialect}.dim %x, %c : {type_}")


PRODUCT = function(
    f"%a: {M}, %b: {M}, %c: {M}",
    "index",
    f"%p = linalg.matmul ins(%a, %b : {M}, {M}) outs(%c : {M}) -> {M}",
    "%at = arith.constant 1 : index",
    f"%r = tensor.dim %a, %at : {M}",
)
STRIDED = "memref<2x2xf32, strided<[?, ?], offset: ?>>"
RARE_INPUTS = {
    "sum of constants": (range_check("i32"), "ult", "ule"),
    "sum of a tensor's constants": (range_check("tensor<16xi32>"), "ult", "ule"),
    "sum of a vector's constants": (range_check("vector<16xi32>"), "ult", "ule"),
    "high bits": (function("%x: tensor<4xui64>", "tensor<4xui64>", "%c = stablehlo.constant dense<1099511627776> : tensor<4xui64>", "%r = stablehlo.and %x, %c : tensor<4xui64>"), "1099511627776", "2199023255552"),
    "halves in a buffer": (loaded("memref<40xf32>", "%i = arith.constant 33 : index", "%x = memref.load %m[%i] : memref<40xf32>", "%r = math.round %x : f32"), "round", "roundeven"),
    "rounding twice": (function("%x: f64", "bf16", "%a = arith.truncf %x : f64 to f32", "%r = arith.truncf %a : f32 to bf16"), "%a : f32 to", "%x : f64 to"),
    "axes of a buffer": (dimension("memref<?x?xi8>"), "constant 0", "constant 1"),
    "axes of a tensor": (dimension("tensor<?x?x?xi8>"), "constant 0", "constant 2"),
    "sizes of a product": (PRODUCT, "dim %a", "dim %b"),
    "strides": (function(f"%m: {STRIDED}", "index", f"%b, %o, %n:2, %s:2 = memref.extract_strided_metadata %m : {STRIDED} -> memref<f32>, index, index, index, index, index", "%r = arith.addi %s#0, %s#0 : index"), "%s#0, %s#0", "%n#1, %n#1"),
}  # fmt: skip


@pytest.mark.parametrize("name", RARE_INPUTS)
def test_inputs_find_it(name):
    text, old, new = RARE_INPUTS[name]
    assert outcome(text, edited(text, old, new)) == "different"
    assert outcome(text, text, sequences=20) == "same"


def test_the_sizes_that_must_agree_are_learnt():
    (entry,) = entries_of(Interpreter(read(PRODUCT)))
    assert set(entry.groups) == {((0, 0), (2, 0)), ((0, 1), (1, 0)), ((1, 1), (2, 1))}


DOT = (
    f"stablehlo.dot_general %x, %y, contracting_dims = [0] x [0], precision = [{{0}}, {{0}}] : ({V}, {V}) -> {S}".format
)
TWO_DOTS = function(f"%x: {V}, %y: {V}", S, f"%a = {DOT('HIGHEST')}", f"%b = {DOT('DEFAULT').replace('%y', '%x')}", f"%r = stablehlo.add %a, %b : {S}")  # fmt: skip
TWINS = function("%x: f32, %y: f32", "f32", "%a = arith.mulf %x, %y : f32", "%b = arith.mulf %x, %y fastmath<afn> : f32", "%r = arith.subf %a, %b : f32")  # fmt: skip
LEEWAY = {
    "precision": (TWO_DOTS, "HIGHEST", "DEFAULT"),
    "one step of precision": (TWO_DOTS, "HIGHEST", "HIGH"),
    "flag": (TWINS, "%a, %b :", "%a, %b fastmath<contract> :"),
    "flag of a twin": (TWINS, "%x, %y :", "%x, %y fastmath<afn> :"),
    "flag on a vector": (TWINS.replace("f32", "vector<2xf32>"), "%a, %b :", "%a, %b fastmath<nsz> :"),
}


@pytest.mark.parametrize("arithmetic", [ROUNDED, REAL], ids=["exact", "fast math"])
@pytest.mark.parametrize("name", LEEWAY)
def test_leeway_may_go_but_not_come(name, arithmetic):
    text, old, new = LEEWAY[name]
    assert outcome(text, edited(text, old, new), arithmetic, 10) == "unknown"
    assert outcome(edited(text, old, new), text, arithmetic, 10) == "same"


@pytest.mark.parametrize("type_", ["f32", V])
def test_fast_math_does_not_allow_a_narrower_type(type_):
    half, (down, up) = type_.replace("f32", "f16"), ("arith.truncf", "arith.extf")
    exact = function(f"%x: {type_}", type_, f"%r = arith.mulf %x, %x : {type_}")
    lines = f"%h = {down} %x : {type_} to {half}", f"%p = arith.mulf %h, %h : {half}", f"%r = {up} %p : {half} to {type_}"  # fmt: skip
    assert outcome(exact, function(f"%x: {type_}", type_, *lines), REAL, 20) != "same"
    assert outcome(function(f"%x: {type_}", type_, *lines), exact, REAL, 20) == "same"


def test_a_mask_hides_nothing_and_rounding_still_passes():
    mask = f"%m = stablehlo.constant dense<{[0.0] + [-1e9] * 7}> : {V}"

    def scores(*lines):
        return function(f"%x: {V}, %y: {V}", V, mask, *lines, f"%r = stablehlo.add %s, %m : {V}")

    expanded = scores(f"%a = stablehlo.multiply %x, %x : {V}", f"%b = stablehlo.multiply %x, %y : {V}", f"%s = stablehlo.subtract %a, %b : {V}")  # fmt: skip
    factored = scores(f"%a = stablehlo.subtract %x, %y : {V}", f"%s = stablehlo.multiply %x, %a : {V}")
    assert outcome(expanded, factored, REAL) == "same"
    assert outcome(expanded, edited(factored, "subtract", "add"), REAL) == "different"


def test_an_infinity_that_no_result_depends_on_is_no_difference():
    head = "%z = arith.constant 0.0 : f32", "%c = arith.cmpf oeq, %y, %z : f32"
    guarded = "%r = scf.if %c -> f32 { scf.yield %z : f32 } else { %q = arith.divf %x, %y : f32 scf.yield %q : f32 }"
    before = function("%x: f32, %y: f32", "f32", *head, guarded)
    after = function("%x: f32, %y: f32", "f32", *head, "%q = arith.divf %x, %y : f32", "%r = arith.select %c, %z, %q : f32")  # fmt: skip
    assert outcome(before, after, REAL) == "same"
    assert outcome(before, edited(after, "%c, %z, %q", "%c, %q, %q"), REAL) == "different"


def reduced(name, numbers):
    constant = f"%c = stablehlo.constant dense<{numbers}> : tensor<{len(numbers)}xf32>"
    start = ZERO.replace("0.0", "1.0") if name == "multiply" else ZERO
    step = f"%r = stablehlo.reduce(%c init: %z) applies stablehlo.{name} across dimensions = [0] : (tensor<{len(numbers)}xf32>, {S}) -> {S}"  # fmt: skip
    return function("", S, constant, start, step)


def constant(number):
    return function("", S, f"%r = stablehlo.constant dense<{float(number):.9e}> : {S}")


def test_a_sum_may_be_folded_in_any_order():
    numbers = [0.1] * 1000
    stepwise = np.cumsum(np.float32(numbers))[-1]
    assert stepwise != np.float32(100)
    assert outcome(reduced("add", numbers), constant(stepwise), sequences=1) == "same"
    assert outcome(reduced("add", numbers), constant(stepwise - 0.1), sequences=1) == "different"
    assert outcome(reduced("add", [1.0, 2.0, 3.0]), constant(6.000001), sequences=1) == "different"


def test_a_sum_may_be_unrolled():
    halves = [f"%{name} = stablehlo.slice %x [{start}:{start + 4}] : ({V}) -> tensor<4xf32>" for name, start in (("a", 0), ("b", 4))]  # fmt: skip
    total = "%r = stablehlo.reduce(%{} init: %z) applies stablehlo.add across dimensions = [0] : ({}, {}) -> {}".format
    whole = function(f"%x: {V}", S, ZERO, total("x", V, S, S))
    split = function(f"%x: {V}", S, ZERO, *halves, "%h = stablehlo.add %a, %b : tensor<4xf32>", total("h", "tensor<4xf32>", S, S))  # fmt: skip
    assert outcome(whole, split) == "same"
    assert outcome(whole, edited(split, "%a, %b", "%a, %a")) == "different"


def test_another_order_of_a_product_is_no_witness():
    numbers = [1.1, 0.7, 1.3, 0.9, 1.7, 0.3, 1.9]
    orders = ([*numbers[at:], *numbers[:at]] for at in range(len(numbers)))
    found = {outcome(reduced("multiply", numbers), constant(np.cumprod(np.float32(each))[-1]), sequences=1) for each in orders}  # fmt: skip
    assert found == {"same", "unknown"}


def test_a_witness_does_not_rest_on_an_op_without_a_meaning():
    lines = '%a = "my.abs"(%x) : (i8) -> i8', '%b = "my.abs"(%a) : (i8) -> i8', "%s = arith.addi %x, %x : i8"
    text = function("%x: i8", "(i8, i8)", *lines).replace("return %r : (i8, i8)", "return %b, %s : i8, i8")
    assert outcome(text, edited(text, "return %b", "return %a")) == "unknown"
    assert outcome(text, edited(edited(text, "return %b", "return %a"), lines[1], "")) == "unknown"
    assert outcome(text, edited(text, "addi", "muli")) == "different"
