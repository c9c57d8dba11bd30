"""Whether an argument, a result or a global stays, and where an access runs, is the cost model's choice."""

import json

import pytest
from support import ops_named

import eggfold
from eggfold.cli.main import run
from eggfold.testing import assert_equivalent

CONSTANT_ARGUMENT = """
func.func private @log(i32)
func.func private @g(%k: i32) { call @log(%k) : (i32) -> () return }
func.func @f() {
  %k = arith.constant 7 : i32
  call @log(%k) : (i32) -> ()
  call @g(%k) : (i32) -> ()
  return
}"""
CONSTANT_RESULT = """
func.func private @log(i32)
func.func private @g() -> i32 {
  %k = arith.constant 7 : i32
  call @log(%k) : (i32) -> ()
  return %k : i32
}
func.func @f() -> i32 {
  %0 = call @g() : () -> i32
  return %0 : i32
}"""
CONSTANT_GLOBAL = """
util.global private @k = 7 : i32
util.func public @f() -> i32 { %0 = util.global.load @k : i32 util.return %0 : i32 }
util.func public @g() -> i32 { %0 = util.global.load @k : i32 util.return %0 : i32 }"""
STATE = """
util.global private mutable @total = 1 : i32
util.func private @step(%total: i32, %x: i32) -> i32 {
  %0 = arith.muli %total, %x : i32
  util.return %0 : i32
}
util.func public @f(%x: i32) {
  %0 = util.global.load @total : i32
  %1 = util.call @step(%0, %x) : (i32, i32) -> i32
  util.global.store %1, @total : i32
  util.return
}
util.func public @get() -> i32 { %0 = util.global.load @total : i32 util.return %0 : i32 }"""
DEAR_CONSTANTS = 'ops."arith.constant" = 10'


@pytest.fixture(params=["greedy", "ilp"])
def optimize(request, tmp_path):
    def under(prices, text):
        (tmp_path / "cost.toml").write_text(prices)
        result = eggfold.optimize(text, cost=tmp_path / "cost.toml", extractor=request.param)
        assert result.report.extraction_gap == 0 or request.param == "greedy"
        return result

    return under


@pytest.mark.parametrize(
    ("text", "count"), [(CONSTANT_ARGUMENT, "arguments"), (CONSTANT_RESULT, "results"), (CONSTANT_GLOBAL, "globals")]
)
def test_a_constant_is_inlined_only_where_that_is_cheaper(optimize, text, count):
    for prices, left in (("", 0), (DEAR_CONSTANTS, 1)):
        result = optimize(prices, text)
        assert getattr(result.report.after, count) == left
        assert_equivalent(text, result.text)


def test_a_global_with_a_high_price_folds_after_all(optimize):
    assert optimize(f"global = 100\n{DEAR_CONSTANTS}", CONSTANT_GLOBAL).report.after.globals == 0


@pytest.mark.parametrize(("argument", "result"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_an_access_moves_only_for_a_shorter_signature(optimize, argument, result):
    optimized = optimize(f"argument = {argument}\nresult = {result}", STATE)
    assert (optimized.report.after.arguments, optimized.report.after.results) == (2 - argument, 1 - result)
    assert_equivalent(STATE, optimized.text)


def test_a_bad_choice_in_one_place_undoes_no_gain_in_another(optimize):
    text = (
        CONSTANT_ARGUMENT
        + """
    func.func @h(%x: i32) -> i32 {
      %0 = arith.muli %x, %x : i32
      %1 = arith.muli %x, %x : i32
      %2 = arith.addi %0, %1 : i32
      return %2 : i32
    }"""
    )
    result = optimize(DEAR_CONSTANTS, text)
    assert (result.report.after.arguments, len(ops_named(result.text, "arith.muli"))) == (1, 1)


def test_compare_shows_cost_models_disagreeing(tmp_path, capsys):
    (tmp_path / "in.mlir").write_text(STATE)
    assert run(["compare", str(tmp_path / "in.mlir"), "--cost", "size", "--cost", "cgra", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert {(row["cost_model"], row["counts"]["arguments"]) for row in rows[1:]} == {("size", 1), ("cgra", 2)}


def test_a_store_does_not_move_past_a_load_that_moved_too():
    text = """
    util.global private mutable @g = 1 : i32
    util.func private @ext(i32)
    util.func private @make(%x: i32) -> i32 {
      util.call @ext(%x) : (i32) -> ()
      %0 = arith.muli %x, %x : i32
      util.return %0 : i32
    }
    util.func private @show(%old: i32) { util.call @ext(%old) : (i32) -> () util.return }
    util.func public @f(%x: i32) {
      %old = util.global.load @g : i32
      %new = util.call @make(%x) : (i32) -> i32
      util.call @show(%old) : (i32) -> ()
      util.global.store %new, @g : i32
      util.return
    }"""
    assert_equivalent(text, eggfold.optimize(text).text)
