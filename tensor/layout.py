"""Ops that move elements to places which their attributes fix."""

import numpy as np

from eggfold.tensor.operation import Arithmetic, Operation
from eggfold.tensor.types import Array, Dense, Ints, Tensor


def are_axes(axes: Ints, rank: int) -> bool:
    return len(set(axes)) == len(axes) and all(0 <= axis < rank for axis in axes)


def transposed(stated: Tensor | None, x: Tensor, order: Ints) -> Tensor | None:
    is_valid = len(order) == x.rank and are_axes(order, x.rank)
    return Tensor(tuple(x.shape[axis] for axis in order), x.element) if is_valid else None


def transpose(_: Arithmetic, result: Tensor, x: Dense, order: Ints) -> Array:
    return x.array.transpose(order)


def reshaped(stated: Tensor | None, x: Tensor) -> Tensor | None:
    return stated if stated and (stated.size, stated.element) == (x.size, x.element) else None


def reshape(_: Arithmetic, result: Tensor, x: Dense) -> Array:
    return x.array.reshape(result.shape)


def broadcasted(stated: Tensor | None, x: Tensor, axes: Ints) -> Tensor | None:
    if not stated or stated.element != x.element or len(axes) != x.rank or not are_axes(axes, stated.rank):
        return None
    return stated if all(size in (1, stated.shape[axis]) for size, axis in zip(x.shape, axes, strict=True)) else None


def broadcast(_: Arithmetic, result: Tensor, x: Dense, axes: Ints) -> Array:
    sizes = dict(zip(axes, x.type.shape, strict=True))
    ordered = x.array.transpose([axes.index(axis) for axis in sorted(axes)])
    return np.broadcast_to(ordered.reshape([sizes.get(axis, 1) for axis in range(result.rank)]), result.shape)


def reversed_(stated: Tensor | None, x: Tensor, axes: Ints) -> Tensor | None:
    return x if are_axes(axes, x.rank) else None


def reverse(_: Arithmetic, result: Tensor, x: Dense, axes: Ints) -> Array:
    return np.flip(x.array, axes) if axes else x.array


def sliced(stated: Tensor | None, x: Tensor, limits: Ints, starts: Ints, strides: Ints) -> Tensor | None:
    if not len(limits) == len(starts) == len(strides) == x.rank or min(strides, default=1) < 1:
        return None
    if not all(0 <= start <= limit <= size for start, limit, size in zip(starts, limits, x.shape, strict=True)):
        return None
    return Tensor(tuple(map(len, map(range, starts, limits, strides))), x.element)


def slice_(_: Arithmetic, result: Tensor, x: Dense, limits: Ints, starts: Ints, strides: Ints) -> Array:
    return x.array[(*map(slice, starts, limits, strides), ...)]


def padded(stated: Tensor | None, x: Tensor, fill: Tensor, high: Ints, low: Ints, interior: Ints) -> Tensor | None:
    if fill != Tensor((), x.element) or not len(high) == len(low) == len(interior) == x.rank:
        return None
    sizes = zip(x.shape, high, low, interior, strict=True)
    shape = tuple(before + size + max(size - 1, 0) * gap + after for size, after, before, gap in sizes)
    return Tensor(shape, x.element) if min(shape + interior, default=0) >= 0 else None


def pad(_: Arithmetic, result: Tensor, x: Dense, fill: Dense, high: Ints, low: Ints, interior: Ints) -> Array:
    if not result.rank:
        return x.array
    filled = np.broadcast_to(fill.array, result.shape).copy()
    places = [
        before + np.arange(size) * (gap + 1) for size, before, gap in zip(x.type.shape, low, interior, strict=True)
    ]
    inside = [(each >= 0) & (each < size) for each, size in zip(places, result.shape, strict=True)]
    filled[np.ix_(*(each[kept] for each, kept in zip(places, inside, strict=True)))] = x.array[np.ix_(*inside)]
    return filled


def concatenated(stated: Tensor | None, *fields: Tensor | int) -> Tensor | None:
    parts, axis = [each for each in fields if isinstance(each, Tensor)], fields[-1]
    if not isinstance(axis, int) or not parts or not all(0 <= axis < part.rank for part in parts):
        return None
    total = sum(part.shape[axis] for part in parts)
    results = {Tensor((*part.shape[:axis], total, *part.shape[axis + 1 :]), part.element) for part in parts}
    return results.pop() if len(results) == 1 else None


def concatenate(_: Arithmetic, result: Tensor, *fields: Array) -> Array:
    return np.concatenate([part.array for part in fields[:-1]], fields[-1])


def counted(stated: Tensor | None, axis: int) -> Tensor | None:
    return stated if stated and 0 <= axis < stated.rank and stated.kind != "boolean" else None


def iota(arithmetic: Arithmetic, result: Tensor, axis: int) -> Array:
    steps = np.arange(result.shape[axis]).reshape([-1 if each == axis else 1 for each in range(result.rank)])
    return np.broadcast_to(arithmetic.numbers(result.element, steps), result.shape)


OPERATIONS = {
    "transpose": Operation(transposed, transpose, copies=1),
    "reshape": Operation(reshaped, reshape, infers=False, copies=1),
    "broadcast_in_dim": Operation(broadcasted, broadcast, infers=False, copies=1),
    "reverse": Operation(reversed_, reverse, copies=1),
    "slice": Operation(sliced, slice_, copies=1),
    "pad": Operation(padded, pad, copies=None),
    "concatenate": Operation(concatenated, concatenate, copies=None),
    "iota": Operation(counted, iota, infers=False),
}
