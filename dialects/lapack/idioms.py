"""The small idioms of JAX's lowerings, read off a program's ops."""

import math

from eggfold.ir.integers import unsplat
from eggfold.ir.model import Op, Value
from eggfold.ir.schema import Constant
from eggfold.ir.tables import Effect
from eggfold.rules.language.attributes import field_of
from eggfold.tensor.types import GatherAxes


def source(value: Value | None, name: str) -> Op | None:
    """The op that gives the value, if it has this name and nothing has made it opaque."""
    op = value.op if value else None
    return op if op and op.name == f"stablehlo.{name}" and op.effect is Effect.PURE else None


def number(value: Value) -> float | None:
    """The number that a constant, or a broadcast of one, has everywhere."""
    if op := source(value, "broadcast_in_dim"):
        return number(op.operands[0])
    is_constant = value.op and isinstance(value.op.traits.role, Constant)
    return getattr(unsplat(value.op.attributes.get("value")), "value", None) if value.op and is_constant else None


def compared(value: Value, direction: str) -> list[Value] | None:
    op = source(value, "compare")
    return op.operands if op and field_of(op, "comparison_direction") == direction else None


def counts_along(value: Value, axis: int) -> bool:
    """Whether it is an iota of at least 32 bits along this axis, which is counted from the end."""
    if (op := source(value, "add")) and number(op.operands[1]) == 0:
        value = op.operands[0]
    op = source(value, "iota")
    is_wide = value.type.scalar.text in ("i32", "i64")
    return bool(op and is_wide and field_of(op, "iota_dimension") == len(value.type.shape) + axis)


def masked_below(value: Value) -> Value | None:
    """The `x` of `tril(x)`."""
    if not (op := source(value, "select")) or str(number(op.operands[2])) != "0.0":
        return None
    mask, last_two = op.operands[0], tuple(range(len(value.type.shape)))[-2:]
    if (spread := source(mask, "broadcast_in_dim")) and field_of(spread, "broadcast_dimensions") == last_two:
        mask = spread.operands[0]
    sides = compared(mask, "GE") if mask.type.shape[-2:] == value.type.shape[-2:] else None
    return op.operands[1] if sides and counts_along(sides[0], -2) and counts_along(sides[1], -1) else None


def unless_failed(value: Value | None, direction: str) -> Op | None:
    """The call that gives `factor` and `info` in `where(info == 0, factor, nan)`, with `direction` in place of `==`."""
    if not (op := source(value, "select")) or not math.isnan(number(op.operands[2]) or 0):
        return None
    works, call = op.operands[0], source(op.operands[1], "custom_call")
    while spread := source(works, "broadcast_in_dim"):
        works = spread.operands[0]
        if field_of(spread, "broadcast_dimensions") != tuple(range(len(works.type.shape))):
            return None
    sides = compared(works, direction)
    is_own = call and sides and op.operands[1] is call.results[0] and sides[0] is call.results[-1]
    return call if is_own and sides and number(sides[1]) == 0 else None


def wrapped(value: Value, size: int) -> Value | None:
    """The `i` of `where(i < 0, i + size, i)`."""
    if not (op := source(value, "select")):
        return None
    sides, shifted, index = compared(op.operands[0], "LT"), source(op.operands[1], "add"), op.operands[2]
    if not (sides and shifted and number(sides[1]) == 0 and number(shifted.operands[1]) == size):
        return None
    return index if sides[0] is index is unchanged(shifted.operands[0], index) else None


def is_view(op: Op | None) -> bool:
    """Whether its result has its operand's elements, in the same order."""
    if not op or op.effect is not Effect.PURE or len(op.operands) != 1 or len(op.results) != 1:
        return False
    before, after = op.operands[0].type, op.results[0].type
    if op.name == "stablehlo.broadcast_in_dim":
        axes = field_of(op, "broadcast_dimensions")
        return math.prod(before.shape) == math.prod(after.shape) and list(axes) == sorted(axes)
    return op.name == "stablehlo.reshape" or (op.name == "stablehlo.convert" and before is after)


def unchanged(value: Value, until: Value | None = None) -> Value:
    """The value behind any views of it, going no further back than `until`."""
    while value is not until and value.op and is_view(value.op):
        value = value.op.operands[0]
    return value


def dimension_numbers(op: Op) -> GatherAxes:
    """The axes of a gather or a scatter, whose attributes have the same parts in the same order."""
    return field_of(op, "dimension_numbers") or field_of(op, "scatter_dimension_numbers")  # type: ignore[no-any-return]


def returned(op: Op) -> Value | None:
    """What the op's one region gives, if that is one value."""
    end = op.regions[0][0].ops[-1]
    return end.operands[0] if len(end.operands) == 1 else None


def argsorted(value: Value) -> Value | None:
    """The `p` of `argsort(p)`."""
    op = source(value, "sort")
    if not op or len(op.operands) != 2 or value is not op.results[1] or not counts_along(op.operands[1], -1):
        return None
    is_last = getattr(op.attributes.get("dimension"), "value", -1) in (-1, len(value.type.shape) - 1)
    order = returned(op)
    return op.operands[0] if is_last and order and compared(order, "LT") == op.regions[0][0].args[:2] else None


def adds(scatter: Op) -> bool:
    total = source(returned(scatter), "add")
    return bool(total and set(total.operands) == set(scatter.regions[0][0].args))


def is_diagonal_indices(value: Value) -> bool:
    """Whether it is `stack([arange(n), arange(n)], 1)`."""

    def counts(column: Value) -> bool:
        index = unchanged(column)
        index = op.operands[0] if (op := source(index, "convert")) and index.type.width >= 32 else index
        index = wrapped(index, value.type.shape[0]) or index
        return column.type.shape[1:] == (1,) and len(index.type.shape) == 1 and counts_along(index, -1)

    pair = source(value, "concatenate")
    return bool(pair and value.type.shape[1:] == (2,) and all(map(counts, pair.operands)))
