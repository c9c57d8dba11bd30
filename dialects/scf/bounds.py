"""The dimensions of a parallel loop."""

from itertools import islice
from typing import NamedTuple

from eggfold.ir.model import SEGMENT_SPELLINGS, Op, Value

PARALLEL, FORALL = "scf.parallel", "scf.forall"
LISTS = ("staticLowerBound", "staticUpperBound", "staticStep")
OPERAND = -1 << 63  # in such a list, it stands for the next operand


class Dimension(NamedTuple):
    lower: Value | int
    upper: Value | int
    step: Value | int


def dimensions(loop: Op) -> list[Dimension]:
    """The bounds of each dimension. Empty if the loop has an unknown attribute, such as a mapping to threads."""
    if not loop.attributes.keys() <= {*SEGMENT_SPELLINGS, *LISTS}:
        return []
    count, operands = len(loop.regions[0][0].args), iter(loop.operands)
    if loop.name == PARALLEL:
        if len(loop.regions[0][0].ops[-1].regions) != len(loop.results):  # an older MLIR has an op for each reduction
            return []
        return list(map(Dimension, *[list(islice(operands, count)) for _ in LISTS]))
    columns = [[next(operands) if each == OPERAND else each for each in loop.attributes[name]] for name in LISTS]
    return list(map(Dimension, *columns))
