"""Reductions, and the sums of products."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eggfold.verify.interpret.stablehlo.elementwise import converted, same_shapes
from eggfold.verify.interpret.stablehlo.layout import padded
from eggfold.verify.interpret.stablehlo.operation import Kernel, Operation
from eggfold.verify.interpret.tensors import Array, Tensor
from eggfold.verify.interpret.values import Undefined


def grouped(array: Array, *groups: Sequence[int]) -> Array:
    """With one axis for each group of axes."""
    sizes = [math.prod(array.shape[axis] for axis in group) for group in groups]
    return array.transpose([axis for group in groups for axis in group]).reshape(sizes)


def other_axes(rank: int, *axes: int) -> list[int]:
    return [axis for axis in range(rank) if axis not in axes]


def folded(op: Operation, inputs: Sequence[Tensor], initials: Sequence[Tensor], axes: Sequence[int]) -> list[Array]:
    """The initial value comes first, and once. Then neighbours are combined until one element is left."""
    kept, rows = other_axes(len(inputs[0].shape), *axes), []
    for each, initial in zip(inputs, initials, strict=True):
        row = grouped(each.array, kept, sorted(axes))
        rows.append(Tensor(each.element, np.hstack([np.broadcast_to(initial.array, (len(row), 1)), row])))
    shape = [inputs[0].shape[axis] for axis in kept]
    if op.adds:
        return [op.computed(op.arithmetic.total(op.arithmetic.read(rows[0])), rows).reshape(shape)]
    while (count := rows[0].shape[1]) > 1:
        even = count - count % 2
        pairs = op.body([Tensor(row.element, row.array[:, side:even:2]) for side in (0, 1) for row in rows])
        rows = [
            Tensor(
                row.element, np.hstack([np.broadcast_to(pair.array, (len(row.array), even // 2)), row.array[:, even:]])
            )
            for pair, row in zip(pairs, rows, strict=True)
        ]
    return [row.array.reshape(shape) for row in rows]


def reduce(op: Operation, *operands: Tensor) -> list[Array]:
    count = len(operands) // 2
    same_shapes(*operands[:count])
    return folded(op, operands[:count], operands[count:], op.attributes["dimensions"])


def windows(op: Operation, array: Array, filler: Array, sizes: Sequence[int], dilations: Sequence[str]) -> Array:
    """Over the last axes. The axes within a window come after all others. `dilations` names two attributes."""
    count, others = len(sizes), array.ndim - len(sizes)
    strides, of_base, of_window = (op.attributes[name] or [1] * count for name in ("window_strides", *dilations))
    edges = [[0, 0]] * others + (op.attributes["padding"] or [[0, 0]] * count)
    array = padded(array, filler, edges, [0] * others + [each - 1 for each in of_base])
    spans = [max((size - 1) * step + 1, 0) for size, step in zip(sizes, of_window, strict=True)]
    if any(span > size for span, size in zip(spans, array.shape[others:], strict=True)):
        counts = [
            max((size - span) // by + 1, 0) for size, span, by in zip(array.shape[others:], spans, strides, strict=True)
        ]
        return np.empty((*array.shape[:others], *counts, *sizes), array.dtype)
    view: Array = sliding_window_view(array, spans, axis=tuple(range(others, array.ndim)))
    return view[(..., *(slice(None, None, step) for step in (*strides, *of_window)))]


def reduce_window(op: Operation, *operands: Tensor) -> list[Array]:
    count, sizes = len(operands) // 2, op.attributes["window_dimensions"]
    inputs = [
        Tensor(each.element, windows(op, each.array, initial.array, sizes, ("base_dilations", "window_dilations")))
        for each, initial in zip(operands[:count], operands[count:], strict=True)
    ]
    return folded(op, inputs, operands[count:], range(len(sizes), 2 * len(sizes)))


def factors(op: Operation, *operands: Tensor) -> list[Array]:
    """The operands of a product, converted to the element type of its result."""
    return [op.arithmetic.read(each) if each.element == op.element else converted(op, each) for each in operands]


def contracted(op: Operation, x: Tensor, y: Tensor, batches: Sequence[list[int]], sums: Sequence[list[int]]) -> Array:
    if [x.shape[axis] for axis in batches[0] + sums[0]] != [y.shape[axis] for axis in batches[1] + sums[1]]:
        raise Undefined("a product of tensors whose sizes do not agree")
    left, right = factors(op, x, y)
    rows = other_axes(len(x.shape), *batches[0], *sums[0])
    columns = other_axes(len(y.shape), *batches[1], *sums[1])
    product = op.arithmetic.product(
        grouped(left, batches[0], rows, sums[0]), grouped(right, batches[1], sums[1], columns), op.element
    )
    shape = [x.shape[axis] for axis in batches[0] + rows] + [y.shape[axis] for axis in columns]
    return op.computed(product, [x, y]).reshape(shape)


def dot_general(op: Operation, x: Tensor, y: Tensor) -> Array:
    batches, sums = (
        [op.attributes[f"{side}_{kind}_dimensions"] for side in ("lhs", "rhs")] for kind in ("batching", "contracting")
    )
    return contracted(op, x, y, batches, sums)


def convolution(op: Operation, x: Tensor, y: Tensor) -> Array:
    of_input, of_kernel, of_output = op.attributes["dimension_numbers"]
    space = [str(axis) for axis in range(len(of_input) - 2)]
    image, kernel = factors(op, x, y)
    image = image.transpose([of_input.index(name) for name in ("b", "f", *space)])
    kernel = kernel.transpose([of_kernel.index(name) for name in ("o", "i", *space)])
    kernel = np.flip(kernel, tuple(2 + axis for axis, flips in enumerate(op.attributes["window_reversal"]) if flips))
    patches = windows(op, image, np.zeros((), image.dtype), kernel.shape[2:], ("lhs_dilation", "rhs_dilation"))
    by_batch, by_feature = op.attributes["batch_group_count"], op.attributes["feature_group_count"]
    groups = np.stack(np.split(patches, by_batch, 0) if by_batch > 1 else np.split(patches, by_feature, 1))
    outer, filters = range(3, 3 + len(space)), np.stack(np.split(kernel, len(groups)))
    left = grouped(groups, [0], [1, *outer], [2, *range(outer.stop, groups.ndim)])
    product = op.arithmetic.product(left, grouped(filters, [0], [2, *outer], [1]), op.element)
    result = np.hstack(product).reshape(groups.shape[1], *groups.shape[3 : outer.stop], len(kernel))
    return op.computed(result, [x, y]).transpose([["b", *space, "f"].index(name) for name in of_output])


KERNELS: dict[str, Kernel] = {
    "reduce": reduce,
    "reduce_window": reduce_window,
    "dot_general": dot_general,
    "dot": lambda op, x, y: contracted(op, x, y, ([], []), ([len(x.shape) - 1], [0])),
    "convolution": convolution,
}
