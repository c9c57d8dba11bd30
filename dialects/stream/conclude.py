"""Drops the waits that rules found needless."""

from collections import defaultdict

from eggfold.engine.classes import Classes
from eggfold.ir.editing.edits import Edits
from eggfold.ir.schema import Join


def conclude(classes: Classes, edits: Edits) -> None:
    needless = defaultdict(set)
    for op, (position,) in classes.conclusions["NeedlessOperand"]:
        needless[op].add(position)
    for op, positions in needless.items():
        keeps_one = isinstance(op.traits.role, Join) and len(positions) == len(op.operands)
        op.drop_operands(frozenset(positions - {0} if keeps_one else positions))
