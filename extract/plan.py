"""From saturated classes to the choices that the cost model makes."""

from collections.abc import Collection
from dataclasses import dataclass

from eggfold.engine.classes import Classes, Node
from eggfold.extract.candidates import Candidates, Gatherer, undecided
from eggfold.extract.cost import CostModel
from eggfold.extract.frequency import frequencies
from eggfold.extract.solvers.choose import Extractor, choose
from eggfold.extract.solvers.graph import Solution
from eggfold.extract.structure import Key, Structure
from eggfold.ir.model import Op


@dataclass(frozen=True, slots=True)
class Plan:
    nodes: dict[Key, Node]
    kept: set[Key]  # constants and final globals that stay as they are written
    loads: list[tuple[Op, int]]  # the arguments that become loads in the callee
    stores: list[tuple[Op, int]]  # the results that become stores in the callee
    gap: float | None  # to the cheapest choice there is, if that is known

    def without(self, functions: Collection[Op | None]) -> "Plan":
        """The same, but that these keep their ops."""
        nodes = {key: node for key, node in self.nodes.items() if key[0] not in functions}
        return Plan(nodes, self.kept, self.loads, self.stores, None)


def extract(classes: Classes, cost: CostModel, extractor: Extractor, seconds: float, *, moves_stores: bool) -> Plan:
    structure = Structure(classes, cost, frequencies(classes.encoding.program, cost), moves_stores=moves_stores)
    problem = Gatherer(structure, undecided(classes, cost, structure.frequencies)).gather()
    solution = choose(problem.graph, extractor, seconds, problem.start)
    while problem.close_rings(solution):
        seconds /= 2
        solution = choose(problem.graph, extractor, seconds, problem.start)
    return plan_of(solution, problem, structure)


def plan_of(solution: Solution, problem: Candidates, structure: Structure) -> Plan:
    chosen = [(problem.keys[number], number, index) for number, index in solution.choices.items()]
    edited = {key for key, number, index in chosen if index != problem.start.get(number)}
    return Plan(
        nodes={key: node for key, _, index in chosen if (node := problem.nodes[index])},
        kept=structure.fixed - edited,
        loads=[place for key, place in structure.loads.items() if key in edited],
        stores=[place for key, place in structure.stores.items() if key in edited],
        gap=None if solution.lower_bound is None else solution.cost - solution.lower_bound,
    )
