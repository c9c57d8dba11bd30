"""From saturated classes to the choices that the cost model makes."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import count
from math import inf
from time import monotonic

from eggfold.engine.classes import Classes, Node
from eggfold.extract.candidate_paths import add_paths
from eggfold.extract.candidates import Candidates, Gatherer, undecided
from eggfold.extract.cost import CostModel
from eggfold.extract.frequency import frequencies
from eggfold.extract.growth import constant_products, excessive_nodes
from eggfold.extract.solvers.choose import Extractor, choose
from eggfold.extract.solvers.graph import Solution
from eggfold.extract.solvers.ranked import ranked
from eggfold.extract.structure import Key, Structure
from eggfold.ir.model import Op

MAX_ATTEMPTS = 12  # to extract without barred nodes; the last bars every new one


@dataclass(frozen=True, slots=True)
class Plan:
    nodes: dict[Key, Node]
    kept: set[Key]  # constants and final globals that stay as they are written
    loads: list[tuple[Op, int]]  # the arguments that become loads in the callee
    stores: list[tuple[Op, int]]  # the results that become stores in the callee
    gap: float | None  # to the cheapest choice there is, if that is known

    def without(self, functions: Collection[Op | None]) -> "Plan":
        """This plan, with these functions keeping their ops as written."""
        nodes = {key: node for key, node in self.nodes.items() if key[0] not in functions}
        return Plan(nodes, self.kept, self.loads, self.stores, None)


def problem_for(structure: Structure, functions: Collection[Op | None], cap: float) -> Candidates:
    gatherer, file = Gatherer(structure, functions, cap), structure.cost.file
    gatherer.gather()
    if file.path:
        add_paths(gatherer, file.path)
    if file.trip_counts or file.fixed_factor != 1:
        gatherer.weigh()
    return gatherer.result


def candidates(classes: Classes, cost: CostModel) -> Candidates:
    """The extraction problem for every function of the program, with no cap on sizes."""
    structure = Structure(classes, cost, frequencies(classes.encoding.program, cost), moves_stores=True)
    return problem_for(structure, {each.function for each in structure.frequencies.values()}, inf)


def plans(
    classes: Classes, cost: CostModel, extractor: Extractor, seconds: float, cap: float, *, moves_stores: bool
) -> Iterator[Plan]:
    """Yields plans, cheapest first. The program is read only for the first, so it may be edited between them.

    Under a finite `cap`, no new tensor has more bytes than that, and no large product of constants is new.
    """
    structure = Structure(classes, cost, frequencies(classes.encoding.program, cost), moves_stores=moves_stores)
    problem = problem_for(structure, undecided(classes, cost, structure.frequencies), cap)

    def barred(solution: Solution) -> list[int]:
        products = constant_products(problem, solution, classes) if cap < inf else []
        return products + excessive_nodes(problem, solution, classes, cost)

    for attempt in count(1):
        solution = choose(problem.graph, extractor, seconds, problem.start)
        if problem.close_rings(solution):
            seconds /= 2
        elif not (nodes := barred(solution)) or attempt > MAX_ATTEMPTS:
            break
        else:
            problem.bar(nodes if attempt < MAX_ATTEMPTS else [*filter(problem.is_new, range(len(problem.nodes)))])
    yield plan_of(solution, problem, structure)
    allowed = distinct_nodes(problem, solution, classes)
    for other in ranked(problem.graph, allowed, solution, extractor, monotonic() + seconds):
        is_closed = all(each in other.choices for reserve in other.choices for each in problem.sent.get(reserve, ()))
        if is_closed and not barred(other):
            yield plan_of(other, problem, structure)


def distinct_nodes(problem: Candidates, solution: Solution, classes: Classes) -> list[int]:
    """The nodes among which to rank other solutions. Leaves out those that only reorder another's operands, and
    unchosen ones that a rule refined."""
    found: dict[Hashable, int] = {}
    for index, each in enumerate(problem.graph.nodes):
        node, number = problem.nodes[index], problem.keys[each.eclass][1]
        key = (each.eclass, each.label, *sorted(each.children)) if node else index
        if solution.choices.get(each.eclass) == index:
            found[key] = index
        elif not (node and isinstance(number, int) and classes.is_refined(number, node)):
            found.setdefault(key, index)
    return sorted(found.values())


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
