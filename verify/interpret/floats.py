"""Floating-point formats, and the meaning of each op on floats."""

import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import ml_dtypes
import numpy as np

from eggfold.verify.interpret.values import Unsupported

# In the order of MLIR's `roundingmode`. Each rounds to an integer.
ROUNDINGS: tuple[Callable[[Fraction], int], ...] = (
    round,
    math.floor,
    math.ceil,
    math.trunc,
    lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
)


@dataclass(frozen=True, slots=True)
class Format:
    width: int
    precision: int
    max_exponent: int
    code: str  # struct's, for this format or for one whose upper bits it is

    @property
    def largest(self) -> float:
        return math.ldexp(2 - 2.0 ** (1 - self.precision), self.max_exponent)

    @property
    def smallest_normal(self) -> float:
        return math.ldexp(1, 1 - self.max_exponent)

    @property
    def padding(self) -> int:
        return 8 * struct.calcsize(self.code) - self.width

    def round(self, value: float | Fraction, mode: int = 0) -> float:
        if isinstance(value, float):
            if not value or not math.isfinite(value):
                return value
            if not mode and not self.padding and abs(value) <= self.largest:
                return float(struct.unpack(self.code, struct.pack(self.code, value))[0])
        exact, sign = Fraction(value), -1.0 if value < 0 else 1.0
        exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
        exponent -= abs(exact) < Fraction(2) ** exponent
        unit = Fraction(2) ** (max(exponent, 1 - self.max_exponent) - self.precision + 1)
        rounded = abs(ROUNDINGS[mode](exact / unit) * unit)
        if rounded <= self.largest:
            return sign * float(rounded)
        rounds_outwards = ROUNDINGS[mode](Fraction(3 * int(sign), 4))
        return sign * (math.inf if rounds_outwards else self.largest)

    def to_bits(self, value: float) -> int:
        packed = struct.pack(self.code, math.nan if math.isnan(value) else value)
        return int.from_bytes(packed, "little") >> self.padding

    def from_bits(self, bits: int) -> float:
        packed = (bits << self.padding).to_bytes(struct.calcsize(self.code), "little")
        return float(struct.unpack(self.code, packed)[0])

    def fma(self, a: float, b: float, c: float) -> float:
        if not (math.isfinite(a) and math.isfinite(b)):
            return a * b + c
        if not math.isfinite(c):
            return c
        exact = Fraction(a) * Fraction(b) + Fraction(c)
        return self.round(exact) if exact else a * b + c


class ByteFormat(Format):
    """Of 8 bits. Some have no infinity, no sign or no zero. `code` is the name in `ml_dtypes`."""

    @property
    def largest(self) -> float:
        return float(ml_dtypes.finfo(self.code).max)

    def round(self, value: float | Fraction, mode: int = 0) -> float:
        if mode:
            raise Unsupported("a rounding mode on a float of 8 bits")
        return self.from_bits(self.to_bits(float(value)))

    def to_bits(self, value: float) -> int:
        with np.errstate(all="ignore"):
            return int(np.array(value).astype(self.code).view(np.uint8))

    def from_bits(self, bits: int) -> float:
        return float(np.array(bits, np.uint8).view(self.code))


FORMATS = {
    "f8E4M3FN": ByteFormat(8, 4, 7, "float8_e4m3fn"),
    "f8E5M2": ByteFormat(8, 3, 15, "float8_e5m2"),
    "f8E8M0FNU": ByteFormat(8, 1, 127, "float8_e8m0fnu"),
    "f16": Format(16, 11, 15, "<e"),
    "bf16": Format(16, 8, 127, "<f"),
    "f32": Format(32, 24, 127, "<f"),
    "f64": Format(64, 53, 1023, "<d"),
}


def quietly(function: Callable[..., float]) -> Callable[..., float]:
    """NumPy gives IEEE's infinities and NaNs where Python raises."""

    def apply(*operands: float) -> float:
        with np.errstate(all="ignore"):
            return float(function(*operands))

    return apply


def extreme(pick: Callable[..., float], *, skips_nan: bool) -> Callable[[float, float], float]:
    def apply(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return (b if math.isnan(a) else a) if skips_nan else math.nan
        return pick(a, b, key=lambda x: (x, math.copysign(1, x)))

    return apply


def round_half_away(x: float) -> float:
    return math.copysign(ROUNDINGS[4](Fraction(x)), x) if math.isfinite(x) else x


def compare(predicate: str, a: float, b: float) -> bool:
    if predicate in ("false", "true"):
        return predicate == "true"
    if math.isnan(a) or math.isnan(b):
        return predicate[0] == "u"
    return predicate == "ord" if predicate in ("ord", "uno") else bool(getattr(operator, predicate[1:])(a, b))


PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)

# A double is wide enough that rounding these twice equals rounding once.
EXACT: dict[str, Callable[..., float]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": quietly(np.divide),
    "remf": quietly(np.fmod),
    "negf": operator.neg,
    "absf": abs,
    "copysign": math.copysign,
    "minimumf": extreme(min, skips_nan=False),
    "maximumf": extreme(max, skips_nan=False),
    "minnumf": extreme(min, skips_nan=True),
    "maxnumf": extreme(max, skips_nan=True),
    "minimumnumf": extreme(min, skips_nan=True),
    "maximumnumf": extreme(max, skips_nan=True),
    "round": round_half_away,
    "roundeven": quietly(np.rint),
    **{name: quietly(getattr(np, name)) for name in ("sqrt", "floor", "ceil", "trunc")},
}

# Libraries differ in the last bits of these.
APPROXIMATE: dict[str, Callable[..., float]] = {
    "erf": math.erf,
    "erfc": math.erfc,
    "powf": quietly(np.power),
    "rsqrt": quietly(lambda x: 1 / np.sqrt(x)),
    **{name: quietly(getattr(np, name)) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt")},
    **{name: quietly(getattr(np, name)) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: quietly(getattr(np, name)) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh", "atan2")},
}
