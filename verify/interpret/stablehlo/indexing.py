"""Gather and scatter, which read their dimension numbers alike."""

from collections.abc import Sequence

import numpy as np

from eggfold.verify.interpret.stablehlo.layout import spread
from eggfold.verify.interpret.stablehlo.operation import Kernel, Operation
from eggfold.verify.interpret.tensors import Array, Tensor
from eggfold.verify.interpret.values import Undefined

# The axes of the windows; those of the operand that they lack; the operand's axis for each entry of an index; and the
# batch axes of the operand and of the indices.
GATHER = (
    "offset_dims",
    "collapsed_slice_dims",
    "start_index_map",
    "operand_batching_dims",
    "start_indices_batching_dims",
)
SCATTER = (
    "update_window_dims",
    "inserted_window_dims",
    "scatter_dims_to_operand_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
)
FAR = 1 << 40  # past any tensor, and far from overflow


def index_vectors(op: Operation, indices: Tensor) -> Array:
    """With each vector along the last axis."""
    axis, array = op.attributes["index_vector_dim"] or 0, np.clip(indices.array, -FAR, FAR).astype(np.int64)
    return np.moveaxis(array if axis < array.ndim else array[..., None], axis, -1)


def places(op: Operation, names: Sequence[str], vectors: Array, rank: int, shape: Sequence[int]) -> list[Array]:
    """For each axis of the operand, where on it each element of the windows lies. Together they have `shape`."""
    windows, lacking, mapped, own_batches, index_batches = (op.attributes[name] for name in names)
    others = [axis for axis in range(len(shape)) if axis not in windows]
    moves = dict(zip((axis for axis in range(rank) if axis not in lacking + own_batches), windows, strict=True))
    vector_axis = op.attributes["index_vector_dim"] or 0
    moves |= {own: others[at - (at > vector_axis)] for own, at in zip(own_batches, index_batches, strict=True)}
    found = [np.zeros(shape, np.int64) for _ in range(rank)]
    for axis, along in moves.items():
        found[axis] += spread(np.arange(shape[along]), [along], shape)
    for entry, axis in enumerate(mapped):
        found[axis] += spread(vectors[..., entry], others, shape)
    return found


def gather(op: Operation, x: Tensor, indices: Tensor) -> Array:
    sizes, vectors = op.attributes["slice_sizes"], index_vectors(op, indices)
    windows, lacking, mapped, batches, _ = (op.attributes[name] for name in GATHER)
    vectors = np.clip(vectors, 0, np.array([x.shape[axis] - sizes[axis] for axis in mapped], np.int64))
    kept, outer = (size for axis, size in enumerate(sizes) if axis not in lacking + batches), iter(vectors.shape[:-1])
    shape = [next(kept if axis in windows else outer) for axis in range(len(windows) + vectors.ndim - 1)]
    found = places(op, GATHER, vectors, len(sizes), shape)
    if not inside(found, x.shape).all():
        raise Undefined("a gather past the end")
    return np.broadcast_to(x.array[tuple(found)], shape)


def inside(found: Sequence[Array], shape: Sequence[int]) -> Array:
    return np.logical_and.reduce([(each >= 0) & (each < size) for each, size in zip(found, shape, strict=True)])


def scatter(op: Operation, *operands: Tensor) -> list[Array]:
    """An update that falls outside is dropped. Those of one place are applied in row order."""
    count = len(operands) // 2
    inputs, indices, updates = operands[:count], operands[count], operands[count + 1 :]
    shape = inputs[0].shape
    found = places(op, SCATTER, index_vectors(op, indices), len(shape), updates[0].shape)
    pending = np.flatnonzero(np.broadcast_to(inside(found, shape), updates[0].shape))
    targets = np.zeros(updates[0].array.size, np.int64)
    for each, size in zip(found, shape, strict=True):
        targets = targets * size + each.reshape(-1)
    results, news = ([each.array.flatten() for each in group] for group in (inputs, updates))
    while len(pending):
        at, first = np.unique(targets[pending], return_index=True)
        cells = [each[at] for each in results] + [each[pending[first]] for each in news]
        combined = op.body(list(map(Tensor, (each.element for each in (*inputs, *updates)), cells)))
        for position, each in enumerate(combined):
            results[position] = results[position].astype(np.result_type(results[position], each.array), copy=False)
            results[position][at] = each.array
        pending = np.delete(pending, first)
    return [each.reshape(shape) for each in results]


KERNELS: dict[str, Kernel] = {"gather": gather, "scatter": scatter}
