"""Modules run and timed on a real back end."""

import math
import time

import numpy as np
import pytest

from eggfold.verify.measure.backends import CannotRun
from eggfold.verify.measure.programs import measure
from eggfold.verify.measure.timing import error, fastest_times


def binary(op, type_="tensor<4x4xf32>", name="f", attributes=""):
    return f"""func.func @{name}(%a: {type_} {attributes}, %b: {type_}) -> {type_} {{
      %0 = stablehlo.{op} %a, %b : {type_}
      return %0 : {type_}
    }}"""


@pytest.mark.parametrize("backend", ["xla", "iree"])
def test_a_wrong_module_shows_in_its_error(backend):
    given, wrong, again = measure([binary("add"), binary("subtract"), binary("add")], backend, seconds=0)
    assert (given.error, again) == (0, given)
    assert wrong.error > 0.1 and 0 < wrong.seconds < math.inf


@pytest.mark.parametrize("element", ["f64", "bf16", "ui32", "i64", "complex<f32>"])
def test_other_types_and_donated_arguments(element):
    texts = [
        binary(op, f"tensor<4x{element}>", attributes="{tf.aliasing_output = 0 : i32}") for op in ("add", "multiply")
    ]
    assert [each.error > 0 for each in measure(texts, "xla", seconds=0)] == [False, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (binary("add", "tensor<?xf32>"), "static shape"),
        (binary("add", "tensor<100000x100000xf32>"), "limit"),
        (binary("add") + binary("add", name="g"), "none is @main"),
        ("func.func @main() -> i32 { %0 = llvm.mlir.undef : i32\n return %0 : i32 }", "XLA cannot compile"),
    ],
)
def test_what_cannot_run_says_why(text, cause):
    with pytest.raises(CannotRun, match=cause):
        measure([text], "xla")


@pytest.mark.parametrize(
    ("expected", "actual", "distance"),
    [
        ([4.0, 1.0], [4.0, 2.0], 0.25),
        ([np.nan, np.inf, 2.0], [np.nan, np.inf, 1.0], 0.5),
        ([1.0, 1.0], [1.0, np.nan], math.inf),
        ([np.inf], [-np.inf], math.inf),
        ([0.0], [1e-9], math.inf),
        ([10**9, 1], [10**9, 2], math.inf),
        ([], [], 0),
    ],
)
def test_error(expected, actual, distance):
    assert error([np.array(expected)], [np.array(actual)]) == distance


def test_each_time_belongs_to_its_call():
    slow, quick = fastest_times([lambda: time.sleep(0.01), lambda: None], seconds=0)
    assert quick < 0.01 <= slow


def test_an_argument_that_iree_overwrites_is_no_error():
    t = "tensor<64x64xi32>"
    text = f"""func.func @f(%a: {t}, %c: {t}) -> {t} {{
      %0 = linalg.matmul ins(%a, %a : {t}, {t}) outs(%c : {t}) -> {t}
      return %0 : {t}
    }}"""
    assert [each.error for each in measure([text, f"{text}\n"], "iree", seconds=0)] == [0, 0]
