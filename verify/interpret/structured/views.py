"""The views of `memref`, its atomics, and the casts of `bufferization`. A view out of bounds is poison."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from eggfold.ir.model import Op
from eggfold.verify.interpret import memory
from eggfold.verify.interpret.elementwise import ATOMIC_KINDS, operator
from eggfold.verify.interpret.machine import Frame, Machine, Step, defined, step_of, types_of
from eggfold.verify.interpret.memory import described, live, position, read_all, shape_of, typed
from eggfold.verify.interpret.operands import (
    DYNAMIC,
    Ops,
    as_index,
    closed,
    indices,
    mixed,
    numbers,
    opened,
    segments,
    shape_in,
    split,
    step_with_frame,
)
from eggfold.verify.interpret.structured.maps import map_of
from eggfold.verify.interpret.values import POISON, Buffer, Datum, Undefined, View, laid_out, row_major

Viewing = Callable[[View, Sequence[Datum]], View | None]  # takes the op's other operands too


def offsets_sizes_strides(op: Op) -> Callable[[Sequence[Datum]], list[list[int]]]:
    static = [numbers(op, f"static_{name}") for name in ("offsets", "sizes", "strides")]
    counts = [each.count(DYNAMIC) for each in static]
    return lambda dynamic: [*map(mixed, static, split(dynamic, counts))]


def kept_axes(sizes: Sequence[int], shape: Sequence[int]) -> list[int]:
    """A slice of a lower rank drops dimensions of static size 1."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        if size != 1 or (
            len(kept) < len(shape) and (shape[len(kept)] == 1 or len(sizes) - axis == len(shape) - len(kept))
        ):
            kept.append(axis)
    return kept


def slicing(op: Op, type_: str) -> Viewing:
    """`type_` is that of the slice."""
    lists, kept = offsets_sizes_strides(op), kept_axes(numbers(op, "static_sizes"), shape_in(type_))

    def run(view: View, dynamic: Sequence[Datum]) -> View | None:
        offsets, sizes, steps = lists(dynamic)
        for first, size, step, extent in zip(offsets, sizes, steps, view.shape, strict=True):
            if size < 0 or (0 not in sizes and not (0 <= first < extent and 0 <= first + (size - 1) * step < extent)):
                return None
        offset = view.offset + sum(first * stride for first, stride in zip(offsets, view.strides, strict=True))
        strides = tuple(view.strides[axis] * steps[axis] for axis in kept)
        return View(view.buffer, offset, tuple(sizes[axis] for axis in kept), strides)

    return run


def expanding(op: Op, type_: str) -> Viewing:
    groups, static = json.loads(str(op.attributes["reassociation"])), numbers(op, "static_output_shape")

    def run(view: View, dynamic: Sequence[Datum]) -> View:
        shape, strides = mixed(static, dynamic), []
        for group, size, stride in zip(groups, view.shape, view.strides, strict=True):
            sizes = [shape[axis] for axis in group]
            if math.prod(sizes) != size or min(sizes) < 0:
                raise Undefined("sizes that do not agree")
            strides += [stride * each for each in row_major(sizes)]
        return View(view.buffer, view.offset, tuple(shape), tuple(strides or [1] * len(shape)))

    return run


def collapsing(op: Op, type_: str) -> Viewing:
    groups = json.loads(str(op.attributes["reassociation"]))

    def run(view: View, dynamic: Sequence[Datum]) -> View:
        shape = tuple(math.prod(view.shape[axis] for axis in group) for group in groups)
        inner = [max(group, key=lambda axis: (view.shape[axis] != 1, axis)) for group in groups]
        collapsed = View(view.buffer, view.offset, shape, tuple(view.strides[axis] for axis in inner))
        if collapsed.positions() != view.positions():
            raise Undefined("a collapse of dimensions that are not contiguous")
        return collapsed

    return run


def reshaping(op: Op, type_: str) -> Viewing:
    def run(view: View, operands: Sequence[Datum]) -> View:
        shape = tuple(indices(read_all(Machine(0), operands[0])))
        if math.prod(shape) != math.prod(view.shape) or min(shape, default=0) < 0:
            raise Undefined("sizes that do not agree")
        return replace(view, shape=shape, strides=row_major(shape))

    return run


def transposing(op: Op, type_: str) -> Viewing:
    permuted = map_of(op.attributes["permutation"]).at
    return lambda view, _: replace(view, shape=tuple(permuted(view.shape)), strides=tuple(permuted(view.strides)))


def reinterpreting(op: Op, type_: str) -> Viewing:
    lists = offsets_sizes_strides(op)

    def run(view: View, dynamic: Sequence[Datum]) -> View | None:
        (offset,), sizes, strides = lists(dynamic)
        return View(view.buffer, offset, tuple(sizes), tuple(strides)) if min(sizes, default=0) >= 0 else None

    return run


def viewed(make: Callable[[Op, str], Viewing]) -> Callable[[Op], Step]:
    def compile_op(op: Op) -> Step:
        viewing = make(op, type_ := op.results[0].type.text)

        def run(machine: Machine, memref: Datum, *operands: Datum) -> Datum:
            view = None if POISON in (memref, *operands) else viewing(described(memref), operands)
            return typed(view, type_) if view else POISON

        return step_of(op, run)

    return compile_op


def metadata(machine: Machine, frame: Frame, memref: Datum) -> list[Datum]:
    view = described(memref)
    return [View(view.buffer, 0, (), ()), *map(as_index, (view.offset, *view.shape, *view.strides))]


def atomic(op: Op) -> Step:
    combine = operator(op, ATOMIC_KINDS[numbers(op, "kind")[0]], op.results[0].type.text)

    def run(machine: Machine, value: Datum, memref: Datum, *at: Datum) -> Datum:
        cells, where = live(memref, writing=True).cells, position(memref, at)
        old, cells[where] = cells[where], combine(machine, cells[where], value)
        return old

    return step_of(op, run)


def copied(op: Op) -> Step:
    """A tensor's buffer is a copy, as is a buffer's tensor."""
    (source,), (target,) = types_of(op.operands), types_of(op.results)

    def run(machine: Machine, value: Datum) -> Datum:
        view = opened(machine, value, source)
        if not target.startswith("memref"):
            return closed(machine, view, target)
        cells = read_all(machine, view)
        return laid_out(Buffer(shape_of(target)[1], view.shape, cells, "read_only" in op.attributes), target)

    return step_of(op, run)


def materialize(op: Op) -> Step:
    types = types_of(op.operands)

    def run(machine: Machine, *operands: Datum) -> Datum:
        memory.copy(machine, *(opened(machine, *each) for each in zip(operands, types, strict=True)))
        return operands[0]

    return step_of(op, run)


def deallocate(op: Op) -> Step:
    """Frees each buffer that is owned and not retained, and says which of the retained ones are owned."""
    sizes = segments(op)

    def run(machine: Machine, frame: Frame, *operands: Datum) -> list[int]:
        memrefs, conditions, retained = split(operands, sizes)
        pairs = zip(memrefs, conditions, strict=True)
        owned = {live(memref) for memref, condition in pairs if defined(condition, "a condition")}
        kept = [described(memref).buffer for memref in retained]
        for buffer in owned.difference(kept):
            memory.deallocate(machine, buffer)
        return [int(buffer in owned) for buffer in kept]

    return step_with_frame(op, run)


OPS: Ops = {
    "memref.subview": viewed(slicing),
    "memref.expand_shape": viewed(expanding),
    "memref.collapse_shape": viewed(collapsing),
    "memref.reshape": viewed(reshaping),
    "memref.transpose": viewed(transposing),
    "memref.reinterpret_cast": viewed(reinterpreting),
    "memref.extract_strided_metadata": lambda op: step_with_frame(op, metadata),
    "memref.rank": lambda op: step_of(op, lambda machine, memref: len(described(memref).shape)),
    "memref.assume_alignment": lambda op: step_of(op, lambda machine, memref: memref),
    "memref.prefetch": lambda op: step_of(op, lambda *unused: None),
    "memref.atomic_rmw": atomic,
    "bufferization.to_buffer": copied,
    "bufferization.to_memref": copied,
    "bufferization.to_tensor": copied,
    "bufferization.clone": copied,
    "bufferization.materialize_in_destination": materialize,
    "bufferization.dealloc": deallocate,
}
