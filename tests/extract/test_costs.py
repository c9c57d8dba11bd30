"""Cost files and cost functions, and the examples in which a cost decides."""

import math
import random
import re
from pathlib import Path

import numpy as np
import pytest
from case_files import outcomes, read
from support import SCALE

import eggfold
from eggfold.cli.main import run
from eggfold.extract.cost import FOLDER, load_cost
from eggfold.extract.score import score
from eggfold.testing import assert_equivalent
from eggfold.verify.generate.programs import generate

EXAMPLES = Path(__file__).parents[2] / "examples"
EXTRACTORS = ("greedy", "ilp")
DOUBLING = """
(birewrite (arith.muli t x (Int t 2)) (arith.addi t x x) :when ((= (width t) 32)) :name "double")
"""
TIMES_TWO = """
func.func @f(%x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %y = arith.muli %x, %two : i32
  return %y : i32
}
"""
PLUS_ITSELF = TIMES_TWO.replace("muli %x, %two", "addi %x, %x")
SAMPLE = """
ml_program.global private mutable @total(0 : i32) : i32
func.func private @helper(%a: i32, %b: i32, %c: i64) -> i1 {
  %sum = arith.addi %a, %b : i32
  %wide = arith.addi %c, %c : i64
  %less = arith.cmpi slt, %wide, %c : i64
  return %less : i1
}
func.func @main(%a: i32, %c: i64, %n: index, %m: tensor<2x3xf32>, %w: tensor<3x5xf32>, %d: tensor<?x2xf32>) {
  %less = call @helper(%a, %a, %c) : (i32, i32, i64) -> i1
  scf.for %i = %n to %n step %n {
    scf.for %j = %n to %n step %n {
      %square = arith.muli %a, %a : i32
    }
  }
  %product = stablehlo.dot %m, %w : (tensor<2x3xf32>, tensor<3x5xf32>) -> tensor<2x5xf32>
  %root = math.sqrt %d : tensor<?x2xf32>
  cf.br ^loop
^loop:
  %difference = arith.subi %a, %a : i32
  cf.cond_br %less, ^loop, ^end
^end:
  return
}
"""


@pytest.fixture
def cost_file(tmp_path):
    def write(text):
        (path := tmp_path / "cost.toml").write_bytes(text.encode())
        return path

    return write


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({}, 0),
        ({"default": 2}, 2 * 19),
        ({"argument": 10}, 2 * 3 * 10),  # in the function, and at its call
        ({"result": 10}, 2 * 10),
        ({"global": 7}, 7),
        ({"dialects.arith": 3}, 5 * 3),
        ({"ops.'arith.addi'": 0.25}, 2 * 0.25),
        ({"dialects.arith": 3, "ops.'arith.addi'": 100}, 3 * 3 + 2 * 100),
        ({"ops.'arith.addi'": "{ base = 1, types = { i64 = 10 } }"}, 1 + 10),
        ({"ops.'arith.cmpi'.types.i64": 10}, 10),
        ({"ops.'arith.cmpi'.types": "{ i64 = 10, i1 = 4 }"}, 4),
        ({"ops.'stablehlo.dot'.types.'tensor<2 x 5 x f32>'": 9}, 9),
        ({"ops.'arith.muli'": 1, "loop_factor": 10}, 100),
        ({"ops.'arith.subi'": 1, "loop_factor": 10}, 10),
        ({"ops.'stablehlo.dot'": "{ base = 1, per_element = 2 }"}, 1 + 2 * 10),
        ({"ops.'stablehlo.dot'.per_multiply": 1}, 2 * 3 * 5),
        ({"dialects.math.per_element": 1}, 16 * 2),
    ],
    ids=str,
)
def test_each_kind_of_entry(cost_file, entries, expected):
    entries = {"default": 0, "argument": 0, "result": 0} | entries
    model = load_cost(cost_file("".join(f"{key} = {value}\n" for key, value in entries.items())))
    assert score(read(SAMPLE), model).cost == expected


def test_an_empty_file_is_the_size_model(cost_file):
    assert score(read(SAMPLE), load_cost(cost_file(""))).cost == score(read(SAMPLE), load_cost("size")).cost == 19 + 8


@pytest.mark.parametrize("name", ["size", "latency"])
def test_a_built_in_model_passes_as_a_users_file(name):
    path = FOLDER / f"{name}.toml"
    assert eggfold.optimize(TIMES_TWO, cost=path).report.before == eggfold.optimize(TIMES_TWO, cost=name).report.before


def test_crlf_and_a_byte_order_mark(cost_file):
    model = load_cost(cost_file('\ufeffdefault = 0\r\n[ops]\r\n"arith.muli" = 10 # coût\r\n'))
    assert score(read(TIMES_TWO), model).cost == 10


def test_the_largest_prices_stay_finite(cost_file):
    model = load_cost(cost_file("default = 1e15\nloop_factor = 1e15\ndialects.arith.per_multiply = 1e15"))
    assert math.isfinite(score(read(SAMPLE), model).cost)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("default = -1", "default: .*greater than or equal to 0"),
        ("loop_factor = nan", "loop_factor: .*finite"),
        ("global = inf", "global: .*finite"),
        ("argument = true", "argument: .*number"),
        ("format = 2", "format: "),
        ("defualt = 1", "defualt: unknown key; did you mean 'default'"),
        ('[ops]\n"arith.muli" = -1', 'ops."arith.muli"'),
        ('[ops]\n"arith.muli" = nan', 'ops."arith.muli"'),
        ('[ops]\n"arith.muli" = "3"', 'ops."arith.muli"'),
        ('[ops]\n"arith.mulli" = 1', "ops.\"arith.mulli\": .*did you mean 'arith.muli'"),
        ("[ops]\narith.muli = 1", "ops.arith.*in quotes"),
        ('[ops]\n"arith.muli" = { per_elment = 1 }', "per_elment: unknown key; did you mean 'per_element'"),
        ('[ops]\n"arith.muli" = { types = { i32 = -2 } }', "types.i32: "),
        ('[ops]\n"arith.muli" = { types = { int32 = 2 } }', "types.int32.*not an MLIR type"),
        ("[dialects]\narth = 1", "arth.*did you mean 'arith'"),
        ("default = ", "Invalid value"),
    ],
)
def test_a_bad_entry_is_named(cost_file, tmp_path, capsys, text, message):
    (source := tmp_path / "in.mlir").write_text(TIMES_TWO)
    assert run(["opt", str(source), "--cost", str(cost_file(text))]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert re.search(f"cost.toml: error: .*{message}", err)


def test_a_misspelt_model_is_named():
    with pytest.raises(eggfold.InputError, match="did you mean 'latency'"):
        load_cost("latancy")


@pytest.mark.parametrize("extractor", EXTRACTORS)
@pytest.mark.parametrize("source", [TIMES_TWO, PLUS_ITSELF], ids=["from-product", "from-sum"])
@pytest.mark.parametrize(("dear", "cheap"), [("arith.muli", "arith.addi"), ("arith.addi", "arith.muli")])
def test_a_cost_file_decides_how_to_double(cost_file, extractor, source, dear, cheap):
    text = eggfold.optimize(source, rules=[DOUBLING], cost=cost_file(f'ops."{dear}" = 10'), extractor=extractor).text
    assert cheap in text
    assert dear not in text
    assert outcomes(text, "f(21)")[-1].results == outcomes(source, "f(21)")[-1].results


@pytest.mark.parametrize("number", [int, np.float32])
def test_a_function_decides_how_to_double(number):
    result = eggfold.optimize(PLUS_ITSELF, rules=[DOUBLING], cost=lambda op: number(10 if "addi" in op.name else 1))
    assert "arith.muli" in result.text
    assert (result.report.before.cost, result.report.after.cost) == (13, 4)


def test_what_a_function_is_told():
    told = {}
    score(read(SAMPLE), load_cost(lambda op: len(told.setdefault(op.name, op).name)))
    matrices = ("tensor<2x3xf32>", "tensor<3x5xf32>")
    assert told["stablehlo.dot"] == eggfold.OpFacts("stablehlo.dot", matrices, ("tensor<2x5xf32>",), 0, 10, 30)
    assert told["arith.muli"] == eggfold.OpFacts("arith.muli", ("i32", "i32"), ("i32",), 2, 1, 1)


@pytest.mark.parametrize("cost", [-1, math.nan, math.inf, None, "1"])
def test_a_function_that_gives_no_cost(cost):
    with pytest.raises(eggfold.InputError, match=r"gave .* for 'arith\.muli'"):
        eggfold.optimize(TIMES_TWO, cost=lambda op: cost if op.name == "arith.muli" else 1)


def random_cost_file(rng, names):
    def amount():
        return rng.choice([0, 0.1, 1, 1, 3, 50, 1e6])

    def price():
        return rng.choice([amount(), f"{{ per_element = {amount()}, types = {{ i32 = {amount()} }} }}"])

    lines = [f"{key} = {amount()}" for key in ("default", "argument", "result", "global", "loop_factor")]
    lines += [f"dialects.{name} = {price()}" for name in ("arith", "scf", "llvm") if rng.random() < 0.5]
    return "\n".join([*lines, *(f'ops."{name}" = {price()}' for name in names if rng.random() < 0.5)])


@pytest.mark.parametrize("seed", range(12 * SCALE))
def test_the_result_never_costs_more_than_the_input(cost_file, seed):
    rng = random.Random(seed)
    source = generate(rng, rng.choice(["func", "util", "llvm", "arith"]))
    path = cost_file(random_cost_file(rng, sorted({*read(source).examples, "arith.constant"})))
    result = eggfold.optimize(source, cost=path, extractor=rng.choice(EXTRACTORS))
    before, after = (score(read(text), load_cost(path)).cost for text in (source, result.text))
    assert after <= before
    assert (before, after) == (result.report.before.cost, result.report.after.cost)


def test_ilp_beats_greedy():
    source = (EXAMPLES / "extraction/normalize.mlir").read_text()
    rules = [EXAMPLES / "extraction/reciprocal.egg"]
    greedy, ilp = (eggfold.optimize(source, rules=rules, cost="latency", extractor=each) for each in EXTRACTORS)
    assert ilp.report.after.cost < greedy.report.after.cost
    assert (greedy.text.count("arith.divf"), ilp.text.count("arith.divf"), ilp.report.extraction_gap) == (3, 1, 0)
    assert list(outcomes(ilp.text, "normalize(2.0, 3.0, 6.0)")[-1].results) == pytest.approx([2 / 7, 3 / 7, 6 / 7])


def fewest_multiplies(sizes):
    splits = (
        fewest_multiplies(sizes[: at + 1]) + fewest_multiplies(sizes[at:]) + sizes[0] * sizes[at] * sizes[-1]
        for at in range(1, len(sizes) - 1)
    )
    return min(splits, default=0)


def multiplies(text):
    products = re.findall(r"(?:dot|matmul) .*?<(\d+)x(\d+)xi32>, tensor<\d+x(\d+)xi32>", text)
    return sum(math.prod(map(int, sizes)) for sizes in products)


def chain(dialect, extractor):
    source = (path := EXAMPLES / f"tensor_algebra/{dialect}.mlir").read_text()
    return source, eggfold.optimize(source, rules=[path.with_suffix(".egg")], cost="latency", extractor=extractor).text


@pytest.mark.parametrize("extractor", EXTRACTORS)
@pytest.mark.parametrize("dialect", ["stablehlo", "linalg"])
def test_a_matrix_chain_takes_its_cheapest_order(dialect, extractor):
    source, text = chain(dialect, extractor)
    assert "transpose" not in text
    assert multiplies(text) == fewest_multiplies([40, 20, 30, 10, 30]) < multiplies(source)


@pytest.mark.skipif(SCALE == 1, reason="compiles with IREE; set EGGFOLD_LONG")
@pytest.mark.parametrize("dialect", ["stablehlo", "linalg"])
def test_a_reordered_chain_gives_the_same_product(dialect):
    pytest.importorskip("iree.runtime")
    assert_equivalent(*chain(dialect, "greedy"), examples=3)
