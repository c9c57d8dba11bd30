"""An op's operands in the form that is easiest to work on: any shaped value is a memref, and any index is signed."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, product
from typing import Protocol, TypeVar

import numpy as np

from eggfold.ir.model import Block, Op
from eggfold.verify.interpret.control import bind
from eggfold.verify.interpret.machine import Frame, Machine, Region, Step, defined
from eggfold.verify.interpret.memory import described, read_all
from eggfold.verify.interpret.tensors import WIDEST, Array, Tensor, tensor_parts
from eggfold.verify.interpret.values import (
    POISON,
    Buffer,
    Datum,
    OutOfSteps,
    Undefined,
    Unsupported,
    View,
    memref_parts,
    signed,
    vector_parts,
    view_of,
)

T = TypeVar("T")
DYNAMIC = -(1 << 63)  # in a list of sizes or offsets, the place of an operand
MOST_ELEMENTS = 1 << 16  # of one tensor or vector
ELEMENTS_PER_STEP = 16  # that are only moved


class Compiler(Protocol):
    reached: set[Block]

    def region(self, blocks: list[Block]) -> Region: ...

    def step(self, op: Op) -> Step: ...


Ops = dict[str, Callable[[Op], Step]]
RegionOps = dict[str, Callable[[Op, Compiler], Step]]


def step_with_frame(op: Op, function: Callable[..., Sequence[Datum]]) -> Step:
    """`function` takes the machine, the frame and the operands, and gives all the results."""

    def step(machine: Machine, frame: Frame) -> None:
        try:
            bind(frame, op.results, function(machine, frame, *[frame[operand] for operand in op.operands]))
        except Unsupported as error:
            error.op = error.op or op
            raise

    return step


def parts_of(type_: str) -> tuple[tuple[int, ...], str] | None:
    """The shape and the element type of a vector, a memref or a tensor."""
    if tensor := tensor_parts(type_):
        return tensor[0], tensor[1].name
    return vector_parts(type_) or memref_parts(type_)


def shape_in(type_: str) -> tuple[int, ...]:
    return (parts_of(type_) or ((), ""))[0]


def element_in(type_: str) -> str:
    return (parts_of(type_) or ((), type_))[1]


def spend(machine: Machine, elements: int) -> None:
    machine.steps -= elements // ELEMENTS_PER_STEP
    if machine.steps < 0:
        raise OutOfSteps


def filled(machine: Machine, shape: Sequence[int], cell: Datum = POISON) -> View:
    if any(size < 0 for size in shape):
        raise Undefined("a negative size")
    spend(machine, math.prod(size or 1 for size in shape))
    return view_of(Buffer("", tuple(shape), [cell] * math.prod(shape)))


def opened(machine: Machine, value: Datum, type_: str) -> View:
    """A memref as it is. Of a tensor or a vector, a copy that may be written to. A scalar has rank 0."""
    if type_.startswith("memref"):
        return described(value)
    shape = shape_in(type_)
    if value is POISON:
        if -1 in shape:
            raise Undefined("poison as a tensor of unknown size")
        return filled(machine, shape)
    if isinstance(value, Tensor):
        shape, array = value.shape, value.array
        spend(machine, array.size)
        if not value.element.is_inexact:
            array = array.astype(np.uint64) & np.uint64((1 << value.element.width) - 1)
        if value.poison is not None:
            array = np.where(value.poison, np.array(POISON), array.astype(object))
        cells = array.ravel().tolist()
    else:
        cells = list(value) if type_.startswith("vector") else [value]
    return view_of(Buffer("", shape, cells))


def packed(cells: list[Datum], shape: Sequence[int], type_: str) -> Datum:
    """A value of the type. One of static shape that holds nothing but poison is itself poison."""
    if not (parts := parts_of(type_)):
        return cells[0]
    if len(shape) != len(parts[0]) or any(0 <= size != actual for size, actual in zip(parts[0], shape, strict=True)):
        raise Undefined("a result whose size is not that of its type")
    poison = [cell is POISON for cell in cells]
    if cells and all(poison) and -1 not in parts[0]:
        return POISON
    if not (tensor := tensor_parts(type_)):
        return cells
    element, numbers = tensor[1], [0 if cell is POISON else cell for cell in cells]
    array = np.array(numbers, WIDEST[element.kind]) if element.is_inexact else element.fit(np.array(numbers, np.uint64))
    return Tensor(element, array.reshape(shape), np.reshape(poison, shape) if any(poison) else None)


def closed(machine: Machine, view: View, type_: str) -> Datum:
    """What the memref holds now, as a tensor or a vector."""
    return packed(read_all(machine, view), view.shape, type_)


def array_of(machine: Machine, value: Datum, type_: str) -> Array:
    """The elements as Python objects, for NumPy to rearrange."""
    view = opened(machine, value, type_)
    return np.array(read_all(machine, view), object).reshape(view.shape)


def from_array(array: Array, type_: str) -> Datum:
    array = np.asarray(array, object)
    return packed(array.ravel().tolist(), array.shape, type_)


def points(shape: Iterable[int]) -> Iterator[tuple[int, ...]]:
    return product(*map(range, shape))


def indices(values: Iterable[Datum]) -> list[int]:
    return [signed(defined(value, "an index"), 64) for value in values]


def as_index(value: Datum) -> Datum:
    return value if value is POISON else value % (1 << 64)


def numbers(op: Op, name: str) -> list[int]:
    """An attribute that is a list of integers, in any of its spellings. An empty one may be left out."""
    text = re.sub(r"\bi\d+| : index", "", str(op.attributes.get(name, "")))
    return [*map(int, re.findall(r"-?\d+", text))]


def mixed(static: Sequence[int], dynamic: Iterable[Datum]) -> list[int]:
    """Takes no more from `dynamic` than it needs."""
    values = iter(dynamic)
    return [indices([next(values)])[0] if each == DYNAMIC else each for each in static]


def split(values: Sequence[T], sizes: Sequence[int]) -> list[Sequence[T]]:
    return [values[start:end] for start, end in pairwise((0, *accumulate(sizes)))]


def segments(op: Op) -> list[int]:
    if (sizes := op.segments()) is None or sum(sizes) != len(op.operands):
        raise Unsupported("these operands or attributes")
    return sizes
