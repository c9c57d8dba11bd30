"""What Z3 proves of two modules, what it names when it cannot, and the inputs that it finds.

Each wrong pair differs only where some value is 48611. The modules name three times that, so no test draws it.
"""

import random

import pytest
import z3
from click.testing import CliRunner
from support import SCALE, read

import eggfold
from eggfold.cli.commands.check import check as command
from eggfold.testing import Inconclusive, assert_equivalent
from eggfold.verify.check.equivalence import check
from eggfold.verify.generate.programs import generate
from eggfold.verify.interpret import scalars
from eggfold.verify.interpret.values import POISON, Undefined
from eggfold.verify.validate.logic import any_of
from eggfold.verify.validate.run import Outside, Run
from eggfold.verify.validate.scalars import scalar_meaning
from eggfold.verify.validate.values import datum_of, scalar_of

CONSTANTS = "".join(f"%c{n} = arith.constant {n} : i32\n%i{n} = arith.constant {n} : index\n" for n in range(8))
RARE = """%k = arith.constant 145833 : i32
%three = arith.constant 3 : i32
%scaled = arith.muli {}, %three : i32
%rare = arith.cmpi eq, %scaled, %k : i32
%one = arith.extui %rare : i1 to i32
"""
X = RARE.format("%x")
STATE = "ml_program.global private mutable @g(0 : i32) : i32\n"
LOAD = "%g = ml_program.global_load @g : i32\n"
LOG = "func.func private @log(i32)\nfunc.func private @ask() -> i32\n"
GET = f"func.func @get() -> i32 {{\n{LOAD}return %g : i32\n}}\n"
BUFFERS = "%x: i32, %a: memref<?xi32>, %b: memref<?xi32>"


def function(body, result="%x", parameters="%x: i32", before=""):
    return f"{before}func.func @f({parameters}) -> i32 {{\n{CONSTANTS}{body}\nreturn {result} : i32\n}}"


def store(value):
    return f"ml_program.global_store @g = {value} : i32\n"


def log(value):
    return f"func.call @log({value}) : (i32) -> ()\n"


def summing(count, extra=""):
    return f"""{extra}%r = scf.for %i = %c0 to {count} step %c1 iter_args(%s = %c0) -> i32 : i32 {{
      %t = arith.addi %s, %c2 : i32
      scf.yield %t : i32
    }}"""


def tensors(body, result="tensor<2x2xi32>"):
    return f"func.func @f(%x: tensor<2x2xi32>, %i: tensor<i32>) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def verdict_on(before, after, **options):
    return check(read(before), read(after), examples=4, **options)


DOUBLED = "%p = arith.maxsi %x, %c0 : i32\n%r = arith.muli %p, %c2 : i32"
BLOCKS = """cf.br ^head(%c0, %c0 : i32, i32)
^head(%i: i32, %r: i32):
  %more = arith.cmpi slt, %i, %n : i32
  cf.cond_br %more, ^body, ^end
^body:
  %j = arith.addi %i, %c1 : i32
  %t = arith.addi %r, %c2 : i32
  cf.br ^head(%j, %t : i32, i32)
^end:"""
FEW = "%n = arith.andi %x, %c3 : i32\n"
ROW = "%z = stablehlo.constant dense<0> : tensor<i32>\n%r = stablehlo.dynamic_slice %x, {}, %z, sizes = [1, 2] : (tensor<2x2xi32>, tensor<i32>, tensor<i32>) -> tensor<1x2xi32>"
PROVED = {
    "a branch is a select": (
        function(X + "%r = scf.if %rare -> i32 { scf.yield %c1 : i32 } else { scf.yield %x : i32 }", "%r"),
        function(X + "%r = arith.select %rare, %c1, %x : i32", "%r"),
    ),
    "a flag may go": (
        function("%r = arith.addi %x, %c1 overflow<nsw> : i32", "%r"),
        function("%r = arith.addi %c1, %x : i32", "%r"),
    ),
    "a global that keeps its value": (function(LOAD + store("%c0"), "%g", before=STATE), function("", "%c0")),
    "a global with another name, across callbacks": (
        text := function(store("%x") + log("%x") + LOAD, "%g", before=STATE + LOG + GET),
        text.replace("@g ", "@h ").replace("@g(", "@h("),
    ),
    "a loop that ends within the bound": (function(summing("%n", FEW), "%r"), function(FEW + BLOCKS, "%r")),
    "a load of what was stored": (
        function(f"{(put := 'memref.store %x, %a[%i1] : memref<?xi32>')}\n%r = memref.load %a[%i1] : memref<?xi32>", "%r", BUFFERS),
        function(put, "%x", BUFFERS),
    ),
    "an op with no model is a function": (
        function("%f = arith.sitofp %x : i32 to f32\n%a = math.exp %f : f32\n%b = math.exp %f : f32\n%c = arith.addf %a, %b : f32\n%r = arith.fptosi %c : f32 to i32", "%r"),
        function("%f = arith.sitofp %x : i32 to f32\n%a = math.exp %f : f32\n%c = arith.addf %a, %a : f32\n%r = arith.fptosi %c : f32 to i32", "%r"),
    ),
    "a transposed sum": (
        tensors("%t = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x2xi32>) -> tensor<2x2xi32>\n%r = stablehlo.add %t, %x : tensor<2x2xi32>"),
        tensors("%t = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x2xi32>) -> tensor<2x2xi32>\n%s = stablehlo.add %t, %x : tensor<2x2xi32>\n%r = stablehlo.transpose %s, dims = [1, 0] : (tensor<2x2xi32>) -> tensor<2x2xi32>"),
    ),
    "an index is clamped anyway": (
        tensors(ROW.format("%i"), "tensor<1x2xi32>"),
        tensors("%o = stablehlo.constant dense<1> : tensor<i32>\n%j = stablehlo.minimum %i, %o : tensor<i32>\n" + ROW.format("%j"), "tensor<1x2xi32>"),
    ),
}  # fmt: skip
SUM = "%r = arith.addi %x, %one : i32"
WRONG = {
    "a result": (function(""), function(X + SUM, "%r"), "f(48611)"),
    "new poison": (
        function(""),
        function(X + "%p = ub.poison : i32\n%r = arith.select %rare, %p, %x : i32", "%r"),
        "AFTER  returns [poison]",
    ),
    "an unused division": (
        function(""),
        function(X + "%d = arith.subi %scaled, %k : i32\n%q = arith.divui %c1, %d : i32"),
        "undefined behaviour",
    ),
    "an assertion": (
        function(""),
        function(X + '%ok = arith.cmpi ne, %scaled, %k : i32\ncf.assert %ok, "rare"'),
        "AFTER  aborts",
    ),
    "a state that an earlier call leaves": (
        function(LOAD + store("%x"), "%c0", before=STATE),
        function(LOAD + store("%x") + RARE.format("%g"), "%one", before=STATE),
        "f(48611)\n  f(",
    ),
    "a public global": (
        function("", "%c0", before=STATE.replace("private", "public")),
        function(LOAD + RARE.format("%g"), "%one", before=STATE.replace("private", "public")),
        "sets @g to 48611 before call 1",
    ),
    "what an external function returns": (
        function("%y = func.call @ask() : () -> i32", "%c0", before=LOG),
        function("%y = func.call @ask() : () -> i32\n" + RARE.format("%y"), "%one", before=LOG),
        "@ask returns 48611",
    ),
    "one more external call": (
        function(log("%x"), before=LOG),
        function(log("%x") + X + f"scf.if %rare {{\n{log('%x')}}}", before=LOG),
        "BEFORE has no further effect",
    ),
    "buffers that alias": (
        function(X + "scf.if %rare { memref.store %x, %a[%i1] : memref<?xi32> }\n%r = memref.load %b[%i1] : memref<?xi32>", "%r", BUFFERS),
        function(X + "%r = memref.load %b[%i1] : memref<?xi32>\nscf.if %rare { memref.store %x, %a[%i1] : memref<?xi32> }", "%r", BUFFERS),
        "<argument 1>",
    ),
    "a store": (
        function("", parameters=BUFFERS),
        function(X + "scf.if %rare { memref.store %x, %a[%i7] : memref<?xi32> }", parameters=BUFFERS),
        "f(48611, [",
    ),
    "one more trip": (
        function(summing("%n", FEW), "%r"),
        function(X + "%m = arith.andi %x, %c3 : i32\n%n = arith.addi %m, %one : i32\n" + BLOCKS, "%r"),
        "f(48611)",
    ),
    "a loop that never ends": (
        function(""),
        function(X + "cf.br ^spin\n^spin:\ncf.cond_br %rare, ^spin, ^end\n^end:"),
        "runs out of steps",
    ),
    "an element": (
        tensors("%r = stablehlo.or %x, %x : tensor<2x2xi32>"),
        tensors("%k = stablehlo.constant dense<145833> : tensor<2x2xi32>\n%d = stablehlo.add %x, %x : tensor<2x2xi32>\n%t = stablehlo.add %d, %x : tensor<2x2xi32>\n%c = stablehlo.compare EQ, %t, %k : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi1>\n%r = stablehlo.select %c, %k, %x : tensor<2x2xi1>, tensor<2x2xi32>"),
        "BEFORE returns 48611 at",
    ),
}  # fmt: skip
DIVIDES = "%q = arith.divui %c7, %x : i32\n"
FLOATS = "func.func @f(%x: f32, %y: f32) -> {0} {{\n{1}\nreturn %r : {0}\n}}"
SHORT = {
    "a loop of any length": (function(summing("%x"), "%r"), function(DOUBLED, "%r"), "bounded", "at most 4 trips"),
    "a callback could see the store": (
        function(store("%x") + log("%x") + store("%c0"), before=STATE + LOG + GET),
        function(log("%x") + store("%c0"), before=STATE + LOG + GET),
        "bounded",
        "no callbacks",
    ),
    "a callback could change the global": (
        function(store("%x") + log("%x") + LOAD, "%g", before=STATE + LOG),
        function(store("%x") + log("%x"), "%x", before=STATE + LOG),
        "bounded",
        "no callbacks",
    ),
    "the external function may not return": (
        function(log("%x") + DIVIDES, "%q", before=LOG),
        function(DIVIDES + log("%x"), "%q", before=LOG),
        "bounded",
        "external functions that return",
    ),
    "a state that only many calls reach": (
        function("", "%c0"),
        function(LOAD + "%n = arith.addi %g, %c1 : i32\n" + store("%n") + RARE.format("%g"), "%one", before=STATE),
        "bounded",
        "sequences of at most 3 calls",
    ),
    "an argument could be poison": (
        function("", "%c0"),
        function("%r = arith.subi %x, %x : i32", "%r"),
        "bounded",
        "not poison",
    ),
    "the bits of a NaN": (
        text := FLOATS.format("i32", "%s = arith.addf %x, %y : f32\n%r = arith.bitcast %s : f32 to i32"),
        text,
        "bounded",
        "bits of a NaN",
    ),
    "a loop that is always too long": (
        text := function("%n = arith.maxsi %x, %c6 : i32\n%m = arith.minsi %n, %c7 : i32\n" + summing("%m"), "%r"),
        text,
        "tested",
        "never returns within the bound",
    ),
    "an attribute": (text := function("%r = arith.addi %x, %x {my.mode} : i32", "%r"), text, "tested", "'my.mode'"),
    "a fast-math flag": (
        text := FLOATS.format("f32", "%r = arith.addf %x, %y fastmath<reassoc> : f32"),
        text,
        "tested",
        "'reassoc'",
    ),
    "a large tensor": (
        text := "func.func @f(%x: tensor<99xi32>) -> tensor<99xi32> { return %x : tensor<99xi32> }",
        text,
        "tested",
        "tensor<99xi32>",
    ),
}


@pytest.mark.parametrize("name", PROVED)
def test_it_is_proved(name):
    verdict = verdict_on(*PROVED[name], prove=True)
    assert (verdict.outcome, verdict.message.splitlines()[1:]) == ("same", ["proved for all inputs"])


@pytest.mark.parametrize("name", WRONG)
def test_z3_finds_calls_that_the_interpreter_confirms(name):
    before, after, shown = WRONG[name]
    verdict = verdict_on(before, after)
    assert verdict.outcome == "different" and verdict.message.endswith("found by Z3")
    assert shown in verdict.message


@pytest.mark.parametrize("name", SHORT)
def test_what_the_proof_leaves_out_is_named(name):
    before, after, reach, named = SHORT[name]
    verdict = verdict_on(before, after)
    assert (verdict.outcome, verdict.reach) == ("same", reach) and named in verdict.message


def test_prove_follows_longer_loops():
    before = function(summing("%n", "%n = arith.andi %x, %c7 : i32\n"), "%r")
    after = function("%n = arith.andi %x, %c7 : i32\n%r = arith.addi %n, %n : i32", "%r")
    assert [verdict_on(before, after, prove=prove).reach for prove in (False, True)] == ["bounded", "proved"]


@pytest.mark.parametrize(
    ("pair", "statuses"),
    [(PROVED["a flag may go"], [0, 0]), (WRONG["a result"], [1, 1]), (SHORT["an attribute"], [0, 3])],
)
def test_exit_codes_without_and_with_prove(pair, statuses, tmp_path):
    paths = [str(tmp_path / "before.mlir"), str(tmp_path / "after.mlir")]
    for path, text in zip(paths, pair, strict=False):
        (tmp_path / path).write_text(text)
    runs = (CliRunner().invoke(command, [*paths, "--examples", "4", *flags]) for flags in ([], ["--prove"]))
    assert [each.exit_code for each in runs] == statuses


def test_assert_equivalent_can_ask_for_a_proof():
    assert_equivalent(*PROVED["a flag may go"], examples=4, prove=True)
    with pytest.raises(Inconclusive, match="not poison"):
        assert_equivalent(*SHORT["an argument could be poison"][:2], examples=4, prove=True)


@pytest.mark.parametrize("dialects", ["arith", "func", "util", "llvm"])
def test_most_of_eggfolds_own_results_are_proved(dialects):
    texts = [generate(random.Random(seed), dialects, without=("unknown_attribute",)) for seed in range(3 * SCALE)]
    verdicts = [verdict_on(text, eggfold.optimize(text).text) for text in texts]
    assert not [each.message for each in verdicts if each.outcome == "different"]
    assert sum(each.reach == "proved" for each in verdicts) >= len(verdicts) * 2 / 3


OVERFLOW = [f"{op} %a, %b overflow<{flag}> : i4" for op in ("addi", "subi", "muli", "shli") for flag in ("nsw", "nuw")]
FLAGGED = [
    *(f"arith.{each}" for each in OVERFLOW),
    *(f"arith.{op} %a, %b exact : i4" for op in ("divsi", "divui", "shrsi", "shrui")),
    *(f"arith.trunci %a overflow<{flag}> : i4 to i2" for flag in ("nsw", "nuw")),
    *(f"arith.{op} %a, %b : i4" for op in ("floordivsi", "remsi", "mulsi_extended", "mului_extended")),
    *(f"math.{op} %a : i4" for op in ("absi", "ctlz", "cttz", "ctpop")),
    *(f"math.{op} %x : f16" for op in ("absf", "round", "roundeven", "trunc", "floor", "ceil", "sqrt", "isinf")),
    "arith.addui_extended %a, %b : i4, i1",
    "arith.extui %a nneg : i4 to i8",
    "llvm.or disjoint %a, %b : i4",
    "arith.subf %x, %y fastmath<nnan, ninf> : f16",
    "math.fma %x, %y, %x : f16",
]


@pytest.mark.parametrize("text", FLAGGED)
def test_flags_and_poison_mean_what_they_do_in_the_interpreter(text):
    program = read(f"func.func @f(%a: i4, %b: i4, %x: f16, %y: f16) {{\n{text}\nreturn\n}}")
    op, rng = program.root.regions[0][0].ops[0].regions[0][0].ops[0], random.Random(0)
    ins, outs = ([each.type.text for each in values] for values in (op.operands, op.results))
    numbers = {"i4": [POISON, *range(16)], "f16": [POISON, 0.0, -0.0, 0.5, -2.5, 3.0, float("inf"), float("nan")]}
    with program.inside():
        meaning = scalar_meaning(op, registered=True)
        for _ in range(25 * SCALE):
            given, run = [rng.choice(numbers[each]) for each in ins], Run(Outside("", True), {}, 0, 0)
            try:
                expected = scalars.evaluate(op.name, op.attributes, ins, outs, given)
            except Undefined:
                expected = Undefined
            results = [
                POISON if holds(each.poison) else datum_of(z3.simplify(each.value), type_)
                for each, type_ in zip(meaning(run, list(map(scalar_of, given, ins))), outs, strict=True)
            ]
            actual = Undefined if holds(any_of(*(when for when, _ in run.undefined))) else results
            assert repr(actual) == repr(
                expected if expected is Undefined else list(expected if outs[1:] else [expected])
            )


def holds(condition):
    return z3.is_true(z3.simplify(z3.Or(condition)))
