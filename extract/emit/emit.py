"""Carries a plan out."""

from eggfold.engine.classes import Classes
from eggfold.extract.cost import CostModel
from eggfold.extract.emit.conclusions import conclude
from eggfold.extract.emit.placement import Placer
from eggfold.extract.plan import Plan
from eggfold.ir.hooks import hooks


def emit(plan: Plan, classes: Classes, cost: CostModel) -> Placer:
    concluded = conclude(classes, cost)
    placer = Placer(classes, plan, cost, concluded)
    placer.run()
    for dialect in hooks("finish").values():
        dialect.finish(classes)
    return placer
