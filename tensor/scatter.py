"""`scatter` of one tensor, whose region is a combiner. An update that falls outside is dropped."""

from typing import Any

from eggfold.ir.fields import SET, Syntax
from eggfold.ir.work import Work, elements_of
from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.indexing import UNSORTED, block_indices, gather_type
from eggfold.tensor.operation import PURE, Operation, OpView, fields
from eggfold.tensor.types import Array, Dense, GatherAxes, Ints, Tensor, dense


def window_axes(x: Tensor, axes: GatherAxes) -> dict[int, int]:
    """For each axis of `x` that a window of updates runs along, that axis of the updates."""
    windows, inserted, batching, *_ = axes
    return dict(zip(x.other_axes(inserted + batching), windows, strict=False))


def window_sizes(x: Tensor, updates: Tensor, axes: GatherAxes) -> Ints:
    """The `slice_sizes` of the gather that reads the places which the scatter writes."""
    along = window_axes(x, axes)
    return tuple(updates.shape[along[axis]] if axis in along else 1 for axis in range(x.rank))


def scatter_type(
    stated: Tensor | None, x: Tensor, starts: Tensor, updates: Tensor, _: str, axes: GatherAxes, *rest: str
) -> Tensor | None:
    if not all(0 <= axis < updates.rank for axis in axes[0]):
        return None
    return x if gather_type(None, x, starts, axes, _, window_sizes(x, updates, axes)) == updates else None


def combined(arithmetic: Arithmetic, combiner: str, x: Dense, places: Array, updates: Array) -> Array:
    """The flat elements of `x`, with each update applied at its place, in order. One at -1 is dropped."""
    element, cells, pending = x.type.element, x.array.flatten(), np.flatnonzero(places >= 0)
    while len(pending):
        at, first = np.unique(places[pending], return_index=True)
        old, new = dense(element, cells[at]), dense(element, updates[pending[first]])
        cells[at] = new.array if combiner == SET else arithmetic.map(combiner, element, [old, new])
        pending = np.delete(pending, first)
    return cells


def scatter(arithmetic: Arithmetic, result: Tensor, x: Dense, starts: Dense, updates: Dense, *fields: Any) -> Array:
    _, axes, _, combiner = fields
    firsts, offsets = block_indices(arithmetic, x.type, starts, updates.type, axes)
    places = np.zeros(updates.type.size, object)
    for at, size in zip(firsts + offsets, x.type.shape, strict=True):
        places = np.where((places >= 0) & (at >= 0) & (at < size), places * size + at, -1)
    return combined(arithmetic, combiner, x, places.astype(int), updates.array.reshape(-1)).reshape(result.shape)


def scatter_work(op: OpView) -> Work:
    """The operand is copied, and then updated at one index after another."""
    return Work(0, op.bytes, serial_flops=2 * elements_of(op.operands[len(op.results)]))


SCATTER_AXES = Syntax(
    text="#stablehlo.scatter<{}>",
    parts={
        "update_window_dims": [],
        "inserted_window_dims": [],
        "input_batching_dims": [],
        "scatter_indices_batching_dims": [],
        "scatter_dims_to_operand_dims": [],
        "index_vector_dim": 0,
    },
)
SCATTER = Operation(
    "stablehlo.scatter",
    fields(
        3,
        UNSORTED | {"unique_indices": "false"},
        indices_are_sorted=None,
        scatter_dimension_numbers=SCATTER_AXES,
        unique_indices=None,
    ).replace(combiners=["add", "multiply", "maximum", "minimum", SET], terminator="stablehlo.return"),
    (*PURE, "self_contained"),
    scatter_type,
    scatter,
    scatter_work,
)

OPERATIONS = [SCATTER]
