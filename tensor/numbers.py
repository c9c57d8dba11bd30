"""Elements as NumPy's numbers. Where back ends may differ by a bit, there is no result, and so no fold."""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from eggfold.ir.exact_points import POINTS
from eggfold.tensor.dense import dtype_of
from eggfold.tensor.types import FLOAT_FORMATS, Array, Dense, NoMatch, dense, element_of

LARGEST = int(sys.float_info.max)
DIRECTIONS = {
    "EQ": operator.eq,
    "NE": operator.ne,
    "GE": operator.ge,
    "GT": operator.gt,
    "LE": operator.le,
    "LT": operator.lt,
}
RING: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negate": operator.neg,
    "abs": abs,
}
ON_INTEGERS: dict[str, Callable[..., Any]] = {
    **RING,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "maximum": max,
    "minimum": min,
    "sign": lambda x: (x > 0) - (x < 0),
    "convert": int,
}
ON_FLOATS: dict[str, Callable[..., Any]] = {
    **RING,
    "divide": operator.truediv,
    "remainder": np.fmod,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "ceil": np.ceil,
    "round_nearest_even": np.rint,
    "round_nearest_afz": lambda x: np.copysign(np.trunc(x) + np.sign(x) * (abs(x - np.trunc(x)) >= 0.5), x),
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "maximum": lambda x, y: np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y)),
    "minimum": lambda x, y: np.where(x == y, np.where(np.signbit(x), x, y), np.minimum(x, y)),
    "convert": operator.pos,
}
SHORT_NAMES = {
    "exponential": "exp",
    "exponential_minus_one": "expm1",
    "log_plus_one": "log1p",
    "cosine": "cos",
    "sine": "sin",
    "power": "powf",
}


def bounds(element: str) -> tuple[int, int]:
    kind, width = element_of(element)
    return (-1 << width - 1, (1 << width - 1) - 1) if kind == "signed" else (0, (1 << width) - 1)


def require(condition: Any) -> None:
    if not np.all(condition):
        raise NoMatch


def each(function: Callable[..., Any], *arrays: Array) -> Array:
    """On Python's integers, which do not overflow."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*(array.astype(object) for array in arrays)), object)


def is_normal(element: str, array: Array) -> Array:
    """Some back ends flush what is smaller to zero."""
    return (array == 0) | ~(abs(array.astype(float)) < 2.0 ** (2 - (1 << FLOAT_FORMATS[element][0] - 1)))


def on_integers(op: str, element: str, *values: int) -> int:
    (kind, width), (least, most), (x, y) = element_of(element), bounds(element), (values[0], values[-1])
    if op in ON_INTEGERS:
        return int(x or y if (op, kind) == ("add", "boolean") else ON_INTEGERS[op](*map(int, values)))
    bits = x % (1 << width)
    if op in ("divide", "remainder"):
        require(y != 0 and (x, y) != (least, -1))
        quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
        return quotient if op == "divide" else x - quotient * y
    if op in ("popcnt", "count_leading_zeros"):
        return bits.bit_count() if op == "popcnt" else width - bits.bit_length()
    require(y >= 0)
    if op == "power":
        return pow(x, y, most - least + 1)
    require(y < width)
    signed = bits - (bits >> width - 1 << width)
    return {"shift_left": bits << y, "shift_right_logical": bits >> y, "shift_right_arithmetic": signed >> y}[op]


def on_floats(op: str, *values: Array) -> Array:
    """A double has over twice the bits of a narrower float, so rounding its result again rounds correctly."""
    if op in ON_FLOATS:
        return ON_FLOATS[op](*values)
    require((name := SHORT_NAMES.get(op, op)) in POINTS)
    results = each(POINTS[name], *values)
    require(each(lambda result: result is not None, results))
    return results.astype(float)


class Numbers:
    def numbers(self, element: str, array: Array) -> Array:
        """Integers wrap, and floats round to the nearest."""
        array = np.asarray(array)
        if element not in FLOAT_FORMATS:
            least, most = bounds(element)
            return each(lambda x: (int(x) - least) % (most - least + 1) + least, array).astype(dtype_of(element))
        with np.errstate(all="ignore"):
            array = array.astype(float)
            if element == "bf16":
                step = np.ldexp(1.0, np.maximum(np.frexp(array)[1], -125) - FLOAT_FORMATS[element][1])
                array = np.rint(array / step) * step
            return np.asarray(array, dtype_of(element))

    def indices(self, x: Dense) -> Array:
        return x.array

    def map(self, op: str, element: str, operands: Sequence[Dense], *attributes: Any) -> Array:
        arrays, source = [x.array for x in operands], operands[-1].type
        if op == "select":
            return np.where(*arrays)
        if op == "clamp":
            raised = Dense(source, self.map("maximum", element, operands[:2]))
            return self.map("minimum", element, [raised, operands[2]])
        if source.kind == "float":
            require([is_normal(source.element, array) for array in arrays])
        if op == "compare":
            require(attributes[0] != "TOTALORDER")
            return np.asarray(DIRECTIONS[attributes[1]](*arrays))
        if op == "is_finite" or (op == "convert" and element == "i1"):
            return np.asarray(np.isfinite(*arrays) if op == "is_finite" else arrays[0] != 0)
        if element not in FLOAT_FORMATS:
            if op == "convert":
                least, most = bounds(element)
                require(each(lambda x: math.isfinite(x) and least <= int(x) <= most, *arrays))
            return self.numbers(element, each(lambda *values: on_integers(op, element, *values), *arrays))
        if source.kind != "float":  # beyond a double's integers, it would be rounded twice
            require(each(lambda x: float(x) == x, *arrays))
        with np.errstate(all="ignore"):
            exact = np.asarray(on_floats(op, *(array.astype(float) for array in arrays)))
        result = self.numbers(element, exact)
        require(~np.isnan(result) & is_normal(element, exact) & ((result == exact) | (op in ON_FLOATS)))
        return result


class Unrounded(Numbers):
    """Sums and products of finite floats as fractions, which are more precise than any order or accumulator."""

    def map(self, op: str, element: str, operands: Sequence[Dense], *attributes: Any) -> Array:
        if op == "convert":  # a back end may or may not round a product's operands to the type of its result
            require((converted := super().map(op, element, operands)) == operands[0].array)
            return converted
        for array in (x.array for x in operands if x.array.dtype != object):
            require(np.isfinite(array) & is_normal(element, array))
        exact = np.asarray(RING[op](*(each(Fraction, x.array) for x in operands)), object)
        require(abs(exact) <= LARGEST)
        if op == "multiply":  # nor need it round a product before it adds it, which shows if a double cannot hold it
            require(each(lambda x: float(x) == x, exact))
        return exact

    def rounded(self, element: str, array: Array) -> Array:
        return super().map("convert", element, [dense("f64", np.asarray(array).astype(float))])
