"""Sizes of shaped types, and affine maps. Each function gives None where it has no answer."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from iree.compiler import ir

from eggfold.ir.integers import fits_i64
from eggfold.rules.language.attributes import read_spelt
from eggfold.rules.language.registry import function
from eggfold.tensor.types import Ints, Tensor

SHAPED = re.compile(r"(tensor|memref|vector)<((?:(?:\d+|\?|\[\d+\])x)*|\*x)([^*].*)", re.DOTALL)
MAX_TRACED = 256  # positions; each that is read may add a term for each insert of a chain
MAX_MAP_OPERANDS = 6  # each subset of the constant ones gives a term
AFFINE: dict[type, Callable[[int, int], int | None]] = {
    ir.AffineAddExpr: operator.add,
    ir.AffineMulExpr: operator.mul,
    ir.AffineModExpr: lambda a, b: a % b if b > 0 else None,
    ir.AffineFloorDivExpr: lambda a, b: a // b if b > 0 else None,
    ir.AffineCeilDivExpr: lambda a, b: -(-a // b) if b > 0 else None,
}


class Shaped(NamedTuple):
    sizes: Ints | None  # None if it has no rank
    rest: tuple[str, str]  # its kind; and its element, with any layout or encoding


def shaped(type_: Tensor | str) -> Shaped | None:
    if not (found := SHAPED.fullmatch(str(type_))):
        return None
    listed = tuple(int(size) if size.isdigit() else -1 for size in found[2].split("x")[:-1])
    return Shaped(None if found[2] == "*x" else listed, (found[1], found[3]))


@function
def sizes(type_: Tensor | str) -> Ints | None:
    """The shape of a ranked tensor or memref, or of a vector. A dynamic or scalable size is -1."""
    return parts.sizes if (parts := shaped(type_)) else None


@function
def compatible(one: Tensor | str, other: Tensor | str) -> bool:
    """Whether the types differ only in sizes that one of them leaves open, and at least one has a rank."""
    a, b = shaped(one), shaped(other)
    if not (a and b) or a.rest != b.rest or a.sizes is b.sizes is None:
        return False
    if a.sizes is None or b.sizes is None:
        return True
    return len(a.sizes) == len(b.sizes) and all(m == n or -1 in (m, n) for m, n in zip(a.sizes, b.sizes, strict=True))


@function
def generalizes(wide: Tensor | str, narrow: Tensor | str) -> bool:
    """Whether a cast from `narrow` to `wide` only forgets sizes, and so cannot fail."""
    a, b = sizes(wide), sizes(narrow)
    return compatible(wide, narrow) and b is not None and all(m in (-1, n) for m, n in zip(a or (), b, strict=False))


@function
def dynamic_position(type_: Tensor | str, index: int) -> int | None:
    """How many dynamic sizes come before this one."""
    listed = sizes(type_) or ()
    return listed[:index].count(-1) if 0 <= index < len(listed) and listed[index] == -1 else None


@function
def flat_index(type_: Tensor | str, indices: Ints) -> int | None:
    """The position of an element in row-major order."""
    listed = sizes(type_)
    if listed is None or len(listed) != len(indices) or not all(map(operator.contains, map(range, listed), indices)):
        return None
    return sum(index * math.prod(listed[place + 1 :]) for place, index in enumerate(indices))


@function
def disjoint(one: Ints, other: Ints) -> bool:
    """Whether neither of two positions in an aggregate lies within the other."""
    return min(one + other, default=0) >= 0 and any(map(operator.ne, one, other))


@function
def within(inner: Ints, outer: Ints) -> Ints | None:
    """A position, as seen from a part of the aggregate that holds it."""
    is_inside = len(inner) > len(outer) and inner[: len(outer)] == outer and min(inner) >= 0
    return inner[len(outer) :] if is_inside else None


@function
def worth_tracing(position: Ints) -> bool:
    return math.prod(index + 1 for index in position) <= MAX_TRACED


def map_of(text: str) -> Any:
    return attribute.value if isinstance(attribute := read_spelt(text), ir.AffineMapAttr) else None


def operand_of(expr: Any, dimensions: int) -> int | None:
    if isinstance(expr, ir.AffineDimExpr | ir.AffineSymbolExpr):
        return int(expr.position) + dimensions * isinstance(expr, ir.AffineSymbolExpr)
    return None


def value_of(expr: Any, dimensions: int, operands: Ints) -> int | None:
    if (position := operand_of(expr, dimensions)) is not None:
        return operands[position]
    if isinstance(expr, ir.AffineConstantExpr):
        return int(expr.value)
    a, b = (value_of(each, dimensions, operands) for each in (expr.lhs, expr.rhs))
    value = None if a is None or b is None else AFFINE[type(expr)](a, b)
    return value if value is not None and fits_i64(value) else None


@function
def affine_results(text: str, operands: Ints) -> tuple[int | None, ...] | None:
    """The results of an affine map on constants. None on overflow, or if a divisor is not positive."""
    if (map_ := map_of(text)) is None or map_.n_inputs != len(operands):
        return None
    results = tuple(value_of(each, map_.n_dims, operands) for each in map_.results)
    return None if None in results else results


@function
def affine_operand(text: str) -> int | None:
    """The position of the operand that each result of the map is."""
    map_ = map_of(text)
    positions = set() if map_ is None else {operand_of(each, map_.n_dims) for each in map_.results}
    return positions.pop() if len(positions) == 1 else None


@function
def affine_with(text: str, position: int, number: int) -> str | None:
    """The map without this operand, and with a small number in its place."""
    if (map_ := map_of(text)) is None or not position < map_.n_inputs <= MAX_MAP_OPERANDS or abs(number) >> 31:
        return None
    names = [f"d{k}" for k in range(map_.n_dims)], [f"s{k}" for k in range(map_.n_symbols)]
    gone, results = [*names[0], *names[1]][position], text.partition("->")[2]
    if number <= 0 and re.search(r"(mod|div) [(s]", results):  # it may be a divisor
        return None
    dimensions, symbols = (", ".join(name for name in each if name != gone) for each in names)
    results = re.sub(rf"\b{gone}\b", f"({number})", results)
    return None if (made := read_spelt(f"affine_map<({dimensions})[{symbols}] ->{results}")) is None else str(made)
