"""What StableHLO's elementwise ops mean, as Z3 formulas.

An op whose row names an `arith` op takes that op's formula. This file has the others, and every op on real numbers.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import z3

from eggfold.rules.language.literals import float_bits, float_of
from eggfold.rules.model import MODELLED, NEAREST, apply, bit, constant, number_of, resize, to_integer
from eggfold.tensor.elementwise import scalar_op
from eggfold.tensor.numbers import DIRECTIONS
from eggfold.tensor.types import FLOAT_FORMATS, element_of

if TYPE_CHECKING:
    from eggfold.verify.prove.tensor.terms import Term

Number = int | float | Fraction
Formula = Any
Meanings = dict[str, Callable[..., Formula]]

ESTIMATES: Meanings = {  # Z3 has none of these, so it knows only that each is a function
    "exponential": np.exp,
    "exponential_minus_one": np.expm1,
    "log": np.log,
    "log_plus_one": np.log1p,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sqrt": np.sqrt,
    "cbrt": np.cbrt,
    "sine": np.sin,
    "cosine": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "atan2": np.arctan2,
    "power": np.power,
}
ORDERED: Meanings = {
    "maximum": lambda x, y: z3.If(x < y, y, x),
    "minimum": lambda x, y: z3.If(x < y, x, y),
    "abs": lambda x: z3.If(x < 0, -x, x),
    "sign": lambda x: z3.If(x < 0, x - x - 1, z3.If(x > 0, x - x + 1, x)),
}
BITS: Meanings = {
    "negate": operator.neg,
    "not": operator.invert,
    "popcnt": lambda x: sum(z3.LShR(x, place) & 1 for place in range(x.size())),
    "count_leading_zeros": lambda x: sum(z3.If(z3.LShR(x, k) == 0, x - x + 1, x - x) for k in range(x.size())),
}
ROUNDING = {"floor": z3.RTN(), "ceil": z3.RTP(), "round_nearest_even": NEAREST, "round_nearest_afz": z3.RNA()}
IEEE: Meanings = {
    "abs": z3.fpAbs,
    "sqrt": lambda x: z3.fpSqrt(NEAREST, x),
    "sign": lambda x: z3.If(x < 0, z3.FPVal(-1, x.sort()), z3.If(x > 0, z3.FPVal(1, x.sort()), x)),
    "is_finite": lambda x: bit(z3.Not(z3.Or(z3.fpIsInf(x), z3.fpIsNaN(x)))),
}


def floor(x: Formula) -> Formula:
    return z3.ToReal(z3.ToInt(x))


def truncated(x: Formula) -> Formula:
    return z3.If(x < 0, -floor(-x), floor(x))


REAL: Meanings = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negate": operator.neg,
    **ORDERED,
    "divide": operator.truediv,
    "remainder": lambda x, y: x - y * truncated(x / y),
    "floor": floor,
    "ceil": lambda x: -floor(-x),
    "round_nearest_afz": lambda x: truncated(z3.If(x < 0, x - 0.5, x + 0.5)),
    "round_nearest_even": lambda x: z3.If(x - floor(x) == 0.5, 2 * floor(x / 2 + 0.5), floor(x + 0.5)),
    "is_finite": lambda x: bit(True),
}


def sort_of(element: str, reals: bool) -> Formula:
    if element not in FLOAT_FORMATS:
        return z3.BitVecSort(element_of(element).width)
    return z3.RealSort() if reals else z3.FPSort(*FLOAT_FORMATS[element])


def unknown(name: str, sort: Formula, *operands: Formula) -> Formula:
    """An uninterpreted function of the operands. Equal names give the same function."""
    return z3.Function(name, *(each.sort() for each in operands), sort)(*operands)


def literal(element: str, number: Number, reals: bool) -> Formula:
    sort = sort_of(element, reals)
    if element not in FLOAT_FORMATS:
        return z3.BitVecVal(number, sort)
    if reals:
        return z3.RealVal(str(number)) if math.isfinite(number) else z3.Real(f"not finite: {number}")
    return z3.simplify(constant(float_bits(float(number)), sort))


def number_in(value: Formula, element: str) -> Number | None:
    if z3.is_bv_value(value):
        return int(value.as_signed_long() if element_of(element).kind == "signed" else value.as_long())
    if z3.is_algebraic_value(value) or z3.is_rational_value(value):
        return Fraction((value if z3.is_rational_value(value) else value.approx()).as_fraction())
    return float_of(number_of(value)) if z3.is_fp_value(value) else None


def fitted(element: str, number: Number, reals: bool) -> Number:
    """The number, wrapped or rounded to the element type."""
    if element not in FLOAT_FORMATS:
        kind, width = element_of(element)
        least = -1 << width - 1 if kind == "signed" else 0
        return (int(number) - least) % (1 << width) + least
    rounded = float_of(number_of(literal(element, number, reals=False)))
    return Fraction(rounded) if reals and math.isfinite(rounded) else rounded


@cache
def is_lossless(source: str, element: str) -> bool:
    """Whether each number of one type is one of the other. The extremes have the most digits and the widest range."""
    (kind, width), (exponent, precision) = element_of(source), FLOAT_FORMATS.get(source, (0, 0))
    if kind == "float":
        most = (1 << exponent - 1) - 1
        extremes = [math.ldexp(2 - 2.0 ** (1 - precision), most), math.ldexp(1, 2 - most - precision)]
    else:
        extremes = [-1 << width - 1, (1 << width - 1) - 1] if kind == "signed" else [(1 << width) - 1]
    return all(fitted(element, each, reals=False) == each for each in extremes)


def comparable(x: Formula, element: str, how: str) -> Formula:
    if how == "TOTALORDER" and z3.is_fp(x):
        bits = z3.fpToIEEEBV(x)
        return bits ^ z3.LShR(bits >> bits.size() - 1, 1)
    return z3.ZeroExt(1, x) if element_of(element).kind in ("unsigned", "boolean") else x


def compare(x: Formula, y: Formula, element: str, how: str, direction: str) -> Formula:
    x, y = comparable(x, element, how), comparable(y, element, how)
    if z3.is_fp(x) and direction in ("EQ", "NE"):  # `==` would tell the zeros apart
        return bit(z3.fpEQ(x, y) if direction == "EQ" else z3.fpNEQ(x, y))
    return bit(DIRECTIONS[direction](x, y))


def convert(x: Formula, source: str, element: str, reals: bool) -> Formula:
    sort, is_signed = sort_of(element, reals), element_of(source).kind == "signed"
    if element == "i1":
        return bit(z3.Not(z3.fpIsZero(x)) if z3.is_fp(x) else x != 0)
    if z3.is_bv(x) and z3.is_bv_sort(sort):
        return resize(x, sort, z3.SignExt if is_signed else z3.ZeroExt)
    if z3.is_bv(x):
        to_float = z3.fpSignedToFP if is_signed else z3.fpUnsignedToFP
        return z3.ToReal(z3.BV2Int(x, is_signed)) if reals else to_float(NEAREST, x, sort)
    if element in FLOAT_FORMATS:
        return x if reals else z3.fpFPToFP(NEAREST, x, sort)
    if reals:
        return z3.Int2BV(z3.ToInt(truncated(x)), sort.size())
    whole = to_integer(x, sort, element_of(element).kind == "signed")
    return z3.If(whole.poison, unknown(f"convert to {element}", sort, x), whole.value)


def on_integers(op: str, element: str, *operands: Formula) -> Formula:
    x, y, is_signed = operands[0], operands[-1], element_of(element).kind == "signed"
    if op in BITS:
        return BITS[op](*operands)
    if op in ORDERED:
        return resize(ORDERED[op](*(comparable(each, element, "") for each in operands)), x.sort(), z3.ZeroExt)
    assert op == "power"
    squares = [x]
    while len(squares) < x.size():
        squares.append(squares[-1] * squares[-1])
    factors = (z3.If(z3.Extract(k, k, y) == 1, square, x - x + 1) for k, square in enumerate(squares))
    chosen = unknown(f"power of {element}", x.sort(), *operands)
    return z3.If(z3.And(is_signed, y < 0), chosen, reduce(operator.mul, factors))


def like_arith(scalar: str, operands: Sequence[Formula]) -> Formula:
    """Where the `arith` op is undefined or gives poison, StableHLO's gives a number that the back end chooses."""
    sort = operands[0].sort()
    value, *doubts = apply(scalar, sort, *operands)
    if not (doubts := [each for each in doubts if each is not False]):
        return value
    return z3.If(z3.Or(doubts), unknown(scalar, sort, *operands), value)


def is_estimated(term: Term, reals: bool) -> bool:
    return term.is_float and term.op in ESTIMATES and (reals or term.op not in IEEE)


def formula(term: Term, operands: Sequence[Formula], reals: bool) -> Formula:
    """The formula of one op, from those of its operands."""
    op, source = term.op, term.operands[-1]
    if op == "select":
        return z3.If(operands[0] == 1, *operands[1:])
    if op == "compare":
        return compare(operands[0], operands[1], source.element, *term.data)
    if op == "convert":
        return convert(operands[0], source.element, term.element, reals)
    if (scalar := scalar_op(op, element_of(source.element).kind)) in MODELLED and not (reals and source.is_float):
        return like_arith(scalar, operands)
    if not source.is_float:
        return on_integers(op, term.element, *operands)
    if is_estimated(term, reals):
        return unknown(op, operands[0].sort(), *operands)
    if op in ROUNDING and not reals:
        return z3.fpRoundToIntegral(ROUNDING[op], operands[0])
    return (REAL if reals else IEEE)[op](*operands)


def compute(term: Term, numbers: Sequence[Number], reals: bool, *, estimates: bool = True) -> Number | None:
    """One op on numbers. None where the back end may choose, or where exact numbers have no result."""
    if not is_estimated(term, reals):
        operands = [literal(x.element, number, reals) for x, number in zip(term.operands, numbers, strict=True)]
        return number_in(z3.simplify(formula(term, operands, reals)), term.element)
    if not estimates:
        return None
    with np.errstate(all="ignore"):
        number = float(ESTIMATES[term.op](*map(np.float64, numbers)))
    if reals:
        return Fraction(number) if math.isfinite(number) else None
    return fitted(term.element, number, reals)
