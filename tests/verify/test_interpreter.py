import math
import random
from fractions import Fraction

import numpy as np
import pytest
from case_files import CASES, outcomes, read

from eggfold.ir.io.text import print_module
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.scalars import evaluate
from eggfold.verify.interpret.values import POISON, Aborted, OutOfSteps, Undefined, Unsupported, refines

NSW, NUW = ({"overflowFlags": f"#arith.overflow<{flag}>"} for flag in ("nsw", "nuw"))


@pytest.mark.parametrize("name", CASES)
def test_case_gives_what_its_header_says(name):
    CASES[name].assert_behaves(CASES[name].text, allow_unregistered=True)


@pytest.mark.parametrize("name", CASES)
def test_case_runs_with_no_dialect_registered(name):
    generic = print_module(read(CASES[name].text, allow_unregistered=True).module, generic=True)
    CASES[name].assert_behaves(generic, foreign=True)


@pytest.mark.parametrize(
    ("name", "attributes", "signature", "operands", "expected"),
    [
        ("arith.addi", {}, "i8 i8 i8", (127, 1), 128),
        ("arith.addi", NSW, "i8 i8 i8", (127, 1), POISON),
        ("arith.addi", NSW, "i8 i8 i8", (255, 1), 0),
        ("arith.subi", NUW, "i8 i8 i8", (0, 1), POISON),
        ("llvm.mul", {"overflowFlags": "2 : i32"}, "i8 i8 i8", (16, 16), POISON),
        ("arith.shli", {}, "i8 i8 i8", (1, 8), POISON),
        ("arith.shli", NSW, "i8 i8 i8", (64, 1), POISON),
        ("arith.shrsi", {}, "i8 i8 i8", (128, 7), 255),
        ("arith.shrui", {"isExact": "unit"}, "i8 i8 i8", (3, 1), POISON),
        ("arith.divsi", {}, "i8 i8 i8", (249, 2), 253),
        ("arith.floordivsi", {}, "i8 i8 i8", (249, 2), 252),
        ("arith.remsi", {}, "i8 i8 i8", (249, 2), 255),
        ("arith.ceildivui", {}, "i8 i8 i8", (255, 2), 128),
        ("arith.divui", {}, "i8 i8 i8", (POISON, 2), POISON),
        ("llvm.or", {"isDisjoint": "unit"}, "i8 i8 i8", (3, 1), POISON),
        ("llvm.zext", {"nonNeg": "unit"}, "i8 i16", (128,), POISON),
        ("arith.trunci", NSW, "i16 i8", (128,), POISON),
        ("arith.extsi", {}, "i1 i128", (1,), 2**128 - 1),
        ("arith.select", {}, "i1 i8 i8 i8", (1, 5, POISON), 5),
        ("arith.cmpi", {"predicate": "2 : i64"}, "i8 i8 i1", (255, 0), 1),
        ("index.cmp", {"pred": "#index<cmp_predicate ult>"}, "index index i1", (2**63, 0), 0),
        ("index.floordivs", {}, "index index index", (2**64 - 1, 2), 2**64 - 1),
        ("math.cttz", {}, "i8 i8", (0,), 8),
        ("math.ipowi", {}, "i8 i8 i8", (255, 253), 255),
        ("arith.addf", {}, "f32 f32 f32", (-0.0, 0.0), 0.0),
        ("arith.addf", {}, "f16 f16 f16", (65504.0, 16.0), math.inf),
        ("arith.addf", {}, "bf16 bf16 bf16", (256.0, 1.0), 256.0),
        ("arith.divf", {}, "f32 f32 f32", (1.0, -0.0), -math.inf),
        ("arith.divf", {"fastmath": "#arith.fastmath<nnan>"}, "f32 f32 f32", (0.0, 0.0), POISON),
        ("arith.minimumf", {}, "f32 f32 f32", (0.0, -0.0), -0.0),
        ("arith.maxnumf", {}, "f32 f32 f32", (math.nan, 1.0), 1.0),
        ("arith.cmpf", {"predicate": "6 : i64"}, "f32 f32 i1", (math.nan, 1.0), 0),
        ("arith.cmpf", {"predicate": "13 : i64"}, "f32 f32 i1", (math.nan, 1.0), 1),
        ("arith.fptosi", {}, "f32 i8", (128.0,), POISON),
        ("arith.fptoui", {}, "f32 i8", (-0.5,), 0),
        ("arith.uitofp", {}, "i64 f32", (2**63 + 2**39 + 1,), 2.0**63 + 2.0**40),  # wrong if rounded twice
        ("arith.truncf", {"roundingmode": "3 : i32"}, "f32 f16", (1e9,), 65504.0),
        ("arith.bitcast", {}, "f32 i32", (-0.0,), 2**31),
        ("math.fma", {}, "f64 f64 f64 f64", (1 + 2.0**-30, 1 - 2.0**-30, -1.0), -(2.0**-60)),
        ("math.round", {}, "f32 f32", (-2.5,), -3.0),
        ("math.log", {}, "f32 f32", (0.0,), -math.inf),
    ],
)
def test_scalar_op(name, attributes, signature, operands, expected):
    *ins, out = signature.split()
    assert repr(evaluate(name, attributes, ins, [out], operands)) == repr(expected)


@pytest.mark.parametrize("operands", [(1, 0), (128, 255), (1, POISON), (POISON, 255)])
@pytest.mark.parametrize("name", ["arith.divsi", "arith.ceildivsi", "llvm.srem"])
def test_division_is_undefined(name, operands):
    with pytest.raises(Undefined):
        evaluate(name, {}, ["i8", "i8"], ["i8"], operands)


def test_op_on_vectors_is_not_scalar():
    with pytest.raises(Unsupported):
        evaluate("arith.addi", {}, ["vector<2xi8>"] * 2, ["vector<2xi8>"], (0, 0))


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("f32", np.float32)])
def test_exact_rounding_agrees_with_numpy(name, dtype):
    rng, form = random.Random(0), FORMATS[name]
    for _ in range(2000):
        value = math.ldexp(rng.uniform(-1, 1), rng.randint(-form.max_exponent - 30, form.max_exponent + 2))
        with np.errstate(over="ignore"):
            assert repr(form.round(Fraction(value))) == repr(float(dtype(value)))


def main(body):
    return f"func.func @main(%x: i32, %i: index) {{\n{body}\nreturn\n}}"


@pytest.mark.parametrize(
    ("body", "stop"),
    [
        ("cf.br ^a\n^a: cf.br ^a\n^b:", OutOfSteps),
        ("call @main(%x, %i) : (i32, index) -> ()", OutOfSteps),
        ("%p = ub.poison : i1\nscf.if %p {}", Undefined),
        ("%m = memref.alloc() : memref<4xi32>\nmemref.store %x, %m[%i] : memref<4xi32>", Undefined),
        (
            "%m = memref.alloc() : memref<i32>\nmemref.dealloc %m : memref<i32>\nmemref.load %m[] : memref<i32>",
            Undefined,
        ),
        ('%no = arith.constant false\ncf.assert %no, "no"', Aborted),
    ],
)
def test_call_that_does_not_return(body, stop):
    assert isinstance(outcomes(main(body), "main(1, 4)")[-1].stop, stop)


def test_llvm_memory_is_bytes():
    text = """
    llvm.mlir.global internal constant @text("\\01\\02\\03\\04\\05")
    llvm.func @main(%at: i64) -> i16 {
      %one = llvm.mlir.constant(1 : i32) : i32
      %slot = llvm.alloca %one x !llvm.ptr : (i32) -> !llvm.ptr
      %text = llvm.mlir.addressof @text : !llvm.ptr
      llvm.store %text, %slot : !llvm.ptr, !llvm.ptr
      %base = llvm.load %slot : !llvm.ptr -> !llvm.ptr
      %cell = llvm.getelementptr %base[%at] : (!llvm.ptr, i64) -> !llvm.ptr, i16
      %value = llvm.load %cell : !llvm.ptr -> i16
      llvm.return %value : i16
    }"""
    _, inside, outside = outcomes(text, "main(1); main(2)")
    assert inside.results == [0x0403]
    assert isinstance(outside.stop, Undefined)


def test_refinement_goes_one_way():
    assert refines([POISON, math.nan], [3, -math.nan])
    assert not refines([3], [POISON])
    assert not refines([0.0], [-0.0])
