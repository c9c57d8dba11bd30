"""The measures of what running an op takes, from which a cost model estimates its time."""

import math
from typing import NamedTuple

from eggfold.ir.model import Op, Type

DYNAMIC_SIZE = 16  # what a `?` counts as
MOST_ELEMENTS = 1 << 62
SLOW_TO_FOLD = 1 << 22  # XLA's constant folder takes a tenth of a second over this many flops


class Work(NamedTuple):
    flops: int = 0
    bytes: int = 0  # read and written
    strided_bytes: int = 0  # moved against their order in memory, as by a transpose
    launches: int = 1  # of kernels
    fuses: bool = False  # a compiler makes one loop of it and its neighbours
    multiplies: int | None = None  # of a product or a convolution
    reduces: bool = False  # it computes the elementwise ops behind its operands as it reads them
    folds: bool = True  # a compiler computes it ahead, if its operands are constants
    serial_flops: int = 0  # the steps that a CPU takes one at a time, with no vector instructions; about a cycle each


def sizes(type_: Type) -> list[int]:
    """The shape of a type, with a guess for each dynamic size."""
    return [DYNAMIC_SIZE if size < 0 else size for size in type_.shape]


def elements_of(type_: Type) -> int:
    return min(math.prod(sizes(type_)), MOST_ELEMENTS)


def bytes_of(*types: Type) -> int:
    return sum(elements_of(each) * -(-(each.scalar.width or 32) // 8) for each in types)


def types_of(op: Op) -> tuple[list[Type], list[Type]]:
    return [each.type for each in op.operands], [each.type for each in op.results]


def expands(op: Op) -> bool:
    """Whether its results have more elements than its operands, as those of a broadcast do."""
    read, written = (sum(math.prod(each.shape) for each in types) for types in types_of(op))
    return written > read
