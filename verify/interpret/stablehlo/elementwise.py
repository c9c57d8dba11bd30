"""Ops on each element by itself."""

import operator
from collections.abc import Callable

import numpy as np

from eggfold.verify.interpret.stablehlo.operation import Kernel, Operation
from eggfold.verify.interpret.tensors import Array, Element, Tensor
from eggfold.verify.interpret.values import Undefined, Unsupported

Function = Callable[..., Array]
DIRECTIONS = {name: getattr(operator, name.lower()) for name in ("EQ", "NE", "GE", "GT", "LE", "LT")}


def extreme(x: Array, y: Array, *, greatest: bool) -> Array:
    """A NaN wins, and -0.0 is less than 0.0."""
    chosen = (np.maximum if greatest else np.minimum)(x, y)
    if x.dtype.kind == y.dtype.kind == "f":
        return np.where(x == y, np.where(np.signbit(x) == greatest, y, x), chosen)
    return chosen


def quotient(element: Element, x: Array, y: Array) -> Array:
    """Towards zero. All bits are set if `y` is 0."""
    divisor = np.where(y == 0, 1, y).astype(y.dtype)
    return np.where(y == 0, ~np.zeros_like(x), (x - np.fmod(x, divisor)) // divisor)


def bits_of(element: Element, x: Array) -> Array:
    return x.astype(np.uint64) & np.uint64((1 << element.width) - 1)


def shift(element: Element, x: Array, y: Array, *, left: bool) -> Array:
    """NumPy too gives 0 for a shift by 64 or more."""
    return (np.left_shift if left else np.right_shift)(bits_of(element, x), bits_of(element, y))


def shift_signed(element: Element, x: Array, y: Array) -> Array:
    spare = 64 - element.width
    return x.astype(np.int64) << spare >> spare >> np.minimum(bits_of(element, y), 63).astype(np.int64)


def integer_power(element: Element, x: Array, y: Array) -> Array:
    power = np.power(x.astype(np.uint64), y.astype(np.uint64)).astype(x.dtype)
    return np.where((y < 0) & (abs(x) != 1), 0, power)


def leading_zeros(element: Element, x: Array) -> Array:
    return sum((bits_of(element, x) >> np.uint64(by) == 0).astype(int) for by in range(element.width))


ON_INTEGERS: dict[str, Function] = {
    "divide": quotient,
    "remainder": lambda element, x, y: x - quotient(element, x, y) * y,
    "power": integer_power,
    "shift_left": lambda element, x, y: shift(element, x, y, left=True),
    "shift_right_logical": lambda element, x, y: shift(element, x, y, left=False),
    "shift_right_arithmetic": shift_signed,
    "popcnt": lambda element, x: np.bitwise_count(bits_of(element, x)),
    "count_leading_zeros": leading_zeros,
}
# On booleans, NumPy's sum is `or` and its product is `and`, as here.
ROUNDING: dict[str, Function] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "square": lambda x: x * x,
}
EXACT: dict[str, Function] = {
    "negate": operator.neg,
    "abs": abs,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "maximum": lambda x, y: extreme(x, y, greatest=True),
    "minimum": lambda x, y: extreme(x, y, greatest=False),
    "clamp": lambda low, x, high: extreme(np.asarray(extreme(x, low, greatest=True)), high, greatest=False),
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "select": np.where,
    "real": np.real,
    "imag": np.imag,
    "complex": lambda x, y: np.stack(np.broadcast_arrays(x, y), -1).view(complex)[..., 0],
}
# These are exact too, but NumPy has them for doubles only.
ON_DOUBLES: dict[str, Function] = {
    "remainder": np.fmod,
    "floor": np.floor,
    "ceil": np.ceil,
    "round_nearest_even": np.rint,
    "round_nearest_afz": lambda x: np.copysign(np.floor(abs(x)) + (abs(x) % 1 >= 0.5), x),
    "is_finite": np.isfinite,
}
APPROXIMATE: dict[str, Function] = {
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "cbrt": np.cbrt,
    "power": np.power,
    "exponential": np.exp,
    "exponential_minus_one": np.expm1,
    "log": np.log,
    "log_plus_one": np.log1p,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "sine": np.sin,
    "cosine": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "atan2": np.arctan2,
}


def same_shapes(*operands: Tensor) -> None:
    """Dynamic sizes must agree. A scalar stands for any shape, as it does in the region of a reduction."""
    if len({each.shape for each in operands} - {()}) > 1:
        raise Undefined("operands of different shapes")


def mapped(op: Operation, *operands: Tensor) -> Array:
    same_shapes(*operands)
    name, arrays = op.name, [each.array for each in operands]
    if name in ON_INTEGERS and not op.element.is_inexact:
        result = ON_INTEGERS[name](op.element, *arrays)
    elif name in EXACT:
        result = EXACT[name](*arrays)
    elif name in ON_DOUBLES:
        result = op.arithmetic.approximate(ON_DOUBLES[name], *arrays)
    elif name in ROUNDING:
        result = ROUNDING[name](*map(op.arithmetic.read, operands))
    else:
        result = op.arithmetic.approximate(APPROXIMATE[name], *map(op.arithmetic.read, operands))
    return op.computed(result, operands)


def in_total_order(x: Tensor) -> Array:
    bits = np.array(x.array, np.float64).view(np.int64)
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)


def compare(op: Operation, x: Tensor, y: Tensor) -> Array:
    same_shapes(x, y)
    is_total = op.attributes["compare_type"] == ["TOTALORDER"] and x.element.kind == "f"
    operands = map(in_total_order, (x, y)) if is_total else (x.array, y.array)
    return DIRECTIONS[op.attributes["comparison_direction"][0]](*operands)


def saturated(array: Array, element: Element) -> Array:
    (least, most), whole = element.bounds, np.trunc(np.asarray(array, float))
    inside = element.wide(np.where((whole > least) & (whole < most), whole, 0))
    return np.where(whole <= least, element.wide(least), np.where(whole >= most, element.wide(most), inside))


def converted(op: Operation, x: Tensor) -> Array:
    array = op.arithmetic.read(x) if op.element.is_inexact else x.array
    array = array.real if x.element.kind == "c" and op.element.kind != "c" else array
    if op.element.kind == "b":
        return array != 0
    if x.element.is_inexact and not op.element.is_inexact:
        return saturated(array, op.element)
    return op.computed(array, [x])


def bitcast(op: Operation, x: Tensor) -> Array:
    if x.element.width % 8 or op.element.width % 8:
        raise Unsupported("the bits of an element that is narrower than a byte")
    cells = x.array.astype(x.element.stored).reshape(-1).view(op.element.stored)
    shape = x.shape if x.element.width == op.element.width else op.shape
    return op.element.fit(cells).reshape(shape)


KERNELS: dict[str, Kernel] = {
    **dict.fromkeys([*ON_INTEGERS, *ROUNDING, *EXACT, *ON_DOUBLES, *APPROXIMATE], mapped),
    "compare": compare,
    "convert": converted,
    "bitcast_convert": bitcast,
}
