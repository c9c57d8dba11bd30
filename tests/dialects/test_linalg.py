"""linalg's definitions against IREE, and the price and the algebra that they give it."""

import numpy as np
import pytest
from linalg_programs import Function, maps_of
from support import read

import eggfold
from eggfold.dialects.linalg.reading import nest_of
from eggfold.dialects.linalg.writing import generic
from eggfold.extract.cost import flop_count
from eggfold.extract.memory import peak_memory
from eggfold.extract.score import score
from eggfold.ir.model import walk
from eggfold.rules.language.definition_files import definitions_of
from eggfold.rules.language.definitions import Definitions
from eggfold.rules.language.expansion import expanded
from eggfold.rules.linalg.nests import Scalar, operand
from eggfold.rules.linalg.scalars import reference_ops, scalar_op
from eggfold.tensor.operations import OPERATIONS
from eggfold.verify.check.inputs import Call, Scenario
from eggfold.verify.check.runs import entries_of, run
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.tensors import Tensor, element_of
from eggfold.verify.measure.backends import compile_for
from eggfold.verify.measure.programs import DTYPES

ADD, SUM = "%r = arith.addf %a, %b : f32", "%r = arith.addf %out, %a : f32"
PRODUCT = ("%p = arith.mulf %b, %a : f32", "%r = arith.addf %p, %out : f32")


def inputs_for(function):
    """Floats of both signs, and small integers, some of which are equal."""
    random = np.random.default_rng(0)
    drawn = (
        random.normal(size=x.shape) if x.element[0] == "f" else random.integers(-2, 3, x.shape)
        for x in function.arguments
    )
    return [np.asarray(each, DTYPES[x.element]) for each, x in zip(drawn, function.arguments, strict=True)]


def on_iree(text, inputs):
    pytest.importorskip("iree.runtime")
    return [np.array(each.to_host()) for each in compile_for("iree", text, "main")([x.copy() for x in inputs])()]


def by_definitions(text, function, inputs):
    with expanded(program := read(text)):
        block = program.root.regions[0][0].ops[0].regions[0][0]
        block.set_ops([op for op in block.ops if op.name != "tensor.empty"])
        assert not {op.name for op in walk(program.root) if op.dialect in ("linalg", "tensor")}
        interpreter = Interpreter(program)
        given = tuple(Tensor(element_of(x.element), each) for x, each in zip(function.arguments, inputs, strict=True))
        *_, outcome = run(interpreter, Scenario([Call(entries_of(interpreter)[0], given)]))
    return [each.array for each in outcome.results]


def named_ops(f):
    a, b, c, v, w = f.argument(3, 3), f.argument(3, 3), f.argument(3, 3), f.argument(3), f.argument(3)
    p, q, rows = f.argument(2, 3, 3), f.argument(2, 3, 3), f.argument(2, 3)
    narrow = f.argument(3, 3, element="i8")
    yield f.op(f"tensor.collapse_shape {p.name} [[0, 1], [2]] : {p.type} into {{t}}", (6, 3))
    yield f.op(f"tensor.expand_shape {v.name} [[0, 1]] output_shape [3, 1] : {v.type} into {{t}}", (3, 1))
    yield f.op(f"tensor.extract_slice {p.name}[1, 0, 1] [1, 2, 2] [1, 2, 1] : {p.type} to {{t}}", (2, 2))
    yield f.op(f"tensor.concat dim(0) {a.name}, {rows.name} : ({a.type}, {rows.type}) -> {{t}}", (5, 3))
    yield f.fill(2, number="1.5")
    yield f.named("copy", [a], f.empty(3, 3))
    yield f.named("transpose", [p], f.empty(3, 3, 2), "permutation = [1, 2, 0]")
    yield f.named("broadcast", [rows], f.empty(2, 3, 3), "dimensions = [1]")
    yield f.named("dot", [v, w], f.fill(number="2.0"))
    yield f.named("matvec", [a, v], w)
    yield f.named("vecmat", [v, a], f.fill(3))
    yield f.matmul(a, b, c)
    yield f.named("matmul", [narrow, narrow], f.fill(3, 3, number="-7", element="i32"))
    yield f.named("batch_matvec", [p, rows], f.fill(2, 3))
    yield f.named("batch_vecmat", [rows, p], f.fill(2, 3))
    yield f.named("batch_matmul", [p, q], f.fill(2, 3, 3))
    yield f.named(f"matmul indexing_maps = {maps_of('ik,jk->ij')[0]}", [a, b], f.fill(3, 3))
    yield f.named(f"batch_matmul indexing_maps = {maps_of('bki,bkj->bij')[0]}", [p, q], f.fill(2, 3, 3))
    yield f.named(f"contract indexing_maps = {maps_of('bik,kj->jbi')[0]}", [p, a], f.fill(3, 2, 3))
    yield f.named("elementwise <sub>", [a, b], f.empty(3, 3))
    yield f.named("map {arith.subf}", [a, b], f.empty(3, 3), "")
    yield f.named("reduce {arith.maximumf}", [p], f.fill(3, number="0.5"), "dimensions = [0, 2]")


def generics(f):
    x, y, v, column = f.argument(3, 3), f.argument(3, 3), f.argument(3), f.argument(3, 1)
    p, n = f.argument(2, 3, 3), f.argument(3, 3, element="i32")
    out, integers = f.empty(3, 3), f.empty(3, 3, element="i32")
    yield f.generic("->ij", [], out, "%r = arith.constant -2.5 : f32")
    yield f.generic("->ij", [], integers, "%r = arith.constant -3 : i32")
    yield f.generic("->ji", [], integers, "%i = linalg.index 1 : index", "%r = arith.index_cast %i : index to i32")
    yield f.generic("ijk->kij", [p], f.empty(3, 2, 3), "%a")
    yield f.generic("ij,j0->ij", [x, column], out, "%b")
    yield f.generic("ji,j->ij", [x, v], out, "%r = arith.subf %b, %a : f32")
    yield f.generic("ij->ij", [x], y, "%r = arith.subf %out, %a : f32")
    for predicate in ("oeq", "ogt", "oge", "olt", "ole", "une", "ugt", "uge", "ult", "ule"):
        nan = ("%s = math.sqrt %a : f32", "%t = arith.maximumf %s, %b : f32")
        test = f"%c = arith.cmpf {predicate}, %s, %t : f32"
        yield f.generic("ij,ij->ij", [x, y], out, *nan, test, "%r = arith.select %c, %a, %b : f32")
    for predicate in ("eq", "ne", "slt", "sle", "sgt", "sge"):
        test = f"%c = arith.cmpi {predicate}, %a, %b : i32"
        yield f.generic("ij,ji->ij", [n, n], integers, test, "%r = arith.extui %c : i1 to i32")
    for narrow, wide in (("sitofp %a : i32 to f16", "f16"), ("extsi %a : i32 to i64", "i64")):
        widen = f"%r = arith.{'extf' if wide == 'f16' else 'sitofp'} %n : {wide} to f32"
        yield f.generic("ij->ij", [n], out, f"%n = arith.{narrow}", widen)
    yield f.generic("ij->i", [x], f.fill(3), SUM)
    yield f.generic("ij->i0", [x], column, SUM)
    yield f.generic("ijk->kj", [p], f.fill(3, 3, number="2.0"), "%r = arith.mulf %a, %out : f32")
    yield f.generic("ij,j->i", [x, v], f.fill(3), "%d = arith.subf %a, %b : f32", "%r = arith.minimumf %d, %out : f32")
    yield f.generic("bki,jk->jbi", [p, x], f.fill(3, 2, 3, number="1.0"), *PRODUCT)
    for name in ("addi", "muli", "maxsi", "minsi", "andi", "ori", "xori"):
        yield f.generic("ij->j", [n], f.fill(3, number="-3", element="i32"), f"%r = arith.{name} %out, %a : i32")


def elementwise_ops(f):
    for element in ("f32", "i32", "i1"):
        given = [f.argument(8, element=element) for _ in range(2)]
        for name in reference_ops():
            inputs = given[: OPERATIONS[name].fields.operands]
            if name != "stablehlo.select" and (op := scalar_op(Scalar(name, element, (operand(0, element),)))):
                body = f"%r = {op} {', '.join(['%a', '%b'][: len(inputs)])} : {element}"
                out = f.empty(8, element="i1" if op == "math.isfinite" else element)
                yield f.generic(",".join("i" * len(inputs)) + "->i", inputs, out, body)


def test_each_definition_agrees_with_iree(monkeypatch):
    used, applied = set(), Definitions.applied

    def noting(self, definition, term):
        body = applied(self, definition, term)
        used.add(definition.rule.line)
        return body

    monkeypatch.setattr(Definitions, "applied", noting)
    f = Function()
    results = [*named_ops(f), *generics(f), *elementwise_ops(f)]
    text, inputs = f.text(*results), inputs_for(f)
    for result, ours, theirs in zip(results, by_definitions(text, f, inputs), on_iree(text, inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, err_msg=f.lines[int(result.name[1:])])
    # The generic that gathers is only ever written, so the imported programs run it.
    written = definitions_of(read(text).tables).all
    unused = [each for each in written if each.source == "ours" and each.rule.line not in used]
    assert {each.head[-2].value for each in unused} == {"gather"}


def test_a_generic_is_written_as_it_was_read():
    f = Function()
    program = read(f.text(*generics(f), *elementwise_ops(f)))
    with program.inside():
        for op in (each for each in walk(program.root) if each.name == "linalg.generic"):
            assert (nest := nest_of(op))
            assert nest_of(generic(nest, op.operands, op.results[0].type, program.make)) == nest


def linear(f, x, weight, bias=None):
    """As PyTorch's importer writes `nn.Linear`."""
    shape = x.shape[0], weight.shape[0]
    y = f.matmul(x, f.generic("ij->ji", [weight], f.empty(*weight.shape[::-1]), "%a"))
    return f.generic("ij,j->ij", [y, bias], f.empty(*shape), ADD) if bias else y


def low_rank_update(f):
    x, w, a, b = f.argument(4, 256), f.argument(256, 256), f.argument(256, 4), f.argument(4, 256)
    scale = "%s = arith.constant 0.5 : f32", "%p = arith.mulf %b, %s : f32", "%r = arith.addf %a, %p : f32"
    return linear(f, x, f.generic("ij,ij->ij", [w, f.matmul(a, b)], f.empty(256, 256), *scale), f.argument(256))


def accumulated(f):
    w, a, b = f.argument(256, 256), f.argument(256, 4), f.argument(4, 256)
    return f.matmul(f.argument(4, 256), f.matmul(a, b, w), f.argument(4, 256))


def last_row(f):
    y = linear(f, f.argument(128, 64), f.argument(256, 64), f.argument(256))
    relu = "%z = arith.constant 0.0 : f32", "%c = arith.cmpf ugt, %a, %z : f32", "%r = arith.select %c, %a, %z : f32"
    y = f.generic("ij->ij", [y], f.empty(128, 256), *relu)
    return f.op(f"tensor.extract_slice {y.name}[127, 0] [1, 256] [1, 1] : {y.type} to {{t}}", (256,))


def mean_of_product(f):
    total = f.generic("ij->i0", [f.matmul(f.argument(128, 64), f.argument(64, 256))], f.fill(128, 1), SUM)
    mean = "%n = arith.constant 256.0 : f32", "%r = arith.divf %a, %n : f32"
    return f.generic("i0->ij", [total], f.empty(128, 1), *mean)


def attention(f):
    q, k, v = (f.argument(2, 128, 8) for _ in range(3))
    return f.named(
        "batch_matmul", [f.generic("bik,bjk->bij", [q, k], f.fill(2, 128, 128), *PRODUCT), v], f.fill(2, 128, 8)
    )


def one_hot(f):
    count = "%i = linalg.index 1 : index", "%j = arith.index_cast %i : index to i32"
    test = "%c = arith.cmpi eq, %a, %j : i32", "%r = arith.uitofp %c : i1 to f32"
    mask = f.generic("i->ij", [f.argument(64, element="i32")], f.empty(64, 512), *count, *test)
    return f.matmul(mask, f.argument(512, 32))


def test_imported_programs_gain_and_stay_right():
    f = Function()
    results = [each(f) for each in (low_rank_update, accumulated, last_row, mean_of_product, attention, one_hot)]
    before, inputs = f.text(*results), inputs_for(f)
    after = eggfold.optimize(before, cost="tensor", fast_math=True).text
    assert "stablehlo" not in after
    assert "dense<" not in after
    # What each of them computed for nothing, but for the last, whose mask is now a lookup.
    assert not [each for each in ("128x256", "2x128x128", "64x512") if f"tensor<{each}xf32>" in after]
    assert "-> tensor<256x256xf32>" not in after
    for old, new in zip(on_iree(before, inputs), on_iree(after, inputs), strict=True):
        np.testing.assert_allclose(new, old, atol=1e-5 * np.abs(old).max())


def chain(f, first):
    return f.text(f.matmul(first, f.argument(256, 2)))


@pytest.mark.parametrize(
    "body",
    [
        ("%p = arith.mulf %a, %b fastmath<nnan> : f32", "%r = arith.addf %p, %out : f32"),
        ("%p = arith.mulf %a, %b : f32", "%r = arith.subf %p, %out : f32"),
        ("%p = arith.mulf %a, %out : f32", "%q = arith.mulf %p, %b : f32", "%r = arith.addf %q, %out : f32"),
        ("%r = arith.mulf %a, %b : f32",),
    ],
)
def test_a_generic_that_is_no_sum_of_products_stays(body):
    f = Function()
    text = chain(f, f.generic("ik,kj->ij", [f.argument(256, 256)] * 2, f.fill(256, 256), *body))
    assert "} -> tensor<256x256xf32>" in eggfold.optimize(text, cost="tensor", fast_math=True).text


def test_floats_keep_their_order_without_fast_math():
    f = Function()
    text = chain(f, f.matmul(f.argument(256, 256), f.argument(256, 256)))
    assert "-> tensor<256x256xf32>" in eggfold.optimize(text, cost="tensor").text.partition("linalg.matmul")[2]


def test_each_of_the_best_results_is_in_linalg():
    f = Function()
    text = chain(f, f.matmul(f.matmul(f.argument(256, 256), f.argument(256, 256)), f.argument(256, 256)))
    result = eggfold.optimize(text, cost="tensor", fast_math=True, best=3)
    assert result.alternatives
    for each in (result, *result.alternatives):
        assert {op.dialect for op in walk(read(each.text).root)} == {"builtin", "func", "arith", "tensor", "linalg"}


def test_a_product_is_priced_by_its_flops_and_an_empty_tensor_takes_no_memory():
    f = Function()
    program = read(chain(f, f.matmul(f.argument(256, 256), f.argument(256, 256))))
    with program.inside():
        assert score(program, flop_count()).cost == pytest.approx(2 * 256 * 256 * (256 + 2), rel=0.01)
        assert peak_memory(program) == 4 * 256 * (3 * 256 + 2 * 2)


def test_a_rule_cannot_build_a_generic():
    rule = "(rewrite (linalg.map t x out kind nest) (linalg.generic t x out kind nest))"
    with pytest.raises(eggfold.InputError, match=r"cannot build 'linalg\.generic'"):
        eggfold.optimize("", rules=[rule])


def test_under_foreign_an_op_on_buffers_stays():
    fill = """"linalg.fill"(%x, %out) <{operandSegmentSizes = array<i32: 1, 1>}> ({
      ^bb0(%a: f32, %b: f32): "linalg.yield"(%a) : (f32) -> () }) : (f32, TYPE) -> (RESULT)"""
    text = f""""func.func"() <{{function_type = (f32, TYPE) -> (), sym_name = "f"}}> ({{
      ^bb0(%x: f32, %out: TYPE): {fill} "func.return"() : () -> () }}) : () -> ()"""
    for type_, result, stays in (("memref<4xf32>", "", True), ("tensor<4xf32>", "tensor<4xf32>", False)):
        after = eggfold.optimize(text.replace("TYPE", type_).replace("RESULT", result), foreign=True).text
        assert ("linalg.fill" in after) == stays
