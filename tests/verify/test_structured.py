"""The interpreter on loop nests, structured ops, views and vectors."""

import random
import runpy

import pytest
from support import ROOT, SCALE, needs, pipe, read

from eggfold.ir.io.text import print_module
from eggfold.verify.check.equivalence import check, quick_check
from eggfold.verify.generate.programs import generate

BUFFER, TENSOR, VECTOR = "memref<3x4xi32>", "tensor<3x4xi32>", "vector<4xi32>"
MASK = "vector<4xi1>"
ROWS = "memref<2x4xi32, strided<[4, 1], offset: {}>>"


def function(body, *results):
    """Each result is a name and a type."""
    names, types = (", ".join(each.split(": ")[at] for each in results) for at in (0, 1))
    constants = "\n".join(f"%c{number} = arith.constant {number} : index" for number in range(4))
    return f"""func.func @main(%m: {BUFFER}, %t: {TENSOR}, %x: i32) -> ({types}) {{
        {constants}
        %v = vector.load %m[%c1, %c0] : {BUFFER}, {VECTOR}
        %k = vector.create_mask %c3 : {MASK}
        {body}
        return {names}{" : " * bool(results)}{types} }}"""


def stored(text):
    """The vector that the op gives goes into the buffer."""
    return function(f"%r = {text}\nvector.store %r, %m[%c2, %c0] : {BUFFER}, {VECTOR}")


OFFSETS = f"%o = arith.constant dense<[2, 0, 7, 5]> : {VECTOR}\n"
# Ops that no generated program has.
RARE = {
    "maskedload": stored(f"vector.maskedload %m[%c0, %c1], %k, %v : {BUFFER}, {MASK}, {VECTOR} into {VECTOR}"),
    "maskedstore": function(f"vector.maskedstore %m[%c0, %c1], %k, %v : {BUFFER}, {MASK}, {VECTOR}"),
    "gather": stored(f"vector.gather %m[%c0, %c1][%o], %k, %v : {BUFFER}, {VECTOR}, {MASK}, {VECTOR} into {VECTOR}").replace("%r =", OFFSETS + "%r ="),
    "scatter": function(f"{OFFSETS}vector.scatter %m[%c0, %c1][%o], %k, %v : {BUFFER}, {VECTOR}, {MASK}, {VECTOR}"),
    "broadcasting read": stored(f"vector.transfer_read %m[%c1, %c2], %x {{in_bounds = [true], permutation_map = affine_map<(a, b) -> (0)>}} : {BUFFER}, {VECTOR}"),
    "affine vectors": function(f"%r = affine.vector_load %m[2, 0] : {BUFFER}, {VECTOR}\naffine.vector_store %r, %m[0, 0] : {BUFFER}, {VECTOR}"),
    "interleaving": function(f"%a, %b = vector.deinterleave %v : {VECTOR} -> vector<2xi32>\n%r = vector.interleave %b, %a : vector<2xi32> -> {VECTOR}\nvector.store %r, %m[%c0, %c0] : {BUFFER}, {VECTOR}"),
    "elements": function(f"%e:4 = vector.to_elements %v : {VECTOR}\n%r = vector.from_elements %e#3, %x, %e#0, %e#0 : {VECTOR}\nvector.store %r, %m[%c0, %c0] : {BUFFER}, {VECTOR}"),
    "step": stored(f"arith.index_cast %s : vector<4xindex> to {VECTOR}").replace("%r =", "%s = vector.step : vector<4xindex>\n%r ="),
    "mask": function(f"%r = vector.mask %k {{ vector.reduction <xor>, %v : {VECTOR} into i32 }} : {MASK} -> i32", "%r: i32"),
    "atomic": function(f"%r = memref.atomic_rmw minu %x, %m[%c1, %c2] : (i32, {BUFFER}) -> i32\n%s = memref.atomic_rmw maxs %x, %m[%c0, %c2] : (i32, {BUFFER}) -> i32", "%r: i32"),
    "transposed": function(f"%w = memref.transpose %m (i, j) -> (j, i) : {BUFFER} to memref<4x3xi32, strided<[1, 4]>>\nmemref.store %x, %w[%c3, %c1] : memref<4x3xi32, strided<[1, 4]>>"),
    "dropped dimension": function(f"%w = memref.subview %m[0, 2] [3, 1] [1, 1] : {BUFFER} to memref<3xi32, strided<[4], offset: 2>>\nlinalg.fill ins(%x : i32) outs(%w : memref<3xi32, strided<[4], offset: 2>>)"),
    "reshape": function(f"%s = tensor.from_elements %c2, %c3, %c2 : tensor<3xindex>\n%r = tensor.reshape %t(%s) : ({TENSOR}, tensor<3xindex>) -> tensor<2x3x2xi32>", "%r: tensor<2x3x2xi32>"),
    "splat": function("%r = tensor.splat %x : tensor<2xi32>", "%r: tensor<2xi32>"),
}  # fmt: skip


@pytest.fixture(scope="module")
def compare():
    return runpy.run_path(str(ROOT / "bench/interpreter_vs_mlir.py"))["compare"]


@needs("mlir-opt-22", "mlir-runner-22")
@pytest.mark.parametrize("dialects", ["affine", "linalg"])
@pytest.mark.parametrize("seed", range(4 * SCALE))
def test_generated_programs_run_as_in_mlir(compare, dialects, seed):
    outcome, details = compare(generate(random.Random(seed), dialects), seed)
    if "submit a bug report" in details:
        pytest.skip("MLIR crashes on it")
    assert outcome in ("agree", "differ where the order of a sum is open"), details


@needs("mlir-opt-22", "mlir-runner-22")
@pytest.mark.parametrize("name", RARE)
def test_rare_ops_run_as_in_mlir(compare, name):
    assert compare(RARE[name], 0) == ("agree", "")


@needs("mlir-opt-22")
@pytest.mark.parametrize("dialects", ["func", "llvm", "arith", "affine", "linalg"])
def test_generated_programs_parse_in_mlir_22(dialects):
    texts = [generate(random.Random(seed), dialects) for seed in range(100 * SCALE)]
    assert pipe("\n// -----\n".join(texts), ["mlir-opt-22", "--split-input-file"]).count("// -----") == len(texts) - 1


@needs("mlir-opt-22")
def test_util_programs_parse_there_in_generic_form():
    modules = (read(generate(random.Random(seed), "util")).module for seed in range(60 * SCALE))
    text = "\n// -----\n".join(print_module(each, generic=True) for each in modules)
    assert (
        pipe(text, ["mlir-opt-22", "--split-input-file", "--allow-unregistered-dialect"]).count("// -----")
        == 60 * SCALE - 1
    )


@needs("mlir-opt-22")
@pytest.mark.parametrize("dialects", ["affine", "linalg"])
def test_foreign_modules_run_alike(dialects):
    for rng in map(random.Random, range(8 * SCALE)):
        after = pipe(text := generate(rng, dialects), ["mlir-opt-22", "--mlir-print-op-generic"])
        assert quick_check(read(text), read(after, foreign=True), rng, 2).outcome == "same", text


SHIFT = f"""LOOP {{ %a = affine.load %m[0, %i] : {BUFFER}
    affine.store %a, %m[0, %i + STEP] : {BUFFER} }}"""
HALF_SET = f"""%e = tensor.empty() : {TENSOR}
    %r = tensor.insert %x into DESTINATION[%c0, %c1] : {TENSOR}"""
UPPER, LOWER = (f"%w{at} = memref.subview %m[{at}, 0] [2, 4] [1, 1] : {BUFFER} to {ROWS.format(4 * at)}\n" for at in (0, 1))  # fmt: skip
COUNTER = """ml_program.global private mutable @count(0 : i32) : i32
    func.func private @each()
    func.func @on_item(%x: i32) { ml_program.global_store @count = %x : i32
        return }
    func.func @count_items() -> i32 { %zero = arith.constant 0 : i32
        ml_program.global_store @count = %zero : i32
        call @each() : () -> ()
        %n = ml_program.global_load @count : i32
        return %n : i32 }"""


def shift(loop, step):
    return function(SHIFT.replace("LOOP", loop).replace("STEP", str(step)))


def half_set(destination):
    return function(HALF_SET.replace("DESTINATION", destination), f"%r: {TENSOR}")


def summed(order):
    ins = "ins(%t : tensor<3x4xf32>) outs(%s : tensor<f32>)"
    return f"""func.func @f(%t: tensor<3x4xf32>, %s: tensor<f32>) -> tensor<f32> {{
        %r = linalg.generic {{indexing_maps = [affine_map<({order}) -> (i, j)>, affine_map<(i, j) -> ()>],
                iterator_types = ["reduction", "reduction"]}} {ins} {{ ^bb0(%a: f32, %b: f32):
            %c = arith.addf %a, %b : f32
            linalg.yield %c : f32 }} -> tensor<f32>
        return %r : tensor<f32> }}"""


SERIAL, PARALLEL = "affine.for %i = 0 to 3", "affine.parallel (%i) = (0) to (3)"
READ = stored(f"vector.transfer_read %m[%c0, %c1], %x {{in_bounds = [false]}} : {BUFFER}, {VECTOR}")
ROW = "tensor<1x4xi32>"
TOP = f"tensor.extract_slice %t[0, 0] [1, 4] [1, 1] : {TENSOR} to {ROW}"
BESIDE_UNSET = f"""%a = {TOP}
    %e = tensor.empty() : tensor<2x4xi32>
    %b = tensor.concat dim(0) %a, %e : ({ROW}, tensor<2x4xi32>) -> {TENSOR}
    %r = {TOP.replace("%t[", "%b[")}"""
SAME = {
    "a row beside others that are not set": (function(f"%r = {TOP}", f"%r: {ROW}"), function(BESIDE_UNSET, f"%r: {ROW}")),
    "independent iterations in parallel": (shift(SERIAL, 0), shift(PARALLEL, 0)),
    "elements that were not set get values": (half_set("%e"), half_set("%t")),
    "a view of all of a buffer is returned for a buffer": (
        function("%r = memref.alloc() : memref<2xi32>", "%r: memref<2xi32>"),
        function("%a = memref.alloc() : memref<2x1xi32>\n%r = memref.collapse_shape %a [[0, 1]] : memref<2x1xi32> into memref<2xi32>", "%r: memref<2xi32>"),
    ),
    "no callback is promised": (COUNTER.replace("@each()\n", "@each() attributes {nocallback}\n"), COUNTER.replace("@each()\n", "@each() attributes {nocallback}\n").replace("return %n", "return %zero")),
}  # fmt: skip
# The modules, and what the report says.
DIFFERENT = {
    "a dependence in parallel": (shift(SERIAL, 1), shift(PARALLEL, 1), "a data race"),
    "elements are lost": (half_set("%t"), half_set("%e"), "returns poison at"),
    "a false promise of bounds": (READ, READ.replace("[false]", "[true]"), "out of bounds"),
    "a copy onto itself": (function(""), function(f"{UPPER}{LOWER}linalg.copy ins(%w0 : {ROWS.format(0)}) outs(%w1 : {ROWS.format(4)})"), "overlaps"),
    "a sum is a product": (summed("i, j"), summed("i, j").replace("addf", "mulf"), "returns"),
    "a load is forwarded past a callback": (COUNTER, COUNTER.replace("return %n", "return %zero"), "a call back of on_item("),
}  # fmt: skip


@pytest.mark.parametrize("name", SAME)
def test_right_changes_pass(name):
    verdict = quick_check(*map(read, SAME[name]), random.Random(0), 30)
    assert verdict.outcome == "same", verdict.message


@pytest.mark.parametrize("name", DIFFERENT)
def test_wrong_changes_are_found(name):
    before, after, words = DIFFERENT[name]
    verdict = quick_check(read(before), read(after), random.Random(0), 60)
    assert verdict.outcome == "different"
    assert words in verdict.message


def test_a_malformed_foreign_op_gets_no_verdict():
    text = """
        "func.func"() <{function_type = (memref<4xi32>) -> (), sym_name = "f"}> ({ ^bb0(%m: memref<4xi32>):
        %0 = "affine.load"(%m) <{map = affine_map<() -> (0, 1)>}> : (memref<4xi32>) -> i32
        "func.return"() : () -> () }) : () -> ()"""
    verdict = check(read(text, foreign=True), read(text, foreign=True), examples=2)
    assert verdict.outcome == "unknown"
    assert "'affine.load'" in verdict.message


def test_a_sum_in_another_order_is_no_difference():
    assert check(read(summed("i, j")), read(summed("j, i")), examples=20).outcome != "different"
