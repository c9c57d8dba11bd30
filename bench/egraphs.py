"""Run the extractors on extraction-gym's e-graphs, and print their costs beside the baseline."""

import json
from dataclasses import dataclass
from graphlib import TopologicalSorter
from math import fsum, inf, isclose
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter
from typing import Literal

import click
from measure import SHARED

from eggfold.extract.solvers.choose import choose
from eggfold.extract.solvers.exchange import read_graph
from eggfold.extract.solvers.graph import Graph, Solution

SAMPLES = SHARED / "egraphs"
Extractor = Literal["greedy", "ilp"]


@dataclass
class Run:
    solution: Solution
    seconds: float
    greedy_cost: float
    best_cost: float
    proven: bool


def check(graph: Graph, solution: Solution) -> None:
    nodes = {eclass: graph.nodes[index] for eclass, index in solution.choices.items()}
    assert all(node.eclass == eclass for eclass, node in nodes.items())
    assert set(nodes) == set(graph.roots).union(*(node.children for node in nodes.values()))
    assert solution.cost == fsum(node.cost for node in nodes.values())
    TopologicalSorter({eclass: node.children for eclass, node in nodes.items()}).prepare()


def same(cost: float, recorded: float) -> bool:
    return isclose(cost, recorded, rel_tol=0, abs_tol=1e-9)  # the baseline has nine decimals


def print_totals(extractor: Extractor, runs: list[Run]) -> None:
    proven = [same(run.solution.cost, run.best_cost) for run in runs if run.proven]
    rest = [run.solution.cost <= run.greedy_cost + 1e-9 for run in runs if not run.proven]
    ratios = [run.solution.cost / run.best_cost for run in runs if run.best_cost > 0] or [1]
    print(f"\n{extractor}: {len(runs)} valid answers, {sum(run.solution.optimal for run in runs)} proven optimal")
    print(f"  equals best_cost on {sum(proven)} of the {len(proven)} where that is proven optimal")
    print(f"  at most greedy_cost on {sum(rest)} of the other {len(rest)}")
    print(f"  cost / best_cost where positive: geometric mean {geometric_mean(ratios):.4f}, worst {max(ratios):.3f}")
    print(f"  {sum(run.seconds for run in runs):.1f} s in all, {max(run.seconds for run in runs):.2f} s at most")


@click.command(help=__doc__)
@click.option("--samples", type=click.Path(exists=True, file_okay=False, path_type=Path), default=SAMPLES)
@click.option("--extractor", "extractors", type=click.Choice(["greedy", "ilp"]), multiple=True)
@click.option("--time-limit", type=float, default=10)
@click.argument("names", nargs=-1)
def main(samples: Path, extractors: tuple[Extractor, ...], time_limit: float, names: tuple[str, ...]) -> None:
    runs: dict[Extractor, list[Run]] = {extractor: [] for extractor in extractors or ("greedy", "ilp")}
    columns = "".join(f"{extractor:>11} {'bound':>10}{'s':>6}" for extractor in runs)
    print(f"{'(* is proven optimal)':44}{'gym greedy':>11}{'best':>11} {columns}")
    for name, baseline in json.loads((samples / "baseline.json").read_text(encoding="utf-8")).items():
        if names and not any(part in name for part in names):
            continue
        graph = read_graph(samples / name).graph
        greedy_cost = inf if baseline["greedy_cost"] is None else baseline["greedy_cost"]
        line = f"{name:44.44}{greedy_cost:11.7g}{baseline['best_cost']:11.7g}{' *'[baseline['optimal']]}"
        for extractor, done in runs.items():
            began = perf_counter()
            solution = choose(graph, extractor, time_limit)
            seconds = perf_counter() - began
            check(graph, solution)
            done.append(Run(solution, seconds, greedy_cost, baseline["best_cost"], baseline["optimal"]))
            bound = "" if solution.lower_bound is None else f"{solution.lower_bound:.7g}"
            line += f"{solution.cost:11.7g}{' *'[solution.optimal]}{bound:>10}{seconds:6.2f}"
        print(line, flush=True)
    for extractor, done in runs.items():
        if done:
            print_totals(extractor, done)


if __name__ == "__main__":
    main()
