"""The extractors, against brute force and on the shapes that programs have."""

import json
import math
import random
import time
from graphlib import CycleError, TopologicalSorter
from itertools import product

import pytest
from support import SCALE, SHARED

from eggfold.extract.solvers import ilp, solver
from eggfold.extract.solvers.choose import choose
from eggfold.extract.solvers.exchange import read_graph
from eggfold.extract.solvers.graph import Graph, Node
from eggfold.extract.solvers.ranked import ranked
from eggfold.ir.errors import InputError

SAMPLES = SHARED / "egraphs"
EXTRACTORS = ["greedy", "ilp", "tree"]
COSTS = {
    "unit": [1],
    "zero": [0, 0, 1, 2, 5],
    "negative": [-3, -1, 0, 1, 2, 4],
    "fractional": [0.125, 0.5, 1.75, 3],
    "tiny": [2**-40, 2**-39, 3 * 2**-40],
    "huge": [2.0**80, 2.0**81, 3 * 2.0**80],
    "close": [100_000, 100_001, 100_002],
}


def graph_of(roots, *nodes):
    """Each node is (class, children, cost)."""
    classes = 1 + max(eclass for node in nodes for eclass in (node[0], *node[1]))
    return Graph([Node("op", eclass, tuple(children), cost) for eclass, children, cost in nodes], roots, classes)


def random_graph(rng, costs):
    classes = rng.randint(2, 7)
    nodes = []
    for eclass in range(classes):
        for _ in range(rng.choice([0, *[1, 2, 2, 3] * 4])):
            pool = range(classes) if rng.random() < 0.4 else range(eclass + 1, classes)
            children = rng.choices(pool, k=rng.choice([0, 1, 1, 2, 2, 3])) if pool else []
            nodes.append(Node("op", eclass, tuple(children), rng.choice(costs)))
    rng.shuffle(nodes)
    return Graph(nodes, [0, *rng.choices(range(classes), k=rng.randint(0, 2))], classes)


def reached(graph, chosen):
    """The choices that the roots reach, or None if one is missing or they hold a cycle."""
    live, pending = {}, list(graph.roots)
    while pending:
        eclass = pending.pop()
        if chosen.get(eclass) is None:
            return None
        if eclass not in live:
            live[eclass] = chosen[eclass]
            pending += graph.nodes[chosen[eclass]].children
    try:
        TopologicalSorter({eclass: graph.nodes[index].children for eclass, index in live.items()}).prepare()
    except CycleError:
        return None
    return live


def every_choice(graph):
    members = [[i for i, node in enumerate(graph.nodes) if node.eclass == c] or [None] for c in range(graph.classes)]
    choices = (reached(graph, dict(enumerate(picks))) for picks in product(*members))
    return [choice for choice in choices if choice is not None]


def cost_of(graph, choices):
    return math.fsum(graph.nodes[index].cost for index in choices.values())


def tree_cost(graph, choices, eclass):
    node = graph.nodes[choices[eclass]]
    return node.cost + sum(tree_cost(graph, choices, child) for child in node.children)


def checked(graph, extractor, start=None, time_limit=math.inf):
    solution = choose(graph, extractor, time_limit, start)
    assert reached(graph, solution.choices) == solution.choices
    assert all(graph.nodes[index].eclass == eclass for eclass, index in solution.choices.items())
    assert solution.cost == cost_of(graph, solution.choices)
    return solution


def hard_graph(size=300):
    """A random set cover, which takes HiGHS far longer than any test waits."""
    rng = random.Random(0)
    sets = [(index, [], rng.randint(10, 12)) for index in range(size)]
    elements = range(size, 6 * size)
    return graph_of(list(elements), *sets, *((e, [s], 0) for e in elements for s in rng.sample(range(size), 5)))


@pytest.mark.parametrize("costs", COSTS)
@pytest.mark.parametrize("most_enumerated", [0, ilp.MOST_ENUMERATED], ids=["highs", "enumerated"])
def test_against_brute_force(costs, most_enumerated, monkeypatch):
    monkeypatch.setattr(ilp, "MOST_ENUMERATED", most_enumerated)
    for seed in range(120 * SCALE):
        rng = random.Random(f"{costs} {most_enumerated} {seed}")
        graph = random_graph(rng, COSTS[costs])
        choices = every_choice(graph)
        if not choices:
            for extractor in EXTRACTORS:
                with pytest.raises(InputError, match="no acyclic choice"):
                    choose(graph, extractor, 10)
            continue
        least = min(cost_of(graph, choice) for choice in choices)
        cheapest = rng.choice([choice for choice in choices if cost_of(graph, choice) == least])
        for start in None, rng.choice(choices), cheapest:
            exact, quick, rushed = (
                checked(graph, "ilp", start),
                checked(graph, "greedy", start),
                checked(graph, "ilp", start, time_limit=0),
            )
            assert (exact.cost, exact.optimal, exact.lower_bound) == (least, True, least), seed
            for solution in exact, quick, rushed:
                assert solution.cost == least or not solution.optimal, seed
                assert solution.lower_bound is None or solution.lower_bound <= least, seed
                if start is not None:
                    assert solution.cost < cost_of(graph, start) or solution.choices == start, seed
        by_tree = checked(graph, "tree").choices
        if costs != "negative":
            assert tree_cost(graph, by_tree, 0) == min(tree_cost(graph, choice, 0) for choice in choices), seed


@pytest.mark.parametrize("extractor", ["greedy", "ilp"])
@pytest.mark.parametrize("kept", [0, 1])
def test_a_tie_keeps_its_node_while_a_neighbour_improves(extractor, kept):
    tie = [(0, [2], 1), (0, [3], 1)]
    gain = [(1, [2, 3], 9), (1, [2, 4], 1), (1, [3, 4], 20)]
    others = [(2, [], 0), (3, [], 0), (4, [], 1)]
    start = {0: kept, 1: 2, 2: 5, 3: 6}
    choices = checked(graph_of([0, 1], *tie, *gain, *others), extractor, start).choices
    assert (choices[0], choices[1]) == (kept, 3)


def test_ilp_finds_sharing_that_no_single_change_gains():
    graph = graph_of([0, 1], (0, [], 2), (0, [2], 0), (1, [], 2), (1, [2], 0), (2, [], 3))
    assert [checked(graph, extractor).cost for extractor in EXTRACTORS] == [4, 3, 4]


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_a_deep_chain_of_shared_terms(extractor):
    depth = 5_000
    chain = [(level, [level - 1, level - 1], 1) for level in range(1, depth)]
    graph = graph_of([depth], (0, [], 1), *chain, (depth, [depth - 1], 1), (depth, [depth - 2], 1))
    assert checked(graph, extractor).cost == depth


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_no_roots(extractor):
    assert checked(Graph([], [], 0), extractor).choices == {}


def test_tree_is_exact_under_negative_costs_without_cycles():
    assert checked(graph_of([0], (0, [], 1), (0, [1], -9), (1, [], 5)), "tree").cost == -4


def test_out_of_time_gives_a_gap_and_no_claim():
    solution = checked(hard_graph(), "ilp", time_limit=1)
    assert not solution.optimal
    assert solution.lower_bound < solution.cost


def test_an_interrupt_ends_the_solver(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    worker = solver._Worker()
    monkeypatch.setattr(solver, "_idle", [worker])
    monkeypatch.setattr(ilp.IntegerProgram, "decode", interrupt)
    with pytest.raises(KeyboardInterrupt):
        choose(hard_graph(), "ilp", math.inf)
    assert worker.process.poll() is not None


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample e-graphs are not here")
def test_small_samples_reach_the_known_optimum():
    for name, baseline in json.loads((SAMPLES / "baseline.json").read_text(encoding="utf-8")).items():
        if baseline["optimal"] and baseline["nodes"] < 500:
            solution = checked(read_graph(SAMPLES / name).graph, "ilp")
            assert solution.optimal, name
            assert solution.cost == pytest.approx(baseline["best_cost"], abs=1e-9), name


@pytest.mark.parametrize("extractor", ["greedy", "ilp"])
def test_ranking_gives_every_choice_once(extractor):
    rng, most = random.Random(7), 0
    for _ in range(60 * SCALE):
        graph = random_graph(rng, COSTS["zero"])
        if expected := {frozenset(choice.items()) for choice in every_choice(graph)}:
            first = choose(graph, extractor, 60)
            found = [first, *ranked(graph, list(range(len(graph.nodes))), first, extractor, time.monotonic() + 60)]
            assert len(found) == len(expected) and {frozenset(each.choices.items()) for each in found} == expected
            assert extractor == "greedy" or [each.cost for each in found] == sorted(each.cost for each in found)
            most = max(most, len(found))
    assert most > 10
