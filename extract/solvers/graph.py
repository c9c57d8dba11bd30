"""An e-graph as the extractors see it, and their answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import fsum

from eggfold.extract.solvers.paths import Paths, price_of
from eggfold.ir.errors import InputError
from eggfold.ir.graphs import reachable


@dataclass(slots=True)
class Node:
    label: str
    eclass: int
    children: tuple[int, ...]  # class numbers, which may repeat
    cost: float  # finite, of any sign
    delay: float = 0  # what it adds to a path through it


@dataclass(slots=True)
class Graph:
    nodes: list[Node]
    roots: list[int]
    classes: int  # numbered from 0; a class with no node makes its users unusable
    paths: list[Paths[int]] = field(default_factory=list)


@dataclass(slots=True)
class Solution:
    choices: dict[int, int]  # class -> node index, for exactly the classes that the roots reach
    cost: float  # each chosen node counts once, and so does the price of the paths
    optimal: bool
    lower_bound: float | None


class NoChoiceError(InputError):
    """A root stands for no finite term."""

    def __init__(self, root: int) -> None:
        super().__init__(root)
        self.root = root

    def __str__(self) -> str:
        return f"root class {self.root} has no acyclic choice of nodes"


def solution_of(graph: Graph, chosen: Mapping[int, int]) -> Solution:
    """Keep the choices that the roots reach, and add up their cost."""
    nodes = graph.nodes
    choices = {eclass: chosen[eclass] for eclass in reachable(graph.roots, lambda each: nodes[chosen[each]].children)}
    cost = fsum([nodes[index].cost for index in choices.values()])
    if graph.paths:
        cost += price_of(graph.paths, {eclass: nodes[index] for eclass, index in choices.items()})
    return Solution(choices, cost, False, None)
