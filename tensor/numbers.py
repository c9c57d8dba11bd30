"""The kinds of `Arithmetic` that constant folding uses, whose elements are numbers in NumPy arrays.

Each raises `NoMatch` where back ends could give different results, and the op is then not folded.
"""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from eggfold.ir.exact_points import POINTS
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.dense import dtype_of
from eggfold.tensor.elementwise import scalar_op
from eggfold.tensor.types import FLOAT_FORMATS, Array, Dense, Ints, NoMatch, dense, element_of

LARGEST = int(sys.float_info.max)
DIRECTIONS = {
    "EQ": operator.eq,
    "NE": operator.ne,
    "GE": operator.ge,
    "GT": operator.gt,
    "LE": operator.le,
    "LT": operator.lt,
}
MAX_MULTIPLIES = 1 << 16  # in one product that a rule folds
# These are keyed by the scalar op that a row of elementwise.py names, or by the row's own name if it names none.
ON_INTEGERS: dict[str, Callable[..., Any]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    **dict.fromkeys(("arith.maxsi", "arith.maxui"), max),
    **dict.fromkeys(("arith.minsi", "arith.minui"), min),
    "math.absi": abs,
    "negate": operator.neg,
    "not": operator.invert,
    "sign": lambda x: (x > 0) - (x < 0),
    "convert": int,
}
ON_FLOATS: dict[str, Callable[..., Any]] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
    "arith.remf": np.fmod,
    "arith.negf": operator.neg,
    "arith.maximumf": lambda x, y: np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y)),
    "arith.minimumf": lambda x, y: np.where(x == y, np.where(np.signbit(x), x, y), np.minimum(x, y)),
    "math.absf": abs,
    "math.sqrt": np.sqrt,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.roundeven": np.rint,
    "math.round": lambda x: np.copysign(np.trunc(x) + np.sign(x) * (abs(x - np.trunc(x)) >= 0.5), x),
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "convert": operator.pos,
}


def bounds(element: str) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    kind, width = element_of(element)
    return (-1 << width - 1, (1 << width - 1) - 1) if kind == "signed" else (0, (1 << width) - 1)


def require(condition: Any) -> None:
    if not np.all(condition):
        raise NoMatch


def each(function: Callable[..., Any], *arrays: Array) -> Array:
    """Applies a function to each element as a Python number, so that integers do not overflow."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*(array.astype(object) for array in arrays)), object)


def is_normal(element: str, array: Array) -> Array:
    """Which elements are not subnormal. Some back ends flush subnormal numbers to zero."""
    return (array == 0) | ~(abs(array.astype(float)) < 2.0 ** (2 - (1 << FLOAT_FORMATS[element][0] - 1)))


def on_integers(op: str, element: str, *values: int) -> int:
    """The result of a scalar op before it wraps. Raises `NoMatch` where StableHLO leaves it to the back end."""
    (_, width), (least, most), (x, y) = element_of(element), bounds(element), (values[0], values[-1])
    if op in ON_INTEGERS:
        return int(ON_INTEGERS[op](*map(int, values)))
    bits = x % (1 << width)
    if op.startswith(("arith.div", "arith.rem")):
        require(y != 0 and (x, y) != (least, -1))
        quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
        return quotient if op.startswith("arith.div") else x - quotient * y
    if op in ("math.ctpop", "math.ctlz"):
        return bits.bit_count() if op == "math.ctpop" else width - bits.bit_length()
    require(y >= 0)
    if op == "power":
        return pow(x, y, most - least + 1)
    require(y < width)
    signed = bits - (bits >> width - 1 << width)
    return {"arith.shli": bits << y, "arith.shrui": bits >> y, "arith.shrsi": signed >> y}[op]


def on_floats(op: str, *values: Array) -> Array:
    """The result of a scalar op in doubles. An op that libraries only approximate has one only at its exact points.

    A double has over twice the precision of any narrower float, so rounding the result again rounds it correctly.
    """
    if op in ON_FLOATS:
        return ON_FLOATS[op](*values)
    require((name := op.removeprefix("math.")) in POINTS)
    results = each(POINTS[name], *values)
    require(each(lambda result: result is not None, results))
    return results.astype(float)


class Numbers(Arithmetic):
    """Computes as the element type does, rounding or wrapping after each op."""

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
        op = scalar_op(op, element_of(element).kind)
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
    """Adds and multiplies finite floats as exact fractions, so that the order of a sum does not matter."""

    def map(self, op: str, element: str, operands: Sequence[Dense], *attributes: Any) -> Array:
        if op == "convert":  # a back end may or may not round a product's operands to the type of its result
            require((converted := super().map(op, element, operands)) == operands[0].array)
            return converted
        for array in (x.array for x in operands if x.array.dtype != object):
            require(np.isfinite(array) & is_normal(element, array))
        exact = np.asarray(ON_FLOATS[scalar_op(op, "float")](*(each(Fraction, x.array) for x in operands)), object)
        require(abs(exact) <= LARGEST)
        if op == "multiply":  # a back end may fuse this with an add, so fold only products that a double holds exactly
            require(each(lambda x: float(x) == x, exact))
        return exact

    def rounded(self, element: str, array: Array) -> Array:
        return super().map("convert", element, [dense("f64", np.asarray(array).astype(float))])


class Precise(Numbers):
    """Rounds a sum or a product of many floats once, at the end, so it is at least as accurate as any back end."""

    def reduce(self, combiner: str, x: Dense, initial: Dense, axes: Ints) -> Array:
        if x.type.kind != "float" or combiner not in ("add", "multiply"):
            return super().reduce(combiner, x, initial, axes)
        precise = Unrounded().rounded(x.type.element, Unrounded().reduce(combiner, x, initial, axes))
        if combiner == "add" and not np.signbit(initial.array):
            return precise
        plain = super().reduce(combiner, x, initial, axes)  # the result may be -0.0, which no fraction is
        require(plain == precise)
        return plain

    def matmul(self, element: str, x: Dense, y: Dense) -> Array:
        require(x.type.size * y.type.shape[1] <= MAX_MULTIPLIES)
        if element not in FLOAT_FORMATS:
            return super().matmul(element, x, y)
        return Unrounded().rounded(element, Unrounded().matmul(element, x, y))


class Doubles(Numbers):
    """Leaves sums and matrix products to NumPy, in doubles or in 64-bit integers, which is fast at any size."""

    def reduce(self, combiner: str, x: Dense, initial: Dense, axes: Ints) -> Array:
        if combiner != "add":
            return super().reduce(combiner, x, initial, axes)
        element = x.type.element
        return self.numbers(element, widened(x, element).sum(axes) + widened(initial, element))

    def matmul(self, element: str, x: Dense, y: Dense) -> Array:
        return self.numbers(element, widened(x, element) @ widened(y, element).mT)


def widened(x: Dense, element: str) -> Array:
    """The elements of `x` in the widest NumPy type of their kind, to be summed into a result of type `element`."""
    require(x.type.kind == element_of(element).kind != "boolean")
    wide = x.array.astype(float if x.type.kind == "float" else np.uint64)
    require(np.isfinite(wide))
    return wide
