"""The ops that read or write elements at indices that other operands give. An index out of range is clamped."""

from collections.abc import Sequence
from typing import Any

from eggfold.ir.fields import Syntax
from eggfold.ir.work import Work, bytes_of, elements_of
from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.layout import are_axes, window_work
from eggfold.tensor.operation import PURE, SPECULATABLE, Operation, OpView, fields
from eggfold.tensor.types import INTEGERS, Array, Dense, GatherAxes, Ints, Tensor

NATIVE_FLOATS = ("f16", "f32", "f64")  # those that XLA stores into without converting them


def is_window(sizes: Ints, x: Tensor) -> bool:
    """Whether a block of these sizes fits inside `x`."""
    return len(sizes) == x.rank and all(0 <= size <= whole for size, whole in zip(sizes, x.shape, strict=True))


def are_starts(starts: Sequence[Tensor], x: Tensor) -> bool:
    """Whether they are integer scalars of one type, one for each axis of `x`."""
    return len(starts) == x.rank and all(
        each == starts[0] and not each.rank and each.kind in INTEGERS for each in starts
    )


def window(arithmetic: Arithmetic, x: Dense, starts: Sequence[Dense], sizes: Ints) -> tuple[Any, ...]:
    """The NumPy index of the block of `x` with these starts and sizes, moved back if it would stick out."""
    bounds = zip(starts, sizes, x.type.shape, strict=True)
    firsts = [min(max(int(arithmetic.indices(start)), 0), whole - size) for start, size, whole in bounds]
    return (*(slice(first, first + size) for first, size in zip(firsts, sizes, strict=True)), ...)


def dynamic_slice_type(stated: Tensor | None, x: Tensor, *fields: Any) -> Tensor | None:
    *starts, sizes = fields
    return Tensor(sizes, x.element) if are_starts(starts, x) and is_window(sizes, x) else None


def dynamic_slice(arithmetic: Arithmetic, result: Tensor, x: Dense, *fields: Any) -> Array:
    return x.array[window(arithmetic, x, fields[:-1], result.shape)]


DYNAMIC_SLICE = Operation(
    "stablehlo.dynamic_slice",
    fields(None, slice_sizes="list"),
    SPECULATABLE,
    dynamic_slice_type,
    dynamic_slice,
    window_work,
    copies=1,
)


def update_type(stated: Tensor | None, x: Tensor, *operands: Tensor) -> Tensor | None:
    fits = bool(operands) and operands[0].element == x.element and is_window(operands[0].shape, x)
    return x if fits and are_starts(operands[1:], x) else None


def dynamic_update_slice(arithmetic: Arithmetic, result: Tensor, x: Dense, update: Dense, *starts: Dense) -> Array:
    changed = x.array.copy()
    changed[window(arithmetic, x, starts, update.type.shape)] = update.array
    return changed


def update_work(op: OpView) -> Work:
    """The update is written in place. But XLA widens the whole of a bf16 or f8 buffer first, and narrows it after."""
    if op.result.is_float and op.result.scalar.text not in NATIVE_FLOATS:
        return Work(2 * elements_of(op.result), 4 * bytes_of(op.result))
    return Work(0, 2 * bytes_of(op.operands[1]), fuses=True)


DYNAMIC_UPDATE_SLICE = Operation(
    "stablehlo.dynamic_update_slice",
    fields(None),
    SPECULATABLE,
    update_type,
    dynamic_update_slice,
    update_work,
    copies=2,
)


def gather_type(
    stated: Tensor | None, x: Tensor, starts: Tensor, axes: GatherAxes, _: str, sizes: Ints
) -> Tensor | None:
    offsets, collapsed, batching, start_batching, start_map, vector = axes
    batch = [size for axis, size in enumerate(starts.shape) if axis != vector]
    kept = [size for axis, size in enumerate(sizes) if axis not in collapsed + batching]
    is_valid = (
        starts.kind in INTEGERS
        and is_window(sizes, x)
        and 0 <= vector <= starts.rank
        and len(start_map) == (*starts.shape, 1)[vector]
        and all(list(each) == sorted(each) for each in (offsets, collapsed, batching))
        and are_axes(collapsed + batching, x.rank)
        and are_axes(start_map + batching, x.rank)
        and all(sizes[axis] == 1 for axis in collapsed + batching)
        and are_axes(start_batching, starts.rank)
        and vector not in start_batching
        and [x.shape[axis] for axis in batching] == [starts.shape[axis] for axis in start_batching]
        and len(offsets) == len(kept)
        and are_axes(offsets, len(batch) + len(kept))
    )
    if not is_valid:
        return None
    shape = [(kept if axis in offsets else batch).pop(0) for axis in range(len(batch) + len(kept))]
    return Tensor(tuple(shape), x.element)


def block_indices(
    arithmetic: Arithmetic, x: Tensor, starts: Dense, blocks: Tensor, axes: GatherAxes
) -> tuple[Array, Array]:
    """Locates each element of `blocks`, which is a gather's result or a scatter's updates, in `x`.

    Gives the start of its block and its offset in that. Both have a row for each axis of `x`, and a column for each
    element. The starts are Python's integers, and may be out of range.
    """
    offset_axes, collapsed, batching, start_batching, start_map, vector = axes
    numbers = np.asarray(arithmetic.indices(starts))
    vectors = np.moveaxis(numbers, vector, -1) if vector < numbers.ndim else numbers[..., None]
    grid = np.indices(blocks.shape).reshape(blocks.rank, blocks.size)
    batch, (firsts, offsets) = grid[list(blocks.other_axes(offset_axes))], np.zeros((2, x.rank, blocks.size), object)
    for entry, axis in enumerate(start_map):
        firsts[axis] = vectors.astype(object)[(*batch, entry)]
    for axis, other in zip(batching, start_batching, strict=True):
        firsts[axis] = batch[other - (other > vector)]
    offsets[list(x.other_axes(collapsed + batching))] = grid[list(offset_axes)]
    return firsts, offsets


def gather(
    arithmetic: Arithmetic, result: Tensor, x: Dense, starts: Dense, axes: GatherAxes, _: str, sizes: Ints
) -> Array:
    firsts, offsets = block_indices(arithmetic, x.type, starts, result, axes)
    places = np.zeros(result.size, object)
    for first, offset, size, whole in zip(firsts, offsets, sizes, x.type.shape, strict=True):
        places = places * whole + np.clip(first, 0, whole - size) + offset
    return x.array.flat[places.astype(int)].reshape(result.shape)


def gather_work(op: OpView) -> Work:
    """The bytes that a gather moves. Some count as strided if it takes single elements, and not whole rows."""
    takes_rows = op.field("slice_sizes")[-1:] != (1,)
    return Work(0, bytes_of(op.result, op.result, op.operands[1]), 0 if takes_rows else bytes_of(op.result) // 4)


UNSORTED = {"indices_are_sorted": "false"}
GATHER_AXES = Syntax(
    text="#stablehlo.gather<{}>",
    parts={
        "offset_dims": [],
        "collapsed_slice_dims": [],
        "operand_batching_dims": [],
        "start_indices_batching_dims": [],
        "start_index_map": [],
        "index_vector_dim": 0,
    },
)
GATHER = Operation(
    "stablehlo.gather",
    fields(2, UNSORTED, dimension_numbers=GATHER_AXES, indices_are_sorted=None, slice_sizes="list"),
    PURE,
    gather_type,
    gather,
    gather_work,
    copies=1,
)

OPERATIONS = [DYNAMIC_SLICE, DYNAMIC_UPDATE_SLICE, GATHER]
