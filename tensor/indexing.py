"""Ops that move elements to or from places which other operands give. A start out of range is clamped."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eggfold.tensor.elementwise import INTEGERS
from eggfold.tensor.layout import are_axes
from eggfold.tensor.operation import Arithmetic, Operation
from eggfold.tensor.types import Array, Dense, GatherAxes, Ints, Tensor


def is_window(sizes: Ints, x: Tensor) -> bool:
    return len(sizes) == x.rank and all(0 <= size <= whole for size, whole in zip(sizes, x.shape, strict=True))


def are_starts(starts: Sequence[Tensor], x: Tensor) -> bool:
    return len(starts) == x.rank and all(
        each == starts[0] and not each.rank and each.kind in INTEGERS for each in starts
    )


def window(arithmetic: Arithmetic, x: Dense, starts: Sequence[Dense], sizes: Ints) -> tuple[Any, ...]:
    bounds = zip(starts, sizes, x.type.shape, strict=True)
    firsts = [min(max(int(arithmetic.indices(start)), 0), whole - size) for start, size, whole in bounds]
    return (*(slice(first, first + size) for first, size in zip(firsts, sizes, strict=True)), ...)


def dynamically_sliced(stated: Tensor | None, x: Tensor, *fields: Any) -> Tensor | None:
    *starts, sizes = fields
    return Tensor(sizes, x.element) if are_starts(starts, x) and is_window(sizes, x) else None


def dynamic_slice(arithmetic: Arithmetic, result: Tensor, x: Dense, *fields: Any) -> Array:
    return x.array[window(arithmetic, x, fields[:-1], result.shape)]


def updated(stated: Tensor | None, x: Tensor, *operands: Tensor) -> Tensor | None:
    fits = bool(operands) and operands[0].element == x.element and is_window(operands[0].shape, x)
    return x if fits and are_starts(operands[1:], x) else None


def dynamic_update_slice(arithmetic: Arithmetic, result: Tensor, x: Dense, update: Dense, *starts: Dense) -> Array:
    changed = x.array.copy()
    changed[window(arithmetic, x, starts, update.type.shape)] = update.array
    return changed


def gathered(stated: Tensor | None, x: Tensor, starts: Tensor, axes: GatherAxes, _: str, sizes: Ints) -> Tensor | None:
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


def gather(
    arithmetic: Arithmetic, result: Tensor, x: Dense, starts: Dense, axes: GatherAxes, _: str, sizes: Ints
) -> Array:
    offsets, collapsed, batching, start_batching, start_map, vector = axes
    numbers = np.asarray(arithmetic.indices(starts))
    vectors = np.moveaxis(numbers, vector, -1) if vector < numbers.ndim else numbers[..., None]
    kept = [axis for axis in range(x.type.rank) if axis not in collapsed + batching]
    found = np.empty(result.shape, x.array.dtype)
    for place in np.ndindex(*result.shape):
        batch = tuple(index for axis, index in enumerate(place) if axis not in offsets)
        source = [0] * x.type.rank
        for axis, start in zip(start_map, vectors[batch], strict=True):
            source[axis] = min(max(int(start), 0), x.type.shape[axis] - sizes[axis])
        for axis, other in zip(batching, start_batching, strict=True):
            source[axis] = batch[other - (other > vector)]
        for axis, offset in zip(kept, offsets, strict=True):
            source[axis] += place[offset]
        found[place] = x.array[tuple(source)]
    return found


OPERATIONS = {
    "dynamic_slice": Operation(dynamically_sliced, dynamic_slice, copies=1),
    "dynamic_update_slice": Operation(updated, dynamic_update_slice, copies=2),
    "gather": Operation(gathered, gather, copies=1),
}
