"""Moves constant indices into the op's own list."""

from collections import defaultdict

from iree.compiler import ir

from eggfold.engine.classes import Classes
from eggfold.ir.editing.edits import Edits
from eggfold.ir.model import Op
from eggfold.ir.schema import Indexing


def conclude(classes: Classes, edits: Edits) -> None:
    constants: dict[Op, dict[int, int]] = defaultdict(dict)
    for op, (position, number) in classes.conclusions["Embeds"]:
        constants[op][position] = number
    for op, numbers in constants.items():
        assert isinstance(role := op.traits.role, Indexing)
        positions = iter(range(1, len(op.operands)))
        listed = op.attributes[role.indices]
        indices = [numbers.get(next(positions), index) if index == role.dynamic else index for index in listed]
        op.set(role.indices, ir.DenseI32ArrayAttr.get(indices))
        op.drop_operands(frozenset(numbers))
