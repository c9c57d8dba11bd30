"""`eggfold extract`: the extractors, on an e-graph from any tool."""

import json
from pathlib import Path
from typing import Literal

import click

from eggfold.cli import shared
from eggfold.options import TIME_LIMIT


@click.command()
@click.argument("path", metavar="GRAPH.json[.gz]", type=shared.FILE)
@shared.extractor_option
@shared.seconds_option("--time-limit", TIME_LIMIT, "Return the best answer found in this time.")
def extract(path: Path, extractor: Literal["greedy", "ilp"], time_limit: float) -> None:
    """Choose the cheapest nodes of an e-graph.

    Reads the JSON of egg, egglog and extraction-gym, and prints the cost and the choices as JSON.
    """
    from eggfold.extract.solvers.choose import choose
    from eggfold.extract.solvers.exchange import read_graph
    from eggfold.extract.solvers.graph import NoChoiceError
    from eggfold.ir.errors import InputError

    named = read_graph(path)
    try:
        solution = choose(named.graph, extractor, time_limit)
    except NoChoiceError as error:
        has_nodes = any(node.eclass == error.root for node in named.graph.nodes)
        lack = "acyclic choice of nodes" if has_nodes else "node to choose"
        raise InputError(f"{path}: root class {named.class_names[error.root]!r} has no {lack}") from None
    bound = {} if solution.lower_bound is None else {"lower_bound": solution.lower_bound}
    choices = {named.class_names[eclass]: named.node_names[node] for eclass, node in sorted(solution.choices.items())}
    click.echo(json.dumps({"cost": solution.cost, "optimal": solution.optimal, **bound, "choices": choices}))
