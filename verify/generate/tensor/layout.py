"""Makers that move elements."""

import math
from itertools import pairwise

from eggfold.verify.generate.tensor.builder import INDEX, MOST_ELEMENTS, MOST_RANK, Builder, Type, structure, type_of
from eggfold.verify.generate.writer import Var


def transposed(b: Builder, type_: Type) -> Var | None:
    order = b.choices.permutation(type_.rank)
    source = type_.shaped([type_.shape[order.index(axis)] for axis in range(type_.rank)])
    return b.transpose(b.value(source, transposed, broadcast), order) if type_.rank else None


def reshaped(b: Builder, type_: Type) -> Var | None:
    if not type_.is_static:
        return None
    shape = list(type_.shape)
    for _ in range(1 + b.choices.below(2)):
        at = b.axis(len(shape) + 1)
        match b.choices.below(3):
            case 0 if len(shape) < MOST_RANK:
                size = math.prod(shape[at : at + 1])
                part = b.choices.pick([each for each in range(size, 0, -1) if size % each == 0] or [2])
                shape[at : at + 1] = [part, size // part]
            case 1:
                shape[at : at + 2] = [math.prod(shape[at : at + 2])]
            case _:
                shape = [shape[axis] for axis in b.choices.permutation(len(shape))]
    return b.op("reshape", [b.value(type_.shaped(shape))], type_)


def broadcast(b: Builder, type_: Type) -> Var | None:
    if not type_.is_static:
        return None
    axes = b.some(type_.rank, 65)
    axes = [axes[at] for at in b.choices.permutation(len(axes))] if b.choices.chance(30) else axes
    source = type_.shaped([1 if b.choices.chance(15) else type_.shape[axis] for axis in axes])
    return b.broadcast(b.value(source, broadcast, transposed, reshaped), axes, type_)


def reversal(b: Builder, type_: Type) -> Var | None:
    return b.op("reverse", [b.value(type_)], type_, dimensions=b.some(type_.rank))


def can_grow(type_: Type) -> bool:
    return type_.is_static and type_.rank > 0 and math.prod(type_.shape) <= MOST_ELEMENTS


def larger(b: Builder, type_: Type) -> Type:
    """On one axis or two."""
    for _ in range(1 + b.choices.chance(30)):
        axis = b.axis(type_.rank)
        type_ = type_.resized(axis, max(type_.shape[axis] + b.choices.below(3), b.size(type_.resized(axis, 1).shape)))
    return type_


def slice_of(b: Builder, source: Var, starts: list[int], strides: list[int], type_: Type) -> Var:
    limits = [start + max((size - 1) * by + 1, 0) for start, by, size in zip(starts, strides, type_.shape, strict=True)]
    return b.op("slice", [source], type_, start_indices=starts, limit_indices=limits, strides=strides)


def sliced(b: Builder, type_: Type) -> Var | None:
    if not can_grow(type_):
        return None
    source, starts, strides = larger(b, type_), [], []
    for size, whole in zip(type_.shape, source.shape, strict=True):
        strides.append(b.choices.pick([1, *(by for by in (1, 2, 3) if (size - 1) * by < whole)]))
        starts.append(b.choices.below(whole - max((size - 1) * strides[-1] + 1, 0) + 1))
    return slice_of(b, b.value(source, sliced, padded, joined, broadcast), starts, strides, type_)


def padded(b: Builder, type_: Type) -> Var | None:
    if not can_grow(type_):
        return None
    sizes, lows, highs, interiors = [], [], [], []
    for size in type_.shape:
        sizes.append(max(size - b.choices.pick((0, 1, 0, 2, -1)), 0))
        interiors.append(b.choices.pick((0, 0, 0, 1)))
        lows.append(b.choices.pick((0, 1, 0, size - sizes[-1], -1)))
        highs.append(size - lows[-1] - sizes[-1] - max(sizes[-1] - 1, 0) * interiors[-1])
    filler = b.scalar(0, type_.element) if b.choices.chance(60) else b.leaf(type_.shaped(()))
    operands = [b.value(type_.shaped(sizes)), filler]
    return b.op("pad", operands, type_, edge_padding_low=lows, edge_padding_high=highs, interior_padding=interiors)


def joined(b: Builder, type_: Type) -> Var | None:
    """Of any parts, or of slices of one tensor that are neighbours, or nearly."""
    if not type_.rank or (whole := type_.shape[axis := b.axis(type_.rank)]) < 0:
        return None
    cuts = sorted([0, whole, *b.choices.repeat(lambda: b.choices.below(whole + 1), 70, 2)])
    pieces = [(start, type_.resized(axis, stop - start)) for start, stop in pairwise(cuts)]
    if type_.is_static and b.choices.chance(30):
        source, parts = b.value(type_.resized(axis, whole + 1)), []
        for start, piece in pieces:
            starts = [(start + b.choices.chance(20)) * (at == axis) for at in range(type_.rank)]
            parts.append(slice_of(b, source, starts, [1] * type_.rank, piece))
    else:
        parts = [b.value(piece) for _, piece in pieces]
    return b.op("concatenate", parts, type_, dimension=axis)


def window(b: Builder, type_: Type) -> Var | None:
    """Sometimes of what was just written, there or elsewhere."""
    if not can_grow(type_):
        return None
    source, starts = b.value(larger(b, type_)), [b.index() for _ in type_.shape]
    if b.choices.chance(25):
        there = [b.index() if b.choices.chance(15) else start for start in starts]
        source = b.op("dynamic_update_slice", [source, b.value(type_), *there], type_of(source))
    return b.op("dynamic_slice", [source, *starts], type_, slice_sizes=type_.shape)


def updated(b: Builder, type_: Type) -> Var | None:
    if not can_grow(type_):
        return None
    update = type_.shaped([size - b.choices.below(size + 1) * b.choices.below(2) for size in type_.shape])
    return b.op("dynamic_update_slice", [b.value(type_), b.value(update), *(b.index() for _ in type_.shape)], type_)


def gathered(b: Builder, type_: Type) -> Var | None:
    """Any of the result's axes come from the indices. Each index has one or two entries."""
    if not can_grow(type_):
        return None
    offsets = b.some(type_.rank, 45)
    outer = [size for axis, size in enumerate(type_.shape) if axis not in offsets]
    sizes, whole = [type_.shape[axis] for axis in offsets], [type_.shape[axis] for axis in offsets]
    collapsed = sorted(b.choices.permutation(len(sizes) + (count := 1 + b.choices.chance(25)))[:count])
    for axis in collapsed:
        sizes.insert(axis, 1)
        whole.insert(axis, max(b.size(whole), 1))
    mapped = [collapsed[at] for at in b.choices.permutation(count)]
    if offsets and b.choices.chance(15):
        mapped.append(axis := next(axis for axis in range(len(sizes)) if axis not in collapsed))
        whole[axis] += 2
    vector_axis = len(outer) if b.choices.chance(80) else b.axis(len(outer) + 1)
    column = INDEX.shaped([*outer[:vector_axis], 1, *outer[vector_axis:]])
    if len(mapped) == 1:
        indices = b.value(INDEX.shaped(outer) if vector_axis == len(outer) and b.choices.chance(30) else column)
    else:
        parts = [b.iota(b.axis(column.rank), column) if b.choices.chance(50) else b.leaf(column) for _ in mapped]
        indices = b.op("concatenate", parts, column.resized(vector_axis, len(mapped)), dimension=vector_axis)
    numbers = structure(
        "gather",
        offset_dims=offsets,
        collapsed_slice_dims=collapsed,
        start_index_map=mapped,
        index_vector_dim=vector_axis,
    )
    return b.op("gather", [b.value(type_.shaped(whole)), indices], type_, dimension_numbers=numbers, slice_sizes=sizes)


def counting(b: Builder, type_: Type) -> Var | None:
    return b.iota(b.axis(type_.rank), type_) if type_.rank and type_.is_static and type_.element != "i1" else None


MAKERS = {
    transposed: 5,
    reshaped: 4,
    broadcast: 4,
    sliced: 4,
    joined: 3,
    padded: 2,
    window: 2,
    gathered: 2,
    updated: 1,
    reversal: 1,
    counting: 1,
}
