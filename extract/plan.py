"""From saturated classes to a smaller program."""

from dataclasses import dataclass

from eggfold.engine.classes import Classes, Node
from eggfold.extract.candidates import Key, candidates, undecided
from eggfold.extract.cost import CostModel
from eggfold.extract.emit.conclusions import conclude
from eggfold.extract.emit.placement import Placer
from eggfold.extract.solvers.choose import Extractor, choose
from eggfold.ir.hooks import hooks
from eggfold.ir.model import Op
from eggfold.passes.hoist import hoist
from eggfold.passes.liveness import sweep
from eggfold.passes.straighten import straighten


@dataclass(frozen=True, slots=True)
class Plan:
    choices: dict[Key, Node]
    gap: float | None  # to the cheapest choice there is, if that is known


def extract(classes: Classes, cost: CostModel, extractor: Extractor, seconds: float) -> Plan:
    if not (functions := undecided(classes, cost)):
        return Plan({}, 0)
    problem = candidates(classes, cost, functions)
    solution = choose(problem.graph, extractor, seconds, problem.start)
    while problem.close_rings(solution):
        seconds /= 2
        solution = choose(problem.graph, extractor, seconds, problem.start)
    chosen = ((problem.keys[number], problem.nodes[index]) for number, index in solution.choices.items())
    gap = None if solution.lower_bound is None else solution.cost - solution.lower_bound
    return Plan({key: node for key, node in chosen if node}, gap)


def emit(plan: Plan, classes: Classes, *, hoists: bool) -> dict[Op, int]:
    """Edits the program. Returns the ops that rules built, each with its class."""
    encoding = classes.encoding
    jumps = conclude(classes)
    placer = Placer(classes, plan.choices)
    placer.run()
    for dialect in hooks("finish").values():
        dialect.finish(classes)
    sweep(encoding.analysis, encoding.rings)
    hoist(placer, constants_only=not hoists)
    straighten(encoding.program, jumps)
    for op, others in placer.merged.items():
        op.origins += tuple(origin for other in others for origin in other.origins)
    return {op: placer.placed[op] for op in placer.built if op in placer.placed}
