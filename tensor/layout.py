"""The ops that move elements to positions that their attributes fix, and `iota`."""

from collections.abc import Sequence
from typing import Any

from eggfold.ir.model import Type
from eggfold.ir.work import Work, bytes_of, sizes
from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.notation import Phrase, call, suffix
from eggfold.tensor.operation import SPECULATABLE, Operation, OpView, fields
from eggfold.tensor.types import Array, Dense, Ints, Tensor


def are_axes(axes: Ints, rank: int) -> bool:
    """Whether they are distinct axes of a tensor of this rank."""
    return len(set(axes)) == len(axes) and all(0 <= axis < rank for axis in axes)


def view_work(op: OpView) -> Work:
    """Nothing is copied: the op that reads the result works out where each element is."""
    return Work(fuses=True)


def window_work(op: OpView) -> Work:
    """Each element of the result is read once and written once, and the rest of the operand is not touched."""
    return Work(0, 2 * bytes_of(op.result), fuses=True)


def transpose_type(stated: Tensor | None, x: Tensor, order: Ints) -> Tensor | None:
    return Tensor(x.sizes(order), x.element) if len(order) == x.rank and are_axes(order, x.rank) else None


def transposition_work(type_: Type, order: Sequence[int]) -> Work:
    """Moving only axes of size 1 is free. A copy that keeps the last axis last reads whole rows, so is not strided."""
    shape = sizes(type_)
    moved = [each for each in order if each < len(shape) and shape[each] != 1]
    if moved == sorted(moved):
        return Work(fuses=True)
    return Work(0, 2 * bytes_of(type_), 0 if moved[-1] == max(moved) else bytes_of(type_))


def transpose_notation(op: OpView, x: Phrase) -> Phrase:
    order = op.field("permutation")
    return suffix(x, ".T" if order == (1, 0) else call(".transpose", *order))


TRANSPOSE = Operation(
    "stablehlo.transpose",
    fields(1, permutation="list"),
    SPECULATABLE,
    transpose_type,
    evaluate=lambda _, result, x, order: x.array.transpose(order),
    work=lambda op: transposition_work(op.operands[0], op.field("permutation")),
    notation=transpose_notation,
    copies=1,
)


def reshape_type(stated: Tensor | None, x: Tensor) -> Tensor | None:
    return stated if stated and (stated.size, stated.element) == (x.size, x.element) else None


RESHAPE = Operation(
    "stablehlo.reshape",
    fields(1),
    SPECULATABLE,
    reshape_type,
    evaluate=lambda _, result, x: x.array.reshape(result.shape),
    work=view_work,
    notation=lambda op, x: suffix(x, call(".reshape", *op.result.shape or [()])),
    infers=False,
    copies=1,
)


def broadcast_type(stated: Tensor | None, x: Tensor, axes: Ints) -> Tensor | None:
    if not stated or stated.element != x.element or len(axes) != x.rank or not are_axes(axes, stated.rank):
        return None
    return stated if all(size in (1, stated.shape[axis]) for size, axis in zip(x.shape, axes, strict=True)) else None


def broadcast(_: Arithmetic, result: Tensor, x: Dense, axes: Ints) -> Array:
    given = dict(zip(axes, x.type.shape, strict=True))
    ordered = x.array.transpose([axes.index(axis) for axis in sorted(axes)])
    return np.broadcast_to(ordered.reshape([given.get(axis, 1) for axis in range(result.rank)]), result.shape)


def broadcast_phrase(x: Phrase, axes: Ints, rank: int) -> Phrase:
    """Leading axes and axes of size 1 are not shown, since NumPy broadcasts those unasked."""
    if list(axes) != sorted(axes):
        return call("broadcast_in_dim", x, axes)
    indices = [":" if each in axes else "None" for each in range(min(axes, default=rank), rank)]
    return suffix(x, f"[{', '.join(indices)}]") if "None" in indices else x


BROADCAST = Operation(
    "stablehlo.broadcast_in_dim",
    fields(1, broadcast_dimensions="list"),
    SPECULATABLE,
    broadcast_type,
    broadcast,
    view_work,
    notation=lambda op, x: broadcast_phrase(x, op.field("broadcast_dimensions"), len(op.result.shape)),
    infers=False,
    copies=1,
)

REVERSE = Operation(
    "stablehlo.reverse",
    fields(1, dimensions="list"),
    SPECULATABLE,
    result=lambda stated, x, axes: x if are_axes(axes, x.rank) else None,
    evaluate=lambda _, result, x, axes: np.flip(x.array, axes) if axes else x.array,
    work=window_work,
    copies=1,
)


def slice_type(stated: Tensor | None, x: Tensor, limits: Ints, starts: Ints, strides: Ints) -> Tensor | None:
    if not len(limits) == len(starts) == len(strides) == x.rank or min(strides, default=1) < 1:
        return None
    if not all(0 <= start <= limit <= size for start, limit, size in zip(starts, limits, x.shape, strict=True)):
        return None
    return Tensor(tuple(map(len, map(range, starts, limits, strides))), x.element)


def slice_notation(op: OpView, x: Phrase) -> Phrase:
    bounds = map(op.field, ("start_indices", "limit_indices", "strides"))
    indices = [
        f"{start or ''}:{'' if limit == size else limit}{f':{step}' * (step != 1)}"
        for start, limit, step, size in zip(*bounds, op.operands[0].shape, strict=True)
    ]
    return suffix(x, f"[{', '.join(indices)}]")


SLICE = Operation(
    "stablehlo.slice",
    fields(1, limit_indices="list", start_indices="list", strides="list"),
    SPECULATABLE,
    slice_type,
    evaluate=lambda _, result, x, limits, starts, strides: x.array[(*map(slice, starts, limits, strides), ...)],
    work=window_work,
    notation=slice_notation,
    copies=1,
)


def pad_type(stated: Tensor | None, x: Tensor, fill: Tensor, high: Ints, low: Ints, interior: Ints) -> Tensor | None:
    if fill != Tensor((), x.element) or not len(high) == len(low) == len(interior) == x.rank:
        return None
    axes = zip(x.shape, high, low, interior, strict=True)
    shape = tuple(before + size + max(size - 1, 0) * gap + after for size, after, before, gap in axes)
    return Tensor(shape, x.element) if min(shape + interior, default=0) >= 0 else None


def pad(_: Arithmetic, result: Tensor, x: Dense, fill: Dense, high: Ints, low: Ints, interior: Ints) -> Array:
    """Negative padding cuts elements off."""
    if not result.rank:
        return x.array
    filled = np.broadcast_to(fill.array, result.shape).copy()
    targets = [
        before + np.arange(size) * (gap + 1) for size, before, gap in zip(x.type.shape, low, interior, strict=True)
    ]
    inside = [(each >= 0) & (each < size) for each, size in zip(targets, result.shape, strict=True)]
    filled[np.ix_(*(each[kept] for each, kept in zip(targets, inside, strict=True)))] = x.array[np.ix_(*inside)]
    return filled


PAD = Operation(
    "stablehlo.pad",
    fields(2, edge_padding_high="list", edge_padding_low="list", interior_padding="list"),
    SPECULATABLE,
    pad_type,
    pad,
    window_work,
    copies=None,
)


def concatenate_type(stated: Tensor | None, *fields: Tensor | int) -> Tensor | None:
    parts, axis = [each for each in fields if isinstance(each, Tensor)], fields[-1]
    if not isinstance(axis, int) or not parts or not all(0 <= axis < part.rank for part in parts):
        return None
    total = sum(part.shape[axis] for part in parts)
    results = {Tensor((*part.shape[:axis], total, *part.shape[axis + 1 :]), part.element) for part in parts}
    return results.pop() if len(results) == 1 else None


def concatenate(_: Arithmetic, result: Tensor, *fields: Any) -> Array:
    *parts, axis = fields
    return np.concatenate([part.array for part in parts], axis)


CONCATENATE = Operation(
    "stablehlo.concatenate",
    fields(None, dimension="integer"),
    SPECULATABLE,
    concatenate_type,
    concatenate,
    work=lambda op: Work(0, op.bytes),
    notation=lambda op, *parts: call("concatenate", f"[{', '.join(map(str, parts))}]", op.field("dimension")),
    copies=None,
)


def iota_type(stated: Tensor | None, axis: int) -> Tensor | None:
    return stated if stated and 0 <= axis < stated.rank and stated.kind != "boolean" else None


def iota(arithmetic: Arithmetic, result: Tensor, axis: int) -> Array:
    steps = np.arange(result.shape[axis]).reshape([-1 if each == axis else 1 for each in range(result.rank)])
    return np.broadcast_to(arithmetic.numbers(result.element, steps), result.shape)


def iota_notation(op: OpView) -> Phrase:
    axis, shape = op.field("iota_dimension"), op.result.shape
    return broadcast_phrase(call("arange", shape[axis]), (axis,), len(shape))


IOTA = Operation(
    "stablehlo.iota",
    fields(0, iota_dimension="integer"),
    SPECULATABLE,
    iota_type,
    iota,
    work=lambda op: Work(fuses=True, folds=False),
    notation=iota_notation,
    infers=False,
)

OPERATIONS = [TRANSPOSE, RESHAPE, BROADCAST, REVERSE, SLICE, PAD, CONCATENATE, IOTA]
