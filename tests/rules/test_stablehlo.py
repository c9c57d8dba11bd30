"""The built-in rules for StableHLO and `math`, on programs: what each leaves, and that it computes the same."""

import subprocess
import sys
from functools import cache

import pytest
from support import ROOT
from tensor_text import ops_by_function, program

import eggfold
from eggfold.testing import assert_equivalent

M, V, F, B = "<2x3xi32>", "<6xi32>", "<4xf32>", "<4xi1>"
X, Y = f"%x: {M}", f"%x: {V}, %y: {V}"


def constant(name, value, type_):
    return f"%{name} = constant dense<{value}> : {type_}"


def with_constant(op, value, type_, leaves):
    return f"%x: {type_}", type_, f"{constant('c', value, type_)}; %r = {op} %x, %c : {type_}", leaves


def converted(first, middle, last, leaves):
    a, b, c = (f"<4x{each}>" for each in (first, middle, last))
    return f"%x: {a}", c, f"%a = convert %x : ({a}) -> {b}; %r = convert %a : ({b}) -> {c}", leaves


def folded(op, values, type_, leaves):
    lines = [constant(f"c{i}", value, type_) for i, value in enumerate(values)]
    return (
        "",
        type_,
        f"{'; '.join(lines)}; %r = {op} {', '.join(f'%c{i}' for i in range(len(values)))} : {type_}",
        leaves,
    )


def reduced(name, shape, result, start, combiner, axes):
    scalar = f"<{shape.rpartition('x')[2]}"
    applied = f"applies stablehlo.{combiner} across dimensions = {axes} : ({shape}, {scalar}) -> {result}"
    return f"{constant('z', start, scalar)}; %r = reduce(%{name} init: %z) {applied}"


# Arguments, result, body, and the ops that are left.
CASES = [
    with_constant("add", 0, V, ""),
    with_constant("add", 0.0, F, "constant add"),
    with_constant("add", -0.0, F, ""),
    with_constant("subtract", 0.0, F, ""),
    with_constant("subtract", -0.0, F, "constant subtract"),
    with_constant("multiply", 1.0, F, ""),
    with_constant("multiply", 0, "<4xui8>", "constant"),
    with_constant("multiply", 0.0, F, "constant multiply"),
    with_constant("divide", 1, V, ""),
    with_constant("remainder", 1, V, "constant"),
    with_constant("remainder", 1.0, F, "constant remainder"),
    with_constant("and", "true", B, ""),
    with_constant("and", 255, "<4xui8>", ""),
    with_constant("or", "true", B, "constant"),
    with_constant("xor", -1, V, "not"),
    with_constant("shift_left", 0, V, ""),
    with_constant("maximum", "0xFF800000", F, ""),
    with_constant("maximum", "0x7F800000", F, "constant maximum"),
    with_constant("minimum", 0, "<4xui8>", "constant"),
    (Y, V, f"%a = add %x, %y : {V}; %r = subtract %a, %y : {V}", ""),
    (f"%x: {F}", F, f"%r = subtract %x, %x : {F}", "subtract"),
    (f"%x: {F}", B, f"%r = compare EQ, %x, %x : ({F}, {F}) -> {B}", "compare"),
    (Y, "<6xi1>", f"%r = compare LE, %x, %x : ({V}, {V}) -> <6xi1>", "constant"),
    (Y, V, f"%c = compare GT, %x, %y : ({V}, {V}) -> <6xi1>; %r = select %c, %x, %y : <6xi1>, {V}", "maximum"),
    (f"%x: {F}, %y: {F}", F, f"%c = compare EQ, %x, %y : ({F}, {F}) -> {B}; %r = select %c, %x, %y : {B}, {F}", "compare select"),
    (Y, V, f"{constant('c', 'true', '<i1>')}; %r = select %c, %x, %y : <i1>, {V}", ""),
    converted("i8", "i32", "i8", ""),
    converted("i32", "i8", "i32", "convert convert"),
    converted("f16", "f32", "f16", ""),
    converted("f32", "bf16", "f32", "convert convert"),
    converted("i32", "f32", "i32", "convert convert"),
    converted("i1", "i32", "f32", "convert"),
    folded("add", [3, 3], "<i32>", "constant"),
    folded("multiply", [[100, -7], [3, 2]], "<2xi8>", "constant"),
    folded("add", [[0.1, 1.5], [0.2, 2.0]], "<2xf32>", "constant"),
    folded("multiply", [1.5, 3.0], "<1000x1000xf32>", "constant"),
    folded("subtract", [[1, 2], [2, 1]], "<2xui8>", "constant"),
    folded("exponential", [0.0], F, "constant"),
    folded("exponential", [1.0], F, "constant exponential"),
    folded("negate", [list(range(4097))], "<4097xi16>", "constant negate"),
    ("", "<i32>", f"{constant('c', [1, 2, 3], '<3xi32>')}; {reduced('c', '<3xi32>', '<i32>', 0, 'add', [0])}", "constant"),
    ("", "<99x3xi32>", f"{constant('c', [1, 2, 3], '<3xi32>')}; %r = broadcast_in_dim %c, dims = [1] : (<3xi32>) -> <99x3xi32>", "constant broadcast_in_dim"),
    (X, M, f"%a = transpose %x, dims = [1, 0] : ({M}) -> <3x2xi32>; %r = transpose %a, dims = [1, 0] : (<3x2xi32>) -> {M}", ""),
    ("%x: <2x2x2xi8>", "<2x2x2xi8>", "%a = transpose %x, dims = [1, 2, 0] : (<2x2x2xi8>) -> <2x2x2xi8>; %r = transpose %a, dims = [1, 2, 0] : (<2x2x2xi8>) -> <2x2x2xi8>", "transpose"),
    (X, M, f"%a = reshape %x : ({M}) -> {V}; %r = reshape %a : ({V}) -> {M}", ""),
    (X, "<4x2x3x5xi32>", f"%a = broadcast_in_dim %x, dims = [1, 2] : ({M}) -> <4x2x3xi32>; %r = broadcast_in_dim %a, dims = [0, 1, 2] : (<4x2x3xi32>) -> <4x2x3x5xi32>", "broadcast_in_dim"),
    (X, M, f"%a = broadcast_in_dim %x, dims = [0, 2] : ({M}) -> <2x1x3xi32>; %r = reshape %a : (<2x1x3xi32>) -> {M}", ""),
    (X, M, f"%a = reverse %x, dims = [0, 1] : {M}; %r = reverse %a, dims = [1] : {M}", "reverse"),
    (Y, "<2xi32>", f"%a = slice %x [1:6:2] : ({V}) -> <3xi32>; %r = slice %a [1:3] : (<3xi32>) -> <2xi32>", "slice"),
    (f"{Y}, %v: <i32>", V, f"%a = pad %x, %v, low = [1], high = [2], interior = [1] : ({V}, <i32>) -> <14xi32>; %r = slice %a [1:12:2] : (<14xi32>) -> {V}", ""),
    (f"{Y}, %v: <i32>", V, f"%a = pad %x, %v, low = [1], high = [2], interior = [0] : ({V}, <i32>) -> <9xi32>; %r = slice %a [0:6] : (<9xi32>) -> {V}", "pad slice"),
    (f"{Y}, %v: <i32>", "<10xi32>", f"%a = pad %x, %v, low = [1], high = [2], interior = [0] : ({V}, <i32>) -> <9xi32>; %r = pad %a, %v, low = [1], high = [0], interior = [0] : (<9xi32>, <i32>) -> <10xi32>", "pad"),
    (f"{Y}, %v: <i32>", V, f"%a = pad %x, %v, low = [1], high = [2], interior = [0] : ({V}, <i32>) -> <9xi32>; %r = pad %a, %v, low = [-1], high = [-2], interior = [0] : (<9xi32>, <i32>) -> {V}", ""),
    (f"{Y}, %v: <i32>", V, f"%a = pad %x, %v, low = [-1], high = [0], interior = [0] : ({V}, <i32>) -> <5xi32>; %r = pad %a, %v, low = [1], high = [0], interior = [0] : (<5xi32>, <i32>) -> {V}", "pad pad"),
    (Y, V, f"%a = concatenate %x, %y, %x, dim = 0 : ({V}, {V}, {V}) -> <18xi32>; %r = slice %a [6:12] : (<18xi32>) -> {V}", ""),
    (Y, "<18xi32>", f"%a = concatenate %x, %y, dim = 0 : ({V}, {V}) -> <12xi32>; %r = concatenate %a, %x, dim = 0 : (<12xi32>, {V}) -> <18xi32>", "concatenate"),
    (Y, "<36xi32>", f"%a = concatenate %x, %y, %y, dim = 0 : ({V}, {V}, {V}) -> <18xi32>; %r = concatenate %a, %x, %x, %y, dim = 0 : (<18xi32>, {V}, {V}, {V}) -> <36xi32>", "concatenate"),
    (Y, V, f"%a = slice %x [0:2] : ({V}) -> <2xi32>; %b = slice %x [2:6] : ({V}) -> <4xi32>; %r = concatenate %a, %b, dim = 0 : (<2xi32>, <4xi32>) -> {V}", ""),
    (Y, V, f"%a = slice %y [2:2] : ({V}) -> <0xi32>; %r = concatenate %a, %x, dim = 0 : (<0xi32>, {V}) -> {V}", ""),
    (Y, "<2xi32>", f"{constant('i', 9, '<i32>')}; %r = dynamic_slice %x, %i, sizes = [2] : ({V}, <i32>) -> <2xi32>", "slice"),
    ("%x: <2x1xi32>", "<2xi32>", reduced("x", "<2x1xi32>", "<2xi32>", 0, "add", [1]), "reshape"),
    ("%x: <2x1xf32>", "<2xf32>", reduced("x", "<2x1xf32>", "<2xf32>", 0.0, "add", [1]), "constant reduce"),
]  # fmt: skip
TEXTS = [program(arguments, result, body, name=f"f{i}") for i, (arguments, result, body, _) in enumerate(CASES)]


@cache
def optimized():
    return eggfold.optimize("".join(TEXTS), disable=["merge-twins"]).text


@pytest.mark.parametrize("index", range(len(CASES)))
def test_what_is_left(index):
    assert ops_by_function(optimized())[f"f{index}"] == CASES[index][3].split(), TEXTS[index]


def test_each_computes_the_same():
    assert_equivalent("".join(TEXTS), optimized())


def test_sizes_that_are_not_known_are_left_alone():
    text = program("%x: <?xi32>", "<?xi32>", "%r = subtract %x, %x : <?xi32>")
    assert "subtract" in eggfold.optimize(text).text


@pytest.mark.parametrize(
    ("op", "operands", "type_", "expected"),
    [
        ("sqrt", [4.0], "f32", "2.0"),
        ("absf", [-0.0], "f16", "0.0"),
        ("round", [-2.5], "f64", "-3.0"),
        ("roundeven", [-0.5], "f32", "-0.0"),
        ("powf", [2.0, -3.0], "f32", "1.25"),
        ("log2", [8.0], "f32", "3.0"),
        ("exp", [0.0], "bf16", "1.0"),
        ("fma", [2.0, 3.0, 1.0], "f32", "7.0"),
        ("ctlz", [1], "i8", "7 "),
        ("ipowi", [3, 5], "i8", "-13 "),
        ("exp", [1.0], "f32", None),
        ("powf", [2.0, 200.0], "f32", None),
        ("sqrt", [-1.0], "f32", None),
        ("copysign", [1.0, "0x7FC00000"], "f32", None),
        ("ctlz", [1], "index", None),
    ],
)
def test_math_folds_where_it_is_exact(op, operands, type_, expected):
    lines = [f"%c{i} = arith.constant {value} : {type_}" for i, value in enumerate(operands)]
    call = f"%r = math.{op} {', '.join(f'%c{i}' for i in range(len(operands)))} : {type_}"
    text = eggfold.optimize(program("", type_, *lines, call)).text
    assert (f"math.{op}" in text) == (expected is None)
    assert expected is None or f"arith.constant {expected}" in text


def test_a_scalar_program_loads_neither_numpy_nor_the_tensor_functions():
    script = """import sys; from eggfold.cli.main import run
run(["opt", sys.argv[1], "-o", "/dev/null"])
print([name for name, module in sys.modules.items() if module and (name == "numpy" or "rules.stablehlo" in name)])"""
    command = [sys.executable, "-c", script, ROOT / "examples/strength_reduction/address.mlir"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "[]\n"
