"""Memrefs, and what makes any access undefined."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from eggfold.ir.model import Op
from eggfold.verify.interpret.layout import unset
from eggfold.verify.interpret.machine import Machine, Step, defined, step_of
from eggfold.verify.interpret.values import (
    POISON,
    Buffer,
    Datum,
    Undefined,
    Unsupported,
    View,
    laid_out,
    memref_layout,
    memref_parts,
    signed,
    view_of,
)


def shape_of(type_: str) -> tuple[tuple[int, ...], str]:
    if parts := memref_parts(type_):
        return parts
    raise Unsupported(f"the layout of {type_}")


def live(buffer: Datum, *, writing: bool = False) -> Buffer:
    buffer = buffer.buffer if isinstance(buffer, View) else buffer
    if buffer is None or buffer is POISON or (isinstance(buffer, Buffer) and buffer.freed):
        raise Undefined("an access to memory that is not there")
    if not isinstance(buffer, Buffer):
        raise Unsupported("an access to memory of unknown layout")
    if writing and buffer.constant:
        raise Undefined("a store to a constant")
    return buffer


def described(memref: Datum) -> View:
    """The memref as a view. Its sizes and strides may be read even after it is freed."""
    return view_of(memref if isinstance(memref, Buffer | View) else live(memref))


def position(memref: Buffer | View, indices: Sequence[Datum]) -> int:
    flat = 0
    for index, size in zip(indices, memref.shape, strict=True):
        if not 0 <= defined(index, "an index") < size:
            raise Undefined("an index out of bounds")
        flat = flat * size + index
    if isinstance(memref, View):
        flat = memref.offset + sum(index * stride for index, stride in zip(indices, memref.strides, strict=True))
        if not 0 <= flat < len(memref.buffer.cells):
            raise Undefined("an access out of bounds")
    return flat


def touch(machine: Machine, memref: Datum, positions: Sequence[int], *, writing: bool) -> list[Datum]:
    """The cells of its buffer, of which those at these positions are about to be read or written."""
    buffer = live(memref, writing=writing)
    if positions and not 0 <= min(positions) <= max(positions) < len(buffer.cells):
        raise Undefined("an access out of bounds")
    for loop in machine.parallel:
        loop.access(buffer, positions, writing=writing)
    return buffer.cells


def read_all(machine: Machine, memref: Datum) -> list[Datum]:
    positions = described(memref).positions()
    cells = touch(machine, memref, positions, writing=False)
    return [cells[at] for at in positions]


def write_all(machine: Machine, memref: Datum, values: Sequence[Datum]) -> None:
    positions = described(memref).positions()
    cells = touch(machine, memref, positions, writing=True)
    for at, value in zip(positions, values, strict=True):
        cells[at] = value


def sized(shape: Sequence[int], sizes: Sequence[Datum]) -> tuple[int, ...]:
    """The shape, with these operands for its dynamic sizes."""
    dynamic = (signed(defined(size, "a size"), 64) for size in sizes)
    actual = tuple(next(dynamic) if size < 0 else size for size in shape)
    if any(size < 0 for size in actual):
        raise Undefined("a negative size")
    return actual


def allocate(op: Op) -> Step:
    shape, element = shape_of(type_ := op.results[0].type.text)
    if len(op.operands) != shape.count(-1):
        raise Unsupported(f"the layout of {type_}")

    def run(machine: Machine, *sizes: Datum) -> Buffer | View:
        actual = sized(shape, sizes)
        return laid_out(Buffer(element, actual, unset(math.prod(actual))), type_)

    return step_of(op, run)


def load(machine: Machine, memref: Datum, *indices: Datum) -> Datum:
    cells, at = live(memref).cells, position(memref, indices)
    if machine.parallel:
        touch(machine, memref, [at], writing=False)
    return cells[at]


def store(machine: Machine, value: Datum, memref: Datum, *indices: Datum) -> None:
    cells, at = live(memref, writing=True).cells, position(memref, indices)
    if machine.parallel:
        touch(machine, memref, [at], writing=True)
    cells[at] = value


def copy(machine: Machine, source: Datum, target: Datum) -> None:
    one, other = described(source), described(target)
    if one.shape != other.shape:
        raise Undefined("a copy between different shapes")
    if one.buffer is other.buffer and clash(one.positions(), other.positions()):
        raise Undefined("a copy between memrefs that overlap")
    write_all(machine, target, read_all(machine, source))


def clash(read: Sequence[int], written: Sequence[int]) -> bool:
    """Whether it matters in which order each cell of `read` goes to its counterpart."""
    return read != written and not set(read).isdisjoint(written)


def deallocate(machine: Machine, memref: Datum) -> None:
    live(memref, writing=True).freed = True


def dimension(machine: Machine, memref: Datum, axis: Datum) -> int:
    if defined(axis, "an axis") >= len(shape := described(memref).shape):
        raise Undefined("an axis out of bounds")
    return int(shape[axis])


def typed(view: View, type_: str) -> Buffer | View:
    """The view as a value of the type, which it must fit. The stride of a dimension of size 1 can be anything."""
    if any(0 <= size != actual for size, actual in zip(shape_of(type_)[0], view.shape, strict=True)):
        raise Undefined(f"a memref whose shape is not that of {type_}")
    offset, strides = memref_layout(type_, view.shape)
    wanted = replace(
        view,
        offset=view.offset if offset is None else offset,
        strides=tuple(own if each is None else each for each, own in zip(strides, view.strides, strict=True)),
    )
    moved = (size > 1 and old != new for size, old, new in zip(view.shape, view.strides, wanted.strides, strict=True))
    if 0 not in view.shape and (wanted.offset != view.offset or any(moved)):
        raise Undefined(f"a memref whose layout is not that of {type_}")
    return view.buffer if wanted == view_of(view.buffer) else wanted


def cast(op: Op) -> Step:
    shape_of(type_ := op.results[0].type.text)
    return step_of(op, lambda machine, each: typed(view_of(each), type_) if isinstance(each, Buffer | View) else each)


OPS: dict[str, Callable[[Op], Step]] = {
    "memref.alloc": allocate,
    "memref.alloca": allocate,
    "memref.load": lambda op: step_of(op, load),
    "memref.store": lambda op: step_of(op, store),
    "memref.copy": lambda op: step_of(op, copy),
    "memref.dealloc": lambda op: step_of(op, deallocate),
    "memref.dim": lambda op: step_of(op, dimension),
    "memref.cast": cast,
    "memref.memory_space_cast": cast,
}
