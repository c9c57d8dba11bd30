"""The JSON in which egg, egglog and extraction-gym exchange e-graphs (egraph-serialize)."""

import gzip
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, FailFast, Field, ValidationError

from eggfold.extract.solvers.graph import Graph, Node
from eggfold.ir.errors import InputError

MOST_CHARACTERS = 2**28
LARGEST_COST = 1e300  # so that no sum over a file overflows


class _Node(BaseModel):
    model_config = ConfigDict(strict=True)

    op: str
    eclass: str
    children: Annotated[tuple[str, ...], FailFast()] = ()
    cost: float = Field(default=1.0, allow_inf_nan=False)
    subsumed: bool = False


class _File(BaseModel):
    nodes: dict[str, _Node]
    root_eclasses: Annotated[tuple[str, ...], FailFast()] = ()


@dataclass(slots=True)
class NamedGraph:
    """A graph, and what its file calls each class and node."""

    graph: Graph
    class_names: list[str]
    node_names: list[str]


def read_graph(path: str | Path) -> NamedGraph:
    file = _parse(Path(path))
    numbers = {name: number for number, name in enumerate(dict.fromkeys(node.eclass for node in file.nodes.values()))}
    class_of = {name: numbers[node.eclass] for name, node in file.nodes.items()}
    nodes: dict[str, Node] = {}
    for name, node in file.nodes.items():
        if abs(node.cost) > LARGEST_COST:
            raise InputError(f"{path}: nodes[{name!r}].cost: {node.cost} is past the limit of ±{LARGEST_COST}")
        try:
            children = tuple([class_of[child] for child in node.children])
        except KeyError as error:
            raise InputError(f"{path}: nodes[{name!r}].children: there is no node {error}") from None
        if not node.subsumed:
            nodes[name] = Node(node.op, class_of[name], children, node.cost)
    roots = [numbers.setdefault(root, len(numbers)) for root in file.root_eclasses]
    return NamedGraph(Graph(list(nodes.values()), roots, len(numbers)), list(numbers), list(nodes))


def _parse(path: Path) -> _File:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot read: {getattr(error, 'strerror', None) or error}") from None
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{path}: longer than the limit of {MOST_CHARACTERS:,} characters")
    try:
        return _File.model_validate_json(text)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise InputError(f"{path}: {_place(first['loc'])}{first['msg']}") from None


def _place(keys: tuple[int | str, ...]) -> str:
    """A pydantic error's location as a prefix for its message, like `nodes['a'].children[0]: `."""
    steps = (f"[{key!r}]" if depth % 2 else f".{key}" for depth, key in enumerate(keys))
    return "".join(steps).removeprefix(".") + ": " if keys else ""


def graph_json(graph: Graph) -> str:
    """The graph as egraph-serialize JSON, with nodes and classes named by their numbers."""
    written = _writable(graph)
    member = {node.eclass: str(index) for index, node in reversed(written.items())}
    nodes = {
        index: {
            "op": node.label,
            "children": [member[child] for child in node.children],
            "eclass": str(node.eclass),
            "cost": node.cost,
        }
        for index, node in written.items()
    }
    return json.dumps({"nodes": nodes, "root_eclasses": list(map(str, graph.roots))}, allow_nan=False) + "\n"


def _writable(graph: Graph) -> dict[int, Node]:
    """The nodes, less those that depend on an empty class: the format can name a class only by one of its nodes."""
    nodes = dict(enumerate(graph.nodes))
    sizes = [0] * graph.classes
    users: list[list[int]] = [[] for _ in sizes]
    for index, node in nodes.items():
        sizes[node.eclass] += 1
        for child in node.children:
            users[child].append(index)
    empty = [eclass for eclass, size in enumerate(sizes) if not size]
    while empty:
        for index in users[empty.pop()]:
            if dropped := nodes.pop(index, None):
                sizes[dropped.eclass] -= 1
                if not sizes[dropped.eclass]:
                    empty.append(dropped.eclass)
    return nodes
