"""Memrefs, and what makes any access undefined."""

import math
from collections.abc import Callable, Sequence

from eggfold.ir.model import Op
from eggfold.verify.interpret.layout import unset
from eggfold.verify.interpret.machine import Machine, Step, defined, step_of
from eggfold.verify.interpret.values import POISON, Buffer, Datum, Undefined, Unsupported, memref_parts, signed


def shape_of(type_: str) -> tuple[tuple[int, ...], str]:
    if parts := memref_parts(type_):
        return parts
    raise Unsupported(f"the layout of {type_}")


def live(buffer: Datum, *, writing: bool = False) -> Buffer:
    if buffer is None or buffer is POISON or (isinstance(buffer, Buffer) and buffer.freed):
        raise Undefined("an access to memory that is not there")
    if not isinstance(buffer, Buffer):
        raise Unsupported("an access to memory of unknown layout")
    if writing and buffer.constant:
        raise Undefined("a store to a constant")
    return buffer


def position(buffer: Buffer, indices: Sequence[Datum]) -> int:
    flat = 0
    for index, size in zip(indices, buffer.shape, strict=True):
        if defined(index, "an index") >= size:
            raise Undefined("an index out of bounds")
        flat = flat * size + index
    return flat


def allocate(op: Op) -> Step:
    shape, element = shape_of(op.results[0].type.text)

    def run(machine: Machine, *sizes: Datum) -> Buffer:
        dynamic = (signed(defined(size, "a size"), 64) for size in sizes)
        actual = tuple(next(dynamic) if size < 0 else size for size in shape)
        if any(size < 0 for size in actual):
            raise Undefined("a negative size")
        return Buffer(element, actual, unset(math.prod(actual)))

    return step_of(op, run)


def load(machine: Machine, buffer: Datum, *indices: Datum) -> Datum:
    return live(buffer).cells[position(buffer, indices)]


def store(machine: Machine, value: Datum, buffer: Datum, *indices: Datum) -> None:
    live(buffer, writing=True).cells[position(buffer, indices)] = value


def copy(machine: Machine, source: Datum, target: Datum) -> None:
    if live(source).shape != live(target, writing=True).shape:
        raise Undefined("a copy between different shapes")
    target.cells[:] = source.cells


def deallocate(machine: Machine, buffer: Datum) -> None:
    live(buffer, writing=True).freed = True


def dimension(machine: Machine, buffer: Datum, axis: Datum) -> int:
    if defined(axis, "an axis") >= len(live(buffer).shape):
        raise Undefined("an axis out of bounds")
    return int(buffer.shape[axis])


def cast(op: Op) -> Step:
    shape = shape_of(op.results[0].type.text)[0]

    def run(machine: Machine, buffer: Datum) -> Datum:
        if isinstance(buffer, Buffer) and any(
            0 <= size != actual for size, actual in zip(shape, buffer.shape, strict=True)
        ):
            raise Undefined("a cast to another shape")
        return buffer

    return step_of(op, run)


OPS: dict[str, Callable[[Op], Step]] = {
    "memref.alloc": allocate,
    "memref.alloca": allocate,
    "memref.load": lambda op: step_of(op, load),
    "memref.store": lambda op: step_of(op, store),
    "memref.copy": lambda op: step_of(op, copy),
    "memref.dealloc": lambda op: step_of(op, deallocate),
    "memref.dim": lambda op: step_of(op, dimension),
    "memref.cast": cast,
}
