"""Ops that only move elements."""

from collections.abc import Sequence

import numpy as np

from eggfold.verify.interpret.stablehlo.operation import Kernel, Operation
from eggfold.verify.interpret.tensors import MOST_ELEMENTS, Array, Tensor
from eggfold.verify.interpret.values import OutOfSteps, Undefined


def sizes_in(shape: Tensor) -> list[int]:
    sizes: list[int] = shape.array.tolist()
    if min(sizes, default=0) < 0:
        raise Undefined("a negative size")
    if np.prod(sizes, dtype=float) > MOST_ELEMENTS:
        raise OutOfSteps
    return sizes


def spread(array: Array, axes: Sequence[int], shape: Sequence[int]) -> Array:
    """Each axis of the array becomes that of `axes` in `shape`."""
    ordered = array.transpose(np.argsort(axes))
    return np.broadcast_to(np.expand_dims(ordered, [axis for axis in range(len(shape)) if axis not in axes]), shape)


def broadcast_in_dim(op: Operation, x: Tensor, shape: Tensor | None = None) -> Array:
    return spread(x.array, op.attributes["broadcast_dimensions"], sizes_in(shape) if shape else op.shape)


def iota(op: Operation, sizes: Tensor | None = None) -> Array:
    axis, shape = op.attributes["iota_dimension"], sizes_in(sizes) if sizes else op.shape
    return spread(op.computed(np.arange(shape[axis]), []), [axis], shape)


def sliced(op: Operation, x: Tensor) -> Array:
    starts, limits, strides = (op.attributes[name] for name in ("start_indices", "limit_indices", "strides"))
    if any(limit > size for limit, size in zip(limits, x.shape, strict=True)):
        raise Undefined("a slice past the end")
    return x.array[tuple(map(slice, starts, limits, strides))]


def window(x: Tensor, starts: Sequence[Tensor], sizes: Sequence[int]) -> tuple[slice, ...]:
    """Each start is clamped so that the window fits."""
    rooms = [whole - size for whole, size in zip(x.shape, sizes, strict=True)]
    if min(rooms, default=0) < 0:
        raise Undefined("a window that is larger than its tensor")
    clamped = [min(max(int(start.array), 0), room) for start, room in zip(starts, rooms, strict=True)]
    return tuple(slice(start, start + size) for start, size in zip(clamped, sizes, strict=True))


def updated(op: Operation, x: Tensor, update: Tensor, *starts: Tensor) -> Array:
    result = x.array.astype(np.result_type(x.array, update.array))
    result[(*window(x, starts, update.shape), ...)] = update.array
    return result


def padded(array: Array, filler: Array, edges: Sequence[Sequence[int]], interiors: Sequence[int]) -> Array:
    """`edges` has the low and the high padding of each axis. A negative one cuts."""
    shape, sources, targets = [], [], []
    for size, (low, high), interior in zip(array.shape, edges, interiors, strict=True):
        shape.append(low + size + max(size - 1, 0) * interior + high)
        places = low + np.arange(size) * (interior + 1)
        sources.append(np.flatnonzero((places >= 0) & (places < shape[-1])))
        targets.append(places[sources[-1]])
    result = np.full(shape, filler, np.result_type(array, filler))
    result[np.ix_(*targets)] = array[np.ix_(*sources)]
    return result


def pad(op: Operation, x: Tensor, filler: Tensor) -> Array:
    edges = list(zip(op.attributes["edge_padding_low"], op.attributes["edge_padding_high"], strict=True))
    return padded(x.array, filler.array, edges, op.attributes["interior_padding"])


KERNELS: dict[str, Kernel] = {
    "transpose": lambda op, x: x.array.transpose(op.attributes["permutation"]),
    "reshape": lambda op, x: x.array.reshape(op.shape),
    "dynamic_reshape": lambda op, x, shape: x.array.reshape(sizes_in(shape)),
    "reverse": lambda op, x: np.flip(x.array, op.attributes["dimensions"]),
    "broadcast": lambda op, x: np.broadcast_to(x.array, (*op.attributes["broadcast_sizes"], *x.shape)),
    "broadcast_in_dim": broadcast_in_dim,
    "dynamic_broadcast_in_dim": broadcast_in_dim,
    "iota": iota,
    "dynamic_iota": iota,
    "get_dimension_size": lambda op, x: np.int64(x.shape[op.attributes["dimension"]]),
    "concatenate": lambda op, *parts: np.concatenate([each.array for each in parts], op.attributes["dimension"]),
    "slice": sliced,
    "dynamic_slice": lambda op, x, *starts: x.array[window(x, starts, op.attributes["slice_sizes"])],
    "dynamic_update_slice": updated,
    "pad": pad,
}
