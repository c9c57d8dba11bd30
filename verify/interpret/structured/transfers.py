"""Vectors that are read from a memref or a tensor, or written to one."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from eggfold.ir.model import Op
from eggfold.verify.interpret import memory
from eggfold.verify.interpret.machine import Frame, Machine, Step, defined, types_of
from eggfold.verify.interpret.operands import (
    Ops,
    closed,
    element_in,
    indices,
    opened,
    packed,
    points,
    segments,
    shape_in,
    step_with_frame,
)
from eggfold.verify.interpret.structured.maps import map_of
from eggfold.verify.interpret.structured.vector import enabled, mask_test
from eggfold.verify.interpret.values import POISON, Datum, View, integer_width, signed

Places = Iterator[Sequence[int] | None]  # the index of each lane, or None if it is left out
Locate = Callable[[Machine, Frame, View, Sequence[Datum]], Places]  # takes all the op's operands too


def read(op: Op, source: int, locate: Locate, other: int | None) -> Step:
    """`source` is the position of the operand that is read, and `other` of the one that has the lanes left out."""
    types, type_ = types_of(op.operands), op.results[0].type.text
    shape = shape_in(type_)

    def run(machine: Machine, frame: Frame, *operands: Datum) -> list[Datum]:
        view = opened(machine, operands[source], types[source])
        spare = [POISON] if other is None else opened(machine, operands[other], types[other]).buffer.cells
        lanes = [
            spare[lane % len(spare)] if at is None else memory.load(machine, view, *at)
            for lane, at in enumerate(locate(machine, frame, view, operands))
        ]
        machine.steps -= len(lanes)
        return [packed(lanes, shape, type_)]

    return step_with_frame(op, run)


def write(op: Op, target: int, locate: Locate, vector: int) -> Step:
    types = types_of(op.operands)

    def run(machine: Machine, frame: Frame, *operands: Datum) -> list[Datum]:
        view, lanes = (opened(machine, operands[at], types[at]) for at in (target, vector))
        for lane, at in zip(lanes.buffer.cells, locate(machine, frame, view, operands), strict=True):
            if at is not None:
                memory.store(machine, lane, view, *at)
        machine.steps -= len(lanes.buffer.cells)
        return [closed(machine, view, types[target]) for _ in op.results]

    return step_with_frame(op, run)


def transfer(op: Op) -> Step:
    """A lane out of bounds is left out, unless the op says that it is within them."""
    is_read, types = op.name.endswith("read"), types_of(op.operands)
    base, shape = int(not is_read), shape_in(op.results[0].type.text if is_read else types[0])
    axes, rank = map_of(op.attributes["permutation_map"]).plain, len(shape_in(types[base]))  # None is a broadcast
    within = re.findall("true|false", str(op.attributes.get("in_bounds", ""))) or ["false"] * len(axes)
    checked = [axis for axis, flag in zip(axes, within, strict=True) if axis is not None and flag == "false"]
    has_mask = segments(op)[-1]

    def locate(machine: Machine, frame: Frame, view: View, operands: Sequence[Datum]) -> Places:
        start = indices(operands[base + 1 : base + 1 + rank])
        is_on = mask_test(machine, operands[-1], types[-1]) if has_mask else enabled(machine, op, frame)
        for point in points(shape):
            moved = {axis: index for axis, index in zip(axes, point, strict=True) if axis is not None}
            at = [first + moved.get(axis, 0) for axis, first in enumerate(start)]
            is_inside = all(at[axis] < view.shape[axis] for axis in checked)
            yield at if is_inside and is_on([moved[axis] for axis in sorted(moved)]) else None

    return read(op, 0, locate, 1 + rank) if is_read else write(op, 1, locate, 0)


def contiguous(op: Op, base: int, vector: str, mask: int | None = None, offsets: int | None = None) -> Locate:
    """Lanes along the last dimensions. The numbers are positions of operands: `offsets` is that of a gather's."""
    types, shape = types_of(op.operands), shape_in(vector)
    rank = len(shape_in(types[base]))
    affine = map_of(op.attributes["map"]) if op.dialect == "affine" else None
    is_lenient = mask is None and bool(op.results)  # a plain load may run over the end

    def locate(machine: Machine, frame: Frame, view: View, operands: Sequence[Datum]) -> Places:
        given = operands[base + 1 :]
        start = [defined(each, "an index") for each in affine.apply(given)] if affine else indices(given[:rank])
        is_on = None if mask is None else mask_test(machine, operands[mask], types[mask])
        distances = [] if offsets is None else opened(machine, operands[offsets], types[offsets]).buffer.cells
        for lane, point in enumerate(points(shape)):
            if is_on and not is_on(point):
                yield None
                continue
            moved = point
            if offsets is not None:
                moved = (signed(defined(distances[lane], "an index"), integer_width(element_in(types[offsets]))),)
            at = [first + by for first, by in zip(start[::-1], (*moved[::-1], *[0] * rank), strict=False)][::-1]
            if offsets is not None:  # a gather may leave its row
                for axis in range(rank - 1, 0, -1):
                    carry, at[axis] = divmod(at[axis], view.shape[axis] or 1)
                    at[axis - 1] += carry
            yield None if is_lenient and any(index >= size for index, size in zip(at, view.shape, strict=True)) else at

    return locate


def load(op: Op, mask: int | None = None, offsets: int | None = None) -> Step:
    return read(op, 0, contiguous(op, 0, op.results[0].type.text, mask, offsets), None if mask is None else -1)


def masked_store(op: Op, offsets: int | None = None) -> Step:
    return write(op, 0, contiguous(op, 0, op.operands[-1].type.text, -2, offsets), -1)


def store(op: Op) -> Step:
    return write(op, 1, contiguous(op, 1, op.operands[0].type.text), 0)


OPS: Ops = {
    "vector.transfer_read": transfer,
    "vector.transfer_write": transfer,
    "vector.load": load,
    "vector.store": store,
    "affine.vector_load": load,
    "affine.vector_store": store,
    "vector.maskedload": partial(load, mask=-2),
    "vector.maskedstore": masked_store,
    "vector.gather": partial(load, mask=-2, offsets=-3),
    "vector.scatter": partial(masked_store, offsets=-3),
}
