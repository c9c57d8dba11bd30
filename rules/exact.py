"""Functions at the arguments where nothing is left to a library's rounding. Elsewhere each gives None."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

from eggfold.ir.exact_points import POINTS, Partial
from eggfold.ir.integers import signed
from eggfold.ir.model import Type
from eggfold.rules.language.literals import float_bits, float_of, is_ieee, rounded

MAX_EXPONENT = 1100  # past it, no power of a double but 0 and 1 is one


def whole(rounding: Callable[[float], int]) -> Partial:
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def power(x: float, y: float) -> float | None:
    if y == 0 or x == 1:
        return 1.0
    return math.pow(x, y) if abs(y) <= MAX_EXPONENT and y % 1 == 0 and Fraction(x) ** int(y) == x**y else None


def logarithm(base: int) -> Partial:
    return lambda x: exponent if Fraction(base) ** (exponent := round(math.log(x, base))) == x else None


def root(degree: int, guess: Callable[[float], float]) -> Partial:
    return lambda x: guess(x) if Fraction(guess(x)) ** degree == x else None


def fma(x: float, y: float, z: float) -> float | None:
    return x * y + z if Fraction(x) * Fraction(y) + Fraction(z) == x * y + z and (x * y or not (x and y)) else None


ON_FLOATS: dict[str, Partial] = POINTS | {
    "absf": abs,
    "copysign": math.copysign,
    "ceil": whole(math.ceil),
    "floor": whole(math.floor),
    "trunc": whole(math.trunc),
    "roundeven": whole(round),
    "round": whole(lambda x: math.floor(abs(Fraction(x)) + Fraction(1, 2))),
    "fma": fma,
    "sqrt": math.sqrt,
    "rsqrt": root(-2, lambda x: 1 / math.sqrt(x)),
    "cbrt": root(3, math.cbrt),
    "exp2": lambda x: power(2.0, x),
    "log2": logarithm(2),
    "log10": logarithm(10),
    "powf": power,
    "fpowi": lambda x, y: power(x, y) if y >= 0 else None,  # a negative one divides by a power that may overflow
}
TESTS = {"isfinite": math.isfinite, "isinf": math.isinf, "isnan": math.isnan}
ON_BITS: dict[str, Callable[..., int | None]] = {
    "absi": lambda width, x: abs(signed(x, width)),
    "ctpop": lambda width, x: x.bit_count(),
    "ctlz": lambda width, x: width - x.bit_length(),
    "cttz": lambda width, x: (x & -x or 1 << width).bit_length() - 1,
    "ipowi": lambda width, x, y: pow(x, y, 1 << width) if signed(y, width) >= 0 else None,
}


def evaluate(op: str, result: Type, operands: Sequence[tuple[Type, int]]) -> int | None:
    """A `math` op on constants, each as an integer or the bits of a double."""
    name, first = op.removeprefix("math."), operands[0][0]
    if name in ON_BITS:
        is_sized = first is result and not result.is_float and result.scalar.text != "index"
        found = ON_BITS[name](result.width, *(x % (1 << result.width) for _, x in operands)) if is_sized else None
        return None if found is None else signed(found, result.width)
    values = [float_of(x) if type_.is_float else x for type_, x in operands]
    if name in TESTS and result.width == 1:
        return -TESTS[name](*values)
    if name not in ON_FLOATS or not is_ieee(result) or any(value != value for value in values):
        return None
    try:
        number = ON_FLOATS[name](*values)
    except (ArithmeticError, ValueError):
        return None
    if number is None:
        return None
    # IEEE defines how a square root rounds, and a double's has enough bits to be rounded again.
    return float_bits(rounded(result, number)) if rounded(result, number) == number or name == "sqrt" else None
