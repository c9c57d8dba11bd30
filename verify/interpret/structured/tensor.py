"""The `tensor` dialect. An element that was never set is poison, and so is a slice out of bounds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from eggfold.ir.model import Op
from eggfold.verify.interpret import memory
from eggfold.verify.interpret.machine import Frame, Machine, Step, defined, step_of, types_of
from eggfold.verify.interpret.operands import (
    DYNAMIC,
    Compiler,
    Ops,
    RegionOps,
    array_of,
    closed,
    filled,
    from_array,
    mixed,
    numbers,
    opened,
    packed,
    points,
    segments,
    shape_in,
    split,
    step_with_frame,
)
from eggfold.verify.interpret.structured import views
from eggfold.verify.interpret.tensors import Tensor
from eggfold.verify.interpret.values import POISON, Datum, Undefined, View


def shape_of(machine: Machine, value: Datum, type_: str) -> tuple[int, ...]:
    return value.shape if isinstance(value, Tensor) else opened(machine, value, type_).shape


def empty(op: Op) -> Step:
    """Also `tensor.splat`, whose first operand is each element, and `bufferization.alloc_tensor`."""
    type_, is_splat = op.results[0].type.text, op.name == "tensor.splat"
    if op.dialect == "bufferization" and segments(op)[1]:
        return step_of(op, lambda machine, source, *hint: source)

    def run(machine: Machine, *operands: Datum) -> Datum:
        shape = memory.sized(shape_in(type_), operands[is_splat:])
        return closed(machine, filled(machine, shape, operands[0] if is_splat else POISON), type_)

    return step_of(op, run)


def from_elements(op: Op) -> Step:
    type_ = op.results[0].type.text
    return step_of(op, lambda machine, *cells: packed(list(cells), shape_in(type_), type_))


def dimension(op: Op) -> Step:
    def run(machine: Machine, value: Datum, axis: Datum) -> int:
        if defined(axis, "an axis") >= len(shape := shape_of(machine, value, op.operands[0].type.text)):
            raise Undefined("an axis out of bounds")
        return int(shape[axis])

    return step_of(op, run)


def extract(op: Op) -> Step:
    source = op.operands[0].type.text

    def run(machine: Machine, value: Datum, *at: Datum) -> Datum:
        if isinstance(value, Tensor):  # only this element need be converted
            cell = (*(slice(defined(index, "an index"), index + 1) for index in at), ...)
            value = replace(value, array=value.array[cell], poison=None if value.poison is None else value.poison[cell])
            at = (0,) * len(at)
        return memory.load(machine, opened(machine, value, source), *at)

    return step_of(op, run)


def insert(op: Op) -> Step:
    type_ = op.results[0].type.text

    def run(machine: Machine, cell: Datum, value: Datum, *at: Datum) -> Datum:
        memory.store(machine, cell, view := opened(machine, value, type_), *at)
        return closed(machine, view, type_)

    return step_of(op, run)


def viewed(make: Callable[[Op, str], views.Viewing]) -> Callable[[Op], Step]:
    """As the op of `memref` that `make` stands for."""

    def compile_op(op: Op) -> Step:
        (source, *others), viewing = types_of(op.operands), make(op, type_ := op.results[0].type.text)

        def run(machine: Machine, value: Datum, *operands: Datum) -> Datum:
            if POISON in operands:
                return POISON
            pairs = zip(operands, others, strict=True)
            rest = [opened(machine, each, kind) if kind.startswith("tensor") else each for each, kind in pairs]
            view = viewing(opened(machine, value, source), rest)
            return closed(machine, view, type_) if view else POISON

        return step_of(op, run)

    return compile_op


def insert_slice(op: Op) -> Step:
    """`tensor.parallel_insert_slice` has no result, and gives its destination a new value."""
    part_type, type_ = types_of(op.operands[:2])
    slicing, result = views.slicing(op, part_type), (op.results or op.operands[1:])[0]

    def step(machine: Machine, frame: Frame) -> None:
        part, value, *dynamic = (frame[operand] for operand in op.operands)
        if not (target := slicing(whole := opened(machine, value, type_), dynamic)):
            raise Undefined("a slice out of bounds")
        memory.copy(machine, opened(machine, part, part_type), target)
        frame[result] = closed(machine, whole, type_)

    return step


def concatenate(op: Op) -> Step:
    (axis,), types = numbers(op, "dim"), types_of(op.operands)

    def run(machine: Machine, *operands: Datum) -> Datum:
        arrays = [array_of(machine, *each) for each in zip(operands, types, strict=True)]
        if len({each.shape[:axis] + each.shape[axis + 1 :] for each in arrays}) > 1:
            raise Undefined("sizes that do not agree")
        return from_array(np.concatenate(arrays, axis), op.results[0].type.text)

    return step_of(op, run)


def generate(op: Op, compiler: Compiler) -> Step:
    body, type_ = compiler.region(op.regions[0]), op.results[0].type.text

    def run(machine: Machine, frame: Frame, *sizes: Datum) -> list[Datum]:
        shape = filled(machine, memory.sized(shape_in(type_), sizes)).shape
        return [packed([body(machine, frame, point)[0] for point in points(shape)], shape, type_)]

    return step_with_frame(op, run)


def padded(machine: Machine, source: View, low: Sequence[int], high: Sequence[int], pad: Callable[..., Datum]) -> View:
    """`pad` gives the element at an index."""
    if min(0, *low, *high, 0) < 0:
        raise Undefined("a negative padding")
    result = filled(machine, [*map(sum, zip(low, source.shape, high, strict=True))])
    for at, point in enumerate(points(result.shape)):
        inner = [index - before for index, before in zip(point, low, strict=True)]
        is_inside = all(0 <= index < size for index, size in zip(inner, source.shape, strict=True))
        result.buffer.cells[at] = memory.load(machine, source, *inner) if is_inside else pad(point)
    return result


def pad(op: Op, compiler: Compiler) -> Step:
    body, sizes = compiler.region(op.regions[0]), segments(op)
    static = numbers(op, "static_low"), numbers(op, "static_high")

    def run(machine: Machine, frame: Frame, *operands: Datum) -> list[Datum]:
        (value,), *dynamic = split(operands, sizes)
        source, (low, high) = opened(machine, value, op.operands[0].type.text), map(mixed, static, dynamic)
        result = padded(machine, source, low, high, lambda point: body(machine, frame, point)[0])
        return [closed(machine, result, op.results[0].type.text)]

    return step_with_frame(op, run)


def repack(op: Op) -> Step:
    """`linalg.pack` cuts a tensor into tiles, and `linalg.unpack` joins them."""
    tiled, static = numbers(op, "inner_dims_pos"), numbers(op, "static_inner_tiles")
    is_pack, types = op.name.endswith(".pack"), types_of(op.operands)
    order = numbers(op, "outer_dims_perm") or range(len(shape_in(types[not is_pack])))
    first_tile = len(op.operands) - static.count(DYNAMIC)

    def run(machine: Machine, *operands: Datum) -> Datum:
        source, target = (opened(machine, operands[at], types[at]) for at in (0, 1))
        plain, tiles = (source, target) if is_pack else (target, source)
        size_of = dict(zip(tiled, mixed(static, operands[first_tile:]), strict=True))
        if tiles.shape[len(order) :] != tuple(size_of.values()):
            raise Undefined("sizes that do not agree")
        visited = 0
        for point in points(tiles.shape):
            outer, inner = dict(zip(order, point, strict=False)), dict(zip(tiled, point[len(order) :], strict=True))
            at = [outer[axis] * size_of.get(axis, 1) + inner.get(axis, 0) for axis in range(len(order))]
            visited += (is_inside := all(index < size for index, size in zip(at, plain.shape, strict=True)))
            if is_pack:
                cell = operands[2] if first_tile > 2 and not is_inside else memory.load(machine, plain, *at)
                memory.store(machine, cell, tiles, *point)
            elif is_inside:
                memory.store(machine, memory.load(machine, tiles, *point), plain, *at)
        if visited != math.prod(plain.shape):
            raise Undefined("sizes that do not agree")
        return closed(machine, target, types[1]) if op.results else None

    return step_of(op, run)


OPS: Ops = {
    **dict.fromkeys(("tensor.empty", "tensor.splat", "bufferization.alloc_tensor"), empty),
    **dict.fromkeys(("tensor.from_elements", "vector.from_elements"), from_elements),
    **dict.fromkeys(("tensor.insert_slice", "tensor.parallel_insert_slice"), insert_slice),
    **dict.fromkeys(("linalg.pack", "linalg.unpack", "tensor.pack", "tensor.unpack"), repack),
    "tensor.dim": dimension,
    "tensor.rank": lambda op: step_of(op, lambda machine, value: len(shape_in(op.operands[0].type.text))),
    "tensor.extract": extract,
    "tensor.insert": insert,
    "tensor.concat": concatenate,
    "tensor.cast": viewed(lambda op, type_: lambda view, operands: view),
    "tensor.extract_slice": viewed(views.slicing),
    "tensor.expand_shape": viewed(views.expanding),
    "tensor.collapse_shape": viewed(views.collapsing),
    "tensor.reshape": viewed(views.reshaping),
}
REGION_OPS: RegionOps = {"tensor.generate": generate, "tensor.pad": pad}
