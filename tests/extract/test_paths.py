"""Costs that price the longest path: the measures, the extractors, regrouping, and what is reported."""

import itertools
import json
import math
import random

import pytest
from case_files import read
from support import ROOT, SCALE

import eggfold
from eggfold.cli.main import run
from eggfold.extract.cost import load_cost
from eggfold.extract.score import score
from eggfold.extract.solvers.choose import choose
from eggfold.extract.solvers.graph import Graph, Node
from eggfold.extract.solvers.paths import Paths
from eggfold.testing import assert_equivalent
from eggfold.verify.generate.programs import generate

PREFIX = ROOT / "examples/depth/prefix.mlir"
FOR = """
func.func @f(%x: i32, %y: i32) -> i32 {
  %n = arith.constant 3 : index
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %r = scf.for %i = %zero to %n step %one iter_args(%s = %x) -> i32 {
    %k = arith.index_cast %i : index to i32
    %square = arith.muli %k, %k : i32
    %a = arith.addi %s, %square : i32
    %b = arith.subi %a, %y : i32
    %c = arith.addi %b, %k : i32
    scf.yield %c : i32
  }
  return %r : i32
}"""
WHILE = """
func.func @f(%x: i32, %n: i32) -> i32 {
  %r = scf.while (%s = %x) : (i32) -> i32 {
    %a = arith.muli %s, %s : i32
    %b = arith.xori %a, %n : i32
    %go = arith.cmpi slt, %b, %n : i32
    scf.condition(%go) %a : i32
  } do {
  ^bb0(%t: i32):
    %u = arith.addi %t, %n : i32
    scf.yield %u : i32
  }
  return %r : i32
}"""
BRANCHES = """
func.func @f(%x: i32, %n: i32) -> i32 {
  cf.br ^head(%x : i32)
^head(%s: i32):
  %a = arith.muli %s, %s : i32
  %go = arith.cmpi slt, %a, %n : i32
  cf.cond_br %go, ^latch, ^end
^latch:
  cf.br ^head(%a : i32)
^end:
  %b = arith.xori %a, %n : i32
  %c = arith.muli %b, %b : i32
  %d = arith.muli %c, %b : i32
  return %d : i32
}"""


@pytest.fixture
def cost_file(tmp_path):
    def write(text):
        (tmp_path / "cost.toml").write_text(text)
        return tmp_path / "cost.toml"

    return write


def chain(count, op="addi", flags=""):
    arguments = ", ".join(f"%x{each}: i32" for each in range(count))
    names = ["%x0", *(f"%s{each}" for each in range(1, count))]
    lines = [f"{names[each]} = arith.{op} {names[each - 1]}, %x{each} {flags} : i32" for each in range(1, count)]
    return f"func.func @f({arguments}) -> i32 {{\n" + "\n".join(lines) + f"\nreturn {names[-1]} : i32\n}}"


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        (FOR, 'measure = "depth"', 6),  # the five ops of the body, and the loop
        (FOR, 'measure = "recurrence"', 3),
        (FOR, 'measure = "recurrence"\nops."arith.subi" = 2.5\nops."arith.muli" = 9', 4.5),
        (FOR, 'measure = "recurrence"\ntiles = 1', 3),
        (FOR, 'measure = "interval"', 3),
        (FOR, 'measure = "interval"\ntiles = 1', 6),
        (chain(34), 'measure = "interval"', 3),  # 33 ops on 16 tiles
        (WHILE, 'measure = "recurrence"', 3),  # through the test
        (BRANCHES, 'measure = "recurrence"', 3),  # through the branch that may leave
        (BRANCHES, 'measure = "depth"', 4),
    ],
)
def test_measures(cost_file, text, keys, expected):
    assert score(read(text), load_cost(cost_file(f"default = 0\n[path]\nweight = 1\n{keys}"))).cost == expected


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ("tiles = 0", "path.tiles"),
        ('measure = "width"', "path.measure"),
        ('ops."arith.adi" = 1', "path.ops.*unknown op"),
    ],
)
def test_mistakes_name_their_key(cost_file, keys, phrase):
    with pytest.raises(eggfold.InputError, match=phrase):
        eggfold.optimize(FOR, cost=cost_file(f"[path]\n{keys}"))


def random_graph(rng):
    """Classes 0 and 1 are leaves. The others have nodes on any classes, so some choices hold a cycle."""
    count, nodes = 8, [Node("leaf", 0, (), 0), Node("leaf", 1, (), 0)]
    for eclass in range(2, count):
        for place in range(rng.randint(1, 3)):
            children = tuple(rng.randrange(count if place else eclass) for _ in range(rng.randint(0, 2)))
            nodes.append(Node("op", eclass, children, rng.randint(0, 5), rng.choice([0, 1, 1, 2, 3.5])))
    spans = rng.choice([[(None, 7), (None, 6)], [(0, 7), (1, 6), (1, 7)]])
    return Graph(nodes, [6, 7], count, [Paths(range(count), spans, rng.choice([1, 100]), rng.choice([math.inf, 2]))])


def cost_of(graph, choices):
    """By recursion alone. Infinite for a choice with a cycle."""
    (paths,), live = graph.paths, {}

    def length(eclass, source, above=()):
        if eclass in above:
            return math.inf
        node = live[eclass] = graph.nodes[choices[eclass]]
        below = [length(child, source, (*above, eclass)) for child in node.children]
        return node.delay + max([0 if source in (None, eclass) else -math.inf, *below])

    longest = max(length(end, source) for source, end in paths.spans)
    per_tile = math.ceil(sum(node.delay for node in live.values()) / paths.tiles)
    return sum(node.cost for node in live.values()) + paths.weight * max(longest, per_tile)


def test_the_extractors_against_every_choice():
    exact = 0
    for seed in range(count := 60 * SCALE):
        graph = random_graph(random.Random(seed))
        members = [[i for i, node in enumerate(graph.nodes) if node.eclass == each] for each in range(graph.classes)]
        least = min(cost_of(graph, each) for each in itertools.product(*members))
        start = {eclass: nodes[0] for eclass, nodes in enumerate(members)}
        greedy, ilp = (choose(graph, extractor, 30, start) for extractor in ("greedy", "ilp"))
        assert (ilp.cost, cost_of(graph, ilp.choices), ilp.optimal, ilp.lower_bound) == (least, least, True, least), (
            seed
        )
        assert greedy.cost == cost_of(graph, greedy.choices) <= cost_of(graph, start), seed
        assert greedy.cost == least or not greedy.optimal, seed
        exact += greedy.cost == least
    assert exact >= 0.9 * count


@pytest.mark.parametrize("extractor", ["greedy", "ilp"])
@pytest.mark.parametrize(("op", "count", "depth"), [("addi", 7, 3), ("muli", 8, 3), ("subi", 8, 3)])
def test_a_chain_becomes_a_tree(op, count, depth, extractor):
    result = eggfold.optimize(text := chain(count, op), cost="depth", extractor=extractor)
    assert (result.report.longest_path[1].length, result.report.after.ops) == (depth, result.report.before.ops)
    assert_equivalent(text, result.text)


def test_a_long_chain_takes_a_few_rounds_of_small_graphs():
    report = eggfold.optimize(chain(64), cost="depth").report
    assert report.longest_path[1].length == 6 and report.rounds <= 7 and report.nodes < 20 * 64


def test_regrouping_makes_no_promise():
    text = chain(4, flags="overflow<nsw>").replace("\nreturn %s3", "\n%t = arith.addi %x2, %x3 overflow<nsw> : i32\n")
    text = text.replace("-> i32", "-> (i32, i32)").replace("\n : i32", "\nreturn %s3, %t : i32, i32")
    result = eggfold.optimize(text, cost="depth")
    assert result.report.longest_path[1].length == 2
    assert "%arg2, %arg3 : i32" in result.text or "%arg3, %arg2 : i32" in result.text


def test_the_longest_path_may_be_in_an_initializer():
    text = """
    util.global public @g : i32
    util.func private @seed() -> i32
    util.initializer {
      %0 = util.call @seed() : () -> i32
      util.global.store %0, @g : i32
      util.return
    }"""
    longest = eggfold.optimize(text, cost="depth").report.longest_path[1]
    assert (longest.function, longest.ops) == ("util.initializer", ["util.call", "util.global.store"])


def test_floats_keep_their_order():
    text = chain(4, "addf").replace("i32", "f32")
    assert eggfold.optimize(text, cost="depth").report.longest_path[1].length == 3


def test_work_that_feeds_no_iteration_leaves_the_recurrence(cost_file):
    result = eggfold.optimize(FOR, cost=cost_file('[path]\nmeasure = "recurrence"'))
    assert [path.length for path in result.report.longest_path] == [3, 1]
    assert_equivalent(FOR, result.text)


def test_a_small_weight_buys_no_op(cost_file):
    report = eggfold.optimize(PREFIX.read_text(), cost=cost_file("[path]\nweight = 0.5")).report
    assert (report.after.ops, report.longest_path[1].length) == (5, 3)


def test_size_and_depth_choose_different_programs(capsys, tmp_path):
    arguments = ["compare", str(PREFIX), "--cost", "size", "--cost", "depth"]
    assert run([*arguments, "--json"]) == 0
    rows = {(row["cost_model"], row["extractor"]): row for row in json.loads(capsys.readouterr().out)["rows"]}
    shown = {key: (row["counts"]["ops"], row["paths"]["depth"]["length"], row["gap"]) for key, row in rows.items()}
    assert shown["size", "ilp"] == (5, 3, 0) and shown["depth", "greedy"] == shown["depth", "ilp"] == (6, 2, 0)
    assert shown["depth", "tree"] == (5, 3, 999)
    assert run([*arguments, "--csv"]) == 0 and "path: depth" in capsys.readouterr().out
    assert run([*arguments, "--report", str(tmp_path / "page.html")]) == 0
    for text in (capsys.readouterr().out, (tmp_path / "page.html").read_text()):
        assert "3 in @prefix: arith.addi x3" in text and "2 in @prefix: arith.addi x2" in text


def test_opt_shows_the_path(capsys, tmp_path):
    page = tmp_path / "page.html"
    assert run(["opt", str(PREFIX), "--cost", "depth", "--stats", "--best", "2", "--report", str(page)]) == 0
    assert "longest path after: 2 in @prefix: arith.addi x2" in capsys.readouterr().err
    assert "2 in @prefix: arith.addi x2" in page.read_text()


@pytest.mark.parametrize("seed", range(4 * SCALE))
def test_generated_programs(cost_file, seed):
    text = generate(rng := random.Random(seed), rng.choice(["func", "util", "llvm", "arith"]))
    result = eggfold.optimize(text, cost=cost_file(f'[path]\nmeasure = "{("depth", "interval")[seed % 2]}"'))
    assert result.report.after.cost <= result.report.before.cost
    assert_equivalent(text, result.text)
