"""The `compare` command."""

import csv
import io
import json
import re
import sys
from pathlib import Path

import pytest
from case_files import CASES

import eggfold
from eggfold.cli.main import run
from eggfold.report import watching
from eggfold.report.comparison import Row
from eggfold.report.comparison_formats import agreement
from eggfold.rules.language.catalogue import default_files
from eggfold.statistics import Counts, combined

EXAMPLE = Path(__file__).parents[2] / "examples/extraction"
NORMALIZE = [str(EXAMPLE / "normalize.mlir"), "--rules", str(EXAMPLE / "reciprocal.egg"), "--cost", "latency"]
SOURCE = """
func.func @f(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  %quotient = arith.divsi %a, %b : i32
  %x = arith.addi %quotient, %zero : i32
  %y = arith.muli %x, %two : i32
  return %y : i32
}
"""
DOUBLING = '(rewrite (arith.muli t x (Int t 2)) (arith.addi t x x) :name "double")'
ADDING_ZERO = '(rewrite (arith.addi t x (Int t 0)) x :name "zero")'


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in {"in.mlir": SOURCE, "double.egg": DOUBLING, "zero.egg": ADDING_ZERO}.items():
        Path(name).write_text(text)

    def invoke(*arguments, status=0):
        actual, output = run(["compare", *arguments]), capsys.readouterr()
        assert actual == status, output.err
        return output

    return invoke


@pytest.fixture
def rows(compare):
    return lambda *arguments: json.loads(compare(*arguments, "--json").out)["rows"]


def test_the_table(compare):
    out, err = compare("in.mlir")
    name, heading, given, *results = (line.replace(",", "").split() for line in out.splitlines())
    assert (name, heading, err) == (["in.mlir"], ["cost:", "size", "ops", "functions", "seconds", "gap"], "")
    assert given == ["input", "7", "7", "1"]
    assert [row[:5] for row in results] == [["size", each, "5", "5", "1"] for each in ("greedy", "ilp", "tree")]


def test_every_result_is_measured_by_every_model(rows):
    given, *results = rows(*NORMALIZE, "--cost", "size", "--cost", "SIZE")
    assert (given["extractor"], given["costs"], given["counts"]["ops"]) == (None, {"latency": 87, "size": 11}, 11)
    assert [(row["cost_model"], row["extractor"], *row["costs"].values(), row["gap"]) for row in results] == [
        ("latency", "greedy", 87, 11, 17.875),
        ("latency", "ilp", 69.125, 13, 0),
        ("latency", "tree", 87, 11, 17.875),
        ("size", "greedy", 87, 11, 0),
        ("size", "ilp", 87, 11, 0),
        ("size", "tree", 87, 11, 0),
    ]


def test_a_gap_is_unknown_without_a_bound(rows):
    assert [row["gap"] for row in rows(*NORMALIZE, "--extractor", "greedy")] == [None] * 3


def test_tree_cost_pays_twice_for_a_shared_value(rows):
    _, greedy, tree = rows("in.mlir", "--rules", "double.egg", "--cost", "latency", "--extractor", "greedy")
    assert (greedy["costs"], tree["costs"]) == ({"latency": 28}, {"latency": 30.125})


@pytest.mark.parametrize("name", ["merging_beats_specializing", "fusion_needs_dedup_needs_fusion"])
def test_a_row_is_what_opt_gives(rows, name):
    Path("case.mlir").write_text(text := CASES[name].text)
    for row in rows("case.mlir", "--cost", "latency", "--cost", "size", "--extractor", "greedy"):
        if row["extractor"] == "greedy":
            after = eggfold.optimize(text, cost=row["cost_model"]).report.after
            assert {**row["counts"], "cost": row["costs"][row["cost_model"]]} == dict(after)


def test_each_rule_file_is_left_out_in_turn(rows):
    found = rows("in.mlir", "--no-default-rules", "--rules", "double.egg", "--rules", "zero.egg", "--ablate")
    sizes = {row["without"]: row["costs"]["size"] for row in found if row["extractor"] == "greedy"}
    assert sizes == {None: 4, "double.egg": 5, "zero.egg": 6}


def test_built_in_files_are_left_out_too(rows):
    others = [f"--disable={file.name}" for file in default_files() if file.name != "integers.egg"]
    *_, last = found = rows("in.mlir", "--ablate", *others)
    assert (len(found), last["without"], last["costs"]) == (5, "integers.egg", {"size": 7})


def test_csv_holds_what_json_does(compare, rows):
    Path("other.mlir").write_text("")
    arguments = ("in.mlir", "other.mlir", "--cost", "size", "--cost", "latency")
    lines = list(csv.DictReader(io.StringIO(compare(*arguments, "--csv").out)))
    assert len(lines) == 14
    for line, row in zip(lines, rows(*arguments), strict=True):
        assert (line["input"], line["extractor"] or None) == (row["input"], row["extractor"])
        assert (float(line["cost: latency"]), int(line["ops"])) == (row["costs"]["latency"], row["counts"]["ops"])


@pytest.mark.parametrize("name", ["+1", "-1", "@sum", "\t=1", "1e3", '=a,"b"\n'])
def test_names_stay_text_in_a_spreadsheet(compare, name):
    for suffix, text in {"": SOURCE, ".egg": DOUBLING, ".toml": ""}.items():
        Path(name + suffix).write_text(text)
    options = ("--no-default-rules", f"--rules={name}.egg", f"--cost={name}.toml", "--ablate", "--csv")
    *_, last = csv.DictReader(io.StringIO(compare(*options, "--", name).out))
    assert [last[key] for key in ("input", "without", "cost_model")] == [f"'{name}", f"'{name}.egg", f"'{name}.toml"]


def test_a_limit_shows_in_its_rows(compare):
    out, err = compare("in.mlir", "--max-iterations", "1")
    assert (out.count("(iteration limit)"), err.count("stopped at the iteration limit")) == (3, 1)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('(rule ((= e (arith.muli t x y))) ((union e y) (union e (Int t 3))) :name "wrong")', "wrong"),
        ('(rewrite (arith.muli t x y) (math.sqrt t x) :subsume :name "wrong")', "'wrong' builds an invalid op"),
    ],
)
def test_a_wrong_rule_is_named(compare, rule, message):
    Path("bad.egg").write_text(rule)
    out, err = compare("in.mlir", "--no-default-rules", "--rules", "bad.egg", status=2)
    assert not out
    assert message in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Missing argument"),
        (["in.mlir", "missing.mlir"], "missing.mlir: error"),
        (["in.mlir", "--json", "--csv"], "not both"),
        (["in.mlir", "--cost", "size", "--cost", "bad.toml"], "arith.mulli"),
        (["in.mlir", "--report", "missing/page.html"], "cannot write"),
    ],
)
def test_bad_input_prints_no_table(compare, arguments, message):
    Path("bad.toml").write_text('ops."arith.mulli" = 1')
    out, err = compare(*arguments, status=2)
    assert not out
    assert message in err


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(compare, monkeypatch, terminal):
    monkeypatch.setattr(watching, "QUIET_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    out, err = compare("in.mlir", "--json")
    assert json.loads(out)
    assert "in.mlir, round 1, saturate" in err if terminal else not err


def test_a_use_above_its_definition_is_the_inputs_fault(compare):
    Path("early.mlir").write_text(""""func.func"() <{function_type = () -> i32, sym_name = "f"}> ({
      %a = "arith.addi"(%b, %b) : (i32, i32) -> i32
      %b = "arith.constant"() <{value = 1 : i32}> : () -> i32
      "func.return"(%a) : (i32) -> ()
    }) : () -> ()""")
    assert compare("early.mlir", "--foreign", status=2).err.startswith("early.mlir:2:")


CHAIN = """
func.func @chain(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>, %c: tensor<256x1xf32>) -> tensor<256x1xf32> {
  %ab = stablehlo.dot %a, %b : (tensor<256x256xf32>, tensor<256x256xf32>) -> tensor<256x256xf32>
  %abc = stablehlo.dot %ab, %c : (tensor<256x256xf32>, tensor<256x1xf32>) -> tensor<256x1xf32>
  return %abc : tensor<256x1xf32>
}
"""
SHORTCUT = '(rewrite (stablehlo.dot t (stablehlo.dot u a b) c) (stablehlo.dot t a c) :name "wrong")'


@pytest.fixture
def shortcut(compare):
    Path("chain.mlir").write_text(CHAIN)
    Path("wrong.egg").write_text(SHORTCUT)
    return ["chain.mlir", "--no-default-rules", "--rules", "wrong.egg", "--extractor", "greedy"]


def test_running_adds_times_and_errors(rows, shortcut):
    given, greedy, tree = rows(*shortcut, "--run")
    assert given["error"] == 0 and greedy["error"] > 0.1
    assert greedy["measured_seconds"] == tree["measured_seconds"] != given["measured_seconds"]
    assert "error" not in rows(*shortcut)[0]


def test_the_report_plots_what_was_run_and_the_rest_is_named(compare, shortcut):
    output = compare(*shortcut, "in.mlir", "--run", "--report", "page.html", status=2)
    assert "in.mlir: error: not run: it takes a i32" in output.err
    assert "measured" in output.out and "'tensor' orders" in output.out and "\nin.mlir\n" in output.out
    assert Path("page.html").read_text().count("<title>chain.mlir, ") == 3


def test_agreement_counts_clear_pairs_of_different_programs():
    timed = [(1.0, 10), (1.0, 10), (1.1, 5), (2.0, 10), (4.0, 30)]
    rows = [Row(costs={"mine": cost}, counts={}, measured_seconds=seconds) for seconds, cost in timed]
    assert "orders 4 of 5 pairs" in agreement({"a": rows, "b": rows[:1]}, "mine")


def test_statistics_give_flops_and_time_in_readable_units(shortcut):
    report = eggfold.optimize(CHAIN, cost="tensor", default_rules=False, rules=[SHORTCUT]).report
    assert report.flops == (2 * 256**3 + 2 * 256**2, 2 * 256**2)
    assert re.search(r"flops +33.7 Mflop +131 kflop\ncost \(estimated time\) +[\d.]+ .s +[\d.]+ µs", report.table())
    assert combined([report, report], []).flops == (2 * report.flops[0], 2 * report.flops[1])
    huge = report.model_copy(
        update={"cost_unit": None, "before": Counts(cost=1e15 / 3), "after": Counts(cost=1e14 / 3)}
    )
    assert re.search(r"cost +3.333333333e\+14 +3.333333333e\+13", huge.table())
