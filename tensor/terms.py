"""The terms of the tensor algebra, which stand in the e-graph but are never written as ops.

Rules lift StableHLO into these terms, rewrite them, and lower them again. Each term reads its operands as flat lists
of elements in row-major order, and a `Spec` says which einsum index runs over which part of each list.
"""

from collections.abc import Sequence

from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.operation import Operation
from eggfold.tensor.scatter import combined
from eggfold.tensor.spec import Spec, is_distinct, outside, replaced
from eggfold.tensor.types import INTEGERS, Array, Dense, Ints, Tensor, dense, element_of


def spec_type(stated: Tensor | None, s: Spec, element: str, *operands: Tensor) -> Tensor | None:
    """The result type: `stated`, if there is one. None unless each tensor has as many elements as the spec says."""
    result = Tensor(stated.shape if stated else (s.volume(s.out),), element)
    fits = [each.size for each in (*operands, result)] == [s.volume(group) for group in s.groups]
    return result if fits and is_distinct(s.out) else None


def spread(array: Array, group: Ints, s: Spec, every: Ints) -> Array:
    """Broadcasts and transposes a tensor whose indices are `group` to an array with one axis for each of `every`."""
    grid = np.indices(s.shape(every), sparse=False)
    flat = np.zeros(s.shape(every), int)
    for index in group:
        flat = flat * s.sizes[index] + grid[every.index(index)]
    return array.reshape(-1)[np.reshape(flat, -1)].reshape(s.shape(every))


def einsum(arithmetic: Arithmetic, result: Tensor, operands: Sequence[Dense], s: Spec) -> Array:
    """Multiplies one or two operands, and sums over the indices that the result lacks."""
    element, factors = result.element, []
    for operand, group in zip(operands, s.ins, strict=True):
        factor = spread(operand.array, group, s, s.summed + s.out).reshape(-1, result.size)
        if operand.type.element != element:
            factor = arithmetic.map("convert", element, [dense(operand.type.element, factor)])
        factors.append(dense(element, factor))
    terms = arithmetic.map("multiply", element, factors) if len(factors) > 1 else factors[0].array
    if not s.summed:
        return terms.reshape(result.shape)
    total = arithmetic.numbers(element, np.zeros(result.size, int))
    for term in terms:
        total = arithmetic.map("add", element, [dense(element, total), dense(element, term)])
    return total.reshape(result.shape)


def einsum_type(stated: Tensor | None, a: Tensor, b: Tensor, s: Spec) -> Tensor | None:
    is_valid = a.element == b.element != s.mode.accumulator and a.kind in ("float", *INTEGERS)
    return spec_type(stated, s, s.mode.accumulator or a.element, a, b) if is_valid else None


def scaled_type(stated: Tensor | None, k: Tensor, a: Tensor, b: Tensor, s: Spec) -> Tensor | None:
    return einsum_type(stated, a, b, s) if (k.size, k.element, s.mode.accumulator) == (1, a.element, "") else None


def scaled(arithmetic: Arithmetic, result: Tensor, k: Dense, a: Dense, b: Dense, s: Spec) -> Array:
    factors = np.broadcast_to(k.array.reshape(()), result.shape), einsum(arithmetic, result, (a, b), s)
    return arithmetic.map("multiply", result.element, [Dense(result, each) for each in factors])


def arrange_type(stated: Tensor | None, a: Tensor, s: Spec) -> Tensor | None:
    return spec_type(stated, s, a.element, a) if a.kind in ("float", *INTEGERS) or not s.summed else None


def take_type(stated: Tensor | None, x: Tensor, indices: Tensor, s: Spec) -> Tensor | None:
    source, listed = s.ins
    taken = outside(source, s.out)
    is_valid = len(taken) == 1 and taken[0] not in listed and is_distinct(source) and indices.kind in INTEGERS
    if not is_valid or s.out != replaced(source, taken[0], outside(listed, source)):
        return None
    return spec_type(stated, s, x.element, x, indices)


def take(arithmetic: Arithmetic, result: Tensor, x: Dense, indices: Dense, s: Spec) -> Array:
    """Looks `indices` up along the one index of `x` that the result lacks. One out of range is clamped."""
    size = s.volume(s.summed)
    listed = np.reshape([min(max(int(each), 0), size - 1) for each in np.ravel(arithmetic.indices(indices))], -1)
    rows = spread(x.array, s.ins[0], s, s.summed + s.out).reshape(size, -1)
    return rows[spread(listed, s.ins[1], s, s.out).reshape(-1), np.arange(result.size)].reshape(result.shape)


def put_type(stated: Tensor | None, rows: Tensor, indices: Tensor, s: Spec) -> Tensor | None:
    result = Tensor(stated.shape if stated else (s.volume(s.ins[0]),), rows.element)
    return result if rows.kind in ("float", *INTEGERS) and take_type(rows, result, indices, s) else None


def put(arithmetic: Arithmetic, result: Tensor, rows: Dense, indices: Dense, s: Spec) -> Array:
    """Adds each element where the Take of this spec would read it. One whose index is out of range is dropped."""
    size = s.volume(s.summed)
    listed = np.reshape([int(each) if 0 <= each < size else -1 for each in np.ravel(arithmetic.indices(indices))], -1)
    at = spread(listed, s.ins[1], s, s.out).reshape(-1)
    places = spread(np.arange(result.size), s.ins[0], s, s.summed + s.out).reshape(size, -1)[at, np.arange(len(at))]
    zeros = Dense(result, arithmetic.numbers(result.element, np.zeros(result.shape, int)))
    return combined(arithmetic, "add", zeros, np.where(at < 0, -1, places), rows.array.reshape(-1)).reshape(
        result.shape
    )


def list_type(stated: Tensor | None, *_: object) -> Tensor | None:
    return stated if stated and stated.rank == 1 and stated.element == "i64" else None


def window_type(stated: Tensor | None, start: Tensor, last: int) -> Tensor | None:
    return list_type(stated) if not start.rank and start.kind in INTEGERS else None


def window(arithmetic: Arithmetic, result: Tensor, start: Dense, last: int) -> Array:
    return arithmetic.numbers("i64", min(max(int(arithmetic.indices(start)), 0), last) + np.arange(result.size))


def holds(type_: Tensor, count: int) -> bool:
    """Whether an integer type holds 0 to `count - 1` without using its top bit. `count` must be at least 2."""
    return type_.kind in INTEGERS and 1 < count <= 1 << element_of(type_.element).width - 1


def iota_type(stated: Tensor | None, s: Spec) -> Tensor | None:
    if not stated or len(s.ins[0]) != 1 or s.summed or not holds(stated, size := s.volume(s.ins[0])):
        return None
    return spec_type(stated, s, stated.element, Tensor((size,), stated.element))


def iota(arithmetic: Arithmetic, result: Tensor, s: Spec) -> Array:
    numbers = spread(np.arange(s.volume(s.ins[0])), s.ins[0], s, s.out)
    return arithmetic.numbers(result.element, numbers.reshape(result.shape))


def one_hot_type(stated: Tensor | None, indices: Tensor) -> Tensor | None:
    has_rows = stated and indices.size and not stated.size % indices.size
    return stated if stated and has_rows and holds(indices, stated.size // indices.size) else None


def one_hot(arithmetic: Arithmetic, result: Tensor, indices: Dense) -> Array:
    columns = range(result.size // indices.type.size)
    ones = [int(index == column) for index in np.ravel(arithmetic.indices(indices)) for column in columns]
    return arithmetic.numbers(result.element, np.reshape(ones, result.shape))


def eye_type(stated: Tensor | None, rows: int, start: int, stride: int) -> Tensor | None:
    return stated if stated and stated.size and not stated.size % rows and stated.kind != "boolean" else None


def eye(arithmetic: Arithmetic, result: Tensor, rows: int, start: int, stride: int) -> Array:
    ones = np.arange(rows)[:, None] == start + stride * np.arange(result.size // rows)
    return arithmetic.numbers(result.element, ones.astype(int).reshape(result.shape))


def view_type(stated: Tensor | None, x: Tensor) -> Tensor | None:
    result = stated or Tensor((x.size,), x.element)
    return result if x.size and (result.size, result.element) == (x.size, x.element) else None


def range_(arithmetic: Arithmetic, result: Tensor, start: int, stride: int) -> Array:
    return arithmetic.numbers("i64", start + stride * np.arange(result.size))


OPERATIONS = [
    # The same elements in another shape. The three differ only in which rules apply to them.
    *(
        Operation(name, result=view_type, evaluate=lambda _, t, x: x.array.reshape(t.shape), copies=1)
        for name in ("Flat", "Shaped", "Built")
    ),
    # A product of two tensors, again under two names; the same times a scalar; and a transpose, broadcast or sum.
    *(
        Operation(name, result=einsum_type, evaluate=lambda arithmetic, t, a, b, s: einsum(arithmetic, t, (a, b), s))
        for name in ("Einsum", "Tangent")
    ),
    Operation("Scaled", result=scaled_type, evaluate=scaled),
    Operation("Arrange", result=arrange_type, evaluate=lambda arithmetic, t, a, s: einsum(arithmetic, t, (a,), s)),
    # A lookup along one axis, and the indices that make it a slice or a dynamic slice.
    Operation("Take", result=take_type, evaluate=take, copies=1),
    Operation("Range", result=list_type, evaluate=range_, infers=False),
    Operation("Window", result=window_type, evaluate=window, infers=False),
    # The transpose of a lookup: a sum by segments.
    Operation("Put", result=put_type, evaluate=put),
    # 0, 1, 2 and so on, broadcast by a spec; and a row for each index, with a 1 in that column if there is one.
    Operation("Iota", result=iota_type, evaluate=iota, infers=False),
    Operation("OneHot", result=one_hot_type, evaluate=one_hot, infers=False),
    # A slice of an identity matrix.
    Operation("Eye", result=eye_type, evaluate=eye, infers=False),
]
