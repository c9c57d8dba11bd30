"""The records of tensor ops. Folding and the prover both trust them, so the interpreter judges them here."""

from itertools import product

import numpy as np
import pytest
from support import read
from tensor_text import program

import eggfold
from eggfold.dialects.stablehlo.table import table
from eggfold.ir.io.text import new_context
from eggfold.ir.registered import is_registered
from eggfold.tensor.fold import fold, fold_any_size
from eggfold.tensor.operations import OPERATIONS
from eggfold.tensor.types import Tensor, dense
from eggfold.verify.check.inputs import Call, Scenario
from eggfold.verify.check.runs import entries_of, run
from eggfold.verify.interpret import scalars
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.values import POISON

# For each kind: its element type, the same in `arith`, and values on which signed and unsigned ops differ.
SAMPLES = {
    "float": ("f64", "f64", [0.5, 2.5, -1.75, 3.25]),
    "signed": ("i8", "i8", [3, 5, -7, 100]),
    "unsigned": ("ui8", "i8", [3, 5, 249, 100]),
    "boolean": ("i1", "i1", [0, 1]),
}
ROWS = [
    (name, kind, scalar)
    for name, each in OPERATIONS.items()
    for kind, scalar in each.scalars.items()
    if scalar and name not in ("stablehlo.compare", "stablehlo.select")
]


def interpreted(name, element, result, columns):
    type_ = f"<{len(columns[0])}x{element}>"
    lines = [f"%x{n} = constant dense<{list(column)}> : {type_}" for n, column in enumerate(columns)]
    names, gives = [f"%x{n}" for n in range(len(columns))], type_.replace(element, result)
    lines.append(f'%r = "{name}"({", ".join(names)}) : ({", ".join([type_] * len(columns))}) -> {gives}')
    interpreter = Interpreter(read(program("", gives, *lines)))
    *_, outcome = run(interpreter, Scenario([Call(entry, ()) for entry in entries_of(interpreter)]))
    return outcome.results[0].array.tolist()


@pytest.mark.parametrize(("name", "kind", "scalar"), ROWS)
def test_an_elementwise_op_applies_the_scalar_op_of_its_row(name, kind, scalar):
    element, signless, values = SAMPLES[kind]
    count, is_test = OPERATIONS[name].fields.operands, scalar == "math.isfinite"
    cases = [case for case in product(values, repeat=count) if "shift" not in name or 0 <= case[1] < 8]
    found = interpreted(name, element, "i1" if is_test else element, list(zip(*cases, strict=True)))
    bits = (lambda x: x) if kind == "float" else (lambda x: int(x) % 256)
    types = [signless] * count, ["i1" if is_test else signless]
    expected = [scalars.evaluate(scalar, {}, *types, list(map(bits, case))) for case in cases]
    assert POISON not in expected
    np.testing.assert_allclose(list(map(bits, found)), expected, rtol=1e-12)


def test_each_record_names_an_op_of_mlir_and_lists_of_a_table():
    context = new_context()
    for name, each in OPERATIONS.items():
        is_ours = "." not in name or name.startswith("lapack.")
        assert is_ours or is_registered(name, context), name
        assert set(each.traits) <= table().hints.keys(), name
        if each.fields:
            each.fields.check()
            assert is_ours or each.fields.attributes == sorted(each.fields.attributes), name


@pytest.mark.parametrize("folder", [fold, fold_any_size])
@pytest.mark.parametrize(("element", "dtype"), [("f32", "float32"), ("i32", "int32")])
def test_small_and_large_constants_fold_alike(folder, element, dtype):
    x, y = (np.arange(24, dtype=dtype).reshape(shape) - 9 for shape in ((3, 2, 4), (4, 3, 2)))
    a, b, one = dense(element, x), dense(element, y), dense(element, np.ones((), dtype))
    dot = folder("stablehlo.dot_general", Tensor((2, 3, 3), element), a, b, ((1,), (2,), (2,), (0,)), "")
    assert dot == dense(element, np.einsum("ibk,kjb->bij", x, y))
    for combiner, expected in (("add", x.sum((0, 2), dtype) + 1), ("maximum", x.max((0, 2)))):
        assert folder("stablehlo.reduce", Tensor((2,), element), a, one, (2, 0), combiner) == dense(element, expected)


@pytest.mark.parametrize(("start", "expected"), [(1, [0, 5, 6]), (2, [0, 0, 5]), (2**64 - 1, [0, 0, 0])])
def test_a_scatter_at_one_unsigned_index_drops_what_falls_outside(start, expected):
    x, updates = dense("i32", np.zeros(3, "int32")), dense("i32", np.array([5, 6], "int32"))
    starts, axes = dense("ui64", np.array([start], "uint64")), ((0,), (), (), (), (0,), 0)
    assert (
        fold("stablehlo.scatter", x.type, x, starts, updates, "false", axes, "false", "add").array.tolist() == expected
    )


def test_a_new_sum_of_a_large_constant_is_folded():
    weights = np.arange(128 * 64).reshape(128, 64) % 7
    text = program(
        "%x: <32x128xi32>",
        "<32xi32>",
        f"%w = constant dense<{weights.tolist()}> : <128x64xi32>; %zero = constant dense<0> : <i32>",
        "%p = dot_general %x, %w, contracting_dims = [1] x [0] : (<32x128xi32>, <128x64xi32>) -> <32x64xi32>",
        "%r = reduce(%p init: %zero) applies stablehlo.add across dimensions = [1] : (<32x64xi32>, <i32>) -> <32xi32>",
    )
    result = eggfold.optimize(text, cost="tensor").text
    assert "128x64" not in result
    assert weights.sum(1).astype("<i4").tobytes().hex().upper() in result
