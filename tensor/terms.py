"""What the algebra's helper terms mean."""

from collections.abc import Sequence

import numpy as np

from eggfold.tensor.operation import Arithmetic, Operation
from eggfold.tensor.spec import Spec, is_distinct, outside, replaced
from eggfold.tensor.types import Array, Dense, Ints, Tensor, dense, element_of

INTEGERS = ("signed", "unsigned")


def typed(stated: Tensor | None, s: Spec, element: str, *operands: Tensor) -> Tensor | None:
    """Only the number of elements is fixed, as each tensor is read in row order."""
    result = Tensor(stated.shape if stated else (s.volume(s.out),), element)
    fits = [each.size for each in (*operands, result)] == [s.volume(group) for group in s.groups]
    return result if fits and is_distinct(s.out) else None


def spread(array: Array, group: Ints, s: Spec, every: Ints) -> Array:
    """The element at each setting of the indices `every`."""
    grid = np.indices(s.shape(every), sparse=False)
    flat = np.zeros(s.shape(every), int)
    for index in group:
        flat = flat * s.sizes[index] + grid[every.index(index)]
    return array.reshape(-1)[np.reshape(flat, -1)].reshape(s.shape(every))


def summing(arithmetic: Arithmetic, result: Tensor, operands: Sequence[Dense], s: Spec) -> Array:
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
    return typed(stated, s, s.mode.accumulator or a.element, a, b) if is_valid else None


def scaled_type(stated: Tensor | None, k: Tensor, a: Tensor, b: Tensor, s: Spec) -> Tensor | None:
    return einsum_type(stated, a, b, s) if (k.size, k.element, s.mode.accumulator) == (1, a.element, "") else None


def scaled(arithmetic: Arithmetic, result: Tensor, k: Dense, a: Dense, b: Dense, s: Spec) -> Array:
    factors = np.broadcast_to(k.array.reshape(()), result.shape), summing(arithmetic, result, (a, b), s)
    return arithmetic.map("multiply", result.element, [Dense(result, each) for each in factors])


def arrange_type(stated: Tensor | None, a: Tensor, s: Spec) -> Tensor | None:
    return typed(stated, s, a.element, a) if a.kind in ("float", *INTEGERS) or not s.summed else None


def take_type(stated: Tensor | None, x: Tensor, places: Tensor, s: Spec) -> Tensor | None:
    source, listed = s.ins
    taken = outside(source, s.out)
    is_valid = len(taken) == 1 and taken[0] not in listed and is_distinct(source) and places.kind in INTEGERS
    if not is_valid or s.out != replaced(source, taken[0], outside(listed, source)):
        return None
    return typed(stated, s, x.element, x, places)


def take(arithmetic: Arithmetic, result: Tensor, x: Dense, places: Dense, s: Spec) -> Array:
    """A place out of range is clamped."""
    size = s.volume(s.summed)
    listed = np.reshape([min(max(int(each), 0), size - 1) for each in np.ravel(arithmetic.indices(places))], -1)
    rows = spread(x.array, s.ins[0], s, s.summed + s.out).reshape(size, -1)
    return rows[spread(listed, s.ins[1], s, s.out).reshape(-1), np.arange(result.size)].reshape(result.shape)


def list_type(stated: Tensor | None, *_: object) -> Tensor | None:
    return stated if stated and stated.rank == 1 and stated.element == "i64" else None


def window_type(stated: Tensor | None, start: Tensor, last: int) -> Tensor | None:
    return list_type(stated) if not start.rank and start.kind in INTEGERS else None


def window(arithmetic: Arithmetic, result: Tensor, start: Dense, last: int) -> Array:
    return arithmetic.numbers("i64", min(max(int(arithmetic.indices(start)), 0), last) + np.arange(result.size))


def holds(type_: Tensor, count: int) -> bool:
    return type_.kind in INTEGERS and 1 < count <= 1 << element_of(type_.element).width - 1


def count_type(stated: Tensor | None, s: Spec) -> Tensor | None:
    if not stated or len(s.ins[0]) != 1 or s.summed or not holds(stated, size := s.volume(s.ins[0])):
        return None
    return typed(stated, s, stated.element, Tensor((size,), stated.element))


def count(arithmetic: Arithmetic, result: Tensor, s: Spec) -> Array:
    numbers = spread(np.arange(s.volume(s.ins[0])), s.ins[0], s, s.out)
    return arithmetic.numbers(result.element, numbers.reshape(result.shape))


def hot_type(stated: Tensor | None, places: Tensor) -> Tensor | None:
    has_rows = stated and places.size and not stated.size % places.size
    return stated if stated and has_rows and holds(places, stated.size // places.size) else None


def hot(arithmetic: Arithmetic, result: Tensor, places: Dense) -> Array:
    columns = range(result.size // places.type.size)
    ones = [int(place == column) for place in np.ravel(arithmetic.indices(places)) for column in columns]
    return arithmetic.numbers(result.element, np.reshape(ones, result.shape))


def view_type(stated: Tensor | None, x: Tensor) -> Tensor | None:
    result = stated or Tensor((x.size,), x.element)
    return result if x.size and (result.size, result.element) == (x.size, x.element) else None


OPERATIONS: dict[str, Operation] = {}
define = OPERATIONS.__setitem__
for name in ("Flat", "Shaped", "Built"):
    define(name, Operation(view_type, lambda _, t, x: x.array.reshape(t.shape), copies=1))
define("Einsum", Operation(einsum_type, lambda arithmetic, t, a, b, s: summing(arithmetic, t, (a, b), s)))
define("Scaled", Operation(scaled_type, scaled))
define("Arrange", Operation(arrange_type, lambda arithmetic, t, a, s: summing(arithmetic, t, (a,), s)))
define("Take", Operation(take_type, take, copies=1))
define(
    "Range",
    Operation(
        list_type,
        lambda arithmetic, t, start, stride: arithmetic.numbers("i64", start + stride * np.arange(t.size)),
        infers=False,
    ),
)
define("Window", Operation(window_type, window, infers=False))
define("Iota", Operation(count_type, count, infers=False))
define("OneHot", Operation(hot_type, hot, infers=False))
