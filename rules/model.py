"""What `arith` means, in Z3's terms. It folds constants for `(evaluate)`, and `check-rules` proves rules against it."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import z3

from eggfold.ir.integers import signed
from eggfold.ir.model import Type
from eggfold.rules.language.literals import float_bits
from eggfold.tensor.types import FLOAT_FORMATS

Term = Any  # Z3 has no type annotations
NEAREST = z3.RNE()


class Outcome(NamedTuple):
    """Every op has some value even where it is poison or undefined, so that no two rules can disagree there."""

    value: Term
    poison: Term = False
    undefined: Term = False
    unspecified: Term = False  # targets may differ, so it is not folded


def sort_of(type_: Type) -> Term | None:
    scalar = type_.scalar
    if scalar.text in FLOAT_FORMATS:
        return z3.FPSort(*FLOAT_FORMATS[scalar.text])
    return z3.BitVecSort(scalar.width) if scalar.width and not scalar.is_float else None


def bit(condition: Term) -> Term:
    return z3.If(condition, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))


def resize(x: Term, sort: Term, extend: Callable[[int, Term], Term]) -> Term:
    return extend(sort.size() - x.size(), x) if sort.size() > x.size() else z3.Extract(sort.size() - 1, 0, x)


def rounded_quotient(x: Term, y: Term, up: bool) -> Term:
    """`x / y`, signed and rounded up or down. Z3's own division truncates."""
    inexact, negative = z3.SRem(x, y) != 0, z3.Xor(x < 0, y < 0)
    return z3.If(z3.And(inexact, negative != up), x / y + (1 if up else -1), x / y)


def extreme(x: Term, y: Term, largest: bool, ignores_nan: bool) -> Outcome:
    below = z3.Or(z3.fpLT(x, y), z3.And(z3.fpIsNegative(x), z3.fpIsPositive(y)))
    ordered = z3.If(below, y, x) if largest else z3.If(below, x, y)
    if not ignores_nan:
        return Outcome(z3.If(z3.fpIsNaN(x), x, z3.If(z3.fpIsNaN(y), y, ordered)))
    zeros = z3.And(z3.fpIsZero(x), z3.fpIsZero(y), x != y)
    return Outcome(z3.If(z3.fpIsNaN(x), y, z3.If(z3.fpIsNaN(y), x, ordered)), unspecified=zeros)


def truncated_remainder(x: Term, y: Term) -> Term:
    """C's fmod. IEEE's remainder rounds the quotient to nearest instead."""
    nearest = z3.fpRem(z3.fpAbs(x), z3.fpAbs(y))
    magnitude = z3.If(z3.fpLT(nearest, z3.FPVal(0, x.sort())), z3.fpAdd(NEAREST, nearest, z3.fpAbs(y)), nearest)
    return z3.If(z3.fpIsNegative(x), z3.fpNeg(magnitude), magnitude)


def to_integer(x: Term, sort: Term, is_signed: bool) -> Outcome:
    wide = z3.FPSort(15, 113)
    whole = z3.fpRoundToIntegral(z3.RTZ(), z3.fpFPToFP(NEAREST, x, wide))
    bound = z3.FPVal(str(1 << sort.size() - is_signed), wide)
    fits = z3.And(z3.fpGEQ(whole, z3.fpNeg(bound) if is_signed else z3.FPVal(0, wide)), z3.fpLT(whole, bound))
    return Outcome((z3.fpToSBV if is_signed else z3.fpToUBV)(z3.RTZ(), x, sort), z3.Not(fits))


def bitcast(x: Term, sort: Term) -> Outcome:
    if x.sort() == sort:
        return Outcome(x)
    bits = z3.fpToIEEEBV(x) if z3.is_fp(x) else x
    value = bits if z3.is_bv_sort(sort) else z3.fpBVToFP(bits, sort)
    return Outcome(value, unspecified=z3.Or([z3.fpIsNaN(each) for each in (x, value) if z3.is_fp(each)]))


def compare_floats(x: Term, y: Term, predicate: int) -> Term:
    unordered = z3.Or(z3.fpIsNaN(x), z3.fpIsNaN(y))
    ordered = [z3.fpEQ(x, y), z3.fpGT(x, y), z3.fpGEQ(x, y), z3.fpLT(x, y), z3.fpLEQ(x, y)]
    ordered.append(z3.Or(z3.fpLT(x, y), z3.fpGT(x, y)))
    cases = [False, *ordered, z3.Not(unordered), *(z3.Or(unordered, each) for each in ordered), unordered, True]
    return bit(cases[predicate])


INTEGER_PREDICATES = (
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
    *(z3.ULT, z3.ULE, z3.UGT, z3.UGE),
)
WRAPPING: dict[str, Callable[..., Term]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
}
TOTAL: dict[str, Callable[..., Term]] = {
    **WRAPPING,
    "minsi": lambda x, y: z3.If(x < y, x, y),
    "maxsi": lambda x, y: z3.If(x < y, y, x),
    "minui": lambda x, y: z3.If(z3.ULT(x, y), x, y),
    "maxui": lambda x, y: z3.If(z3.ULT(x, y), y, x),
    "select": lambda c, x, y: z3.If(c == 1, x, y),
    "cmpi": lambda x, y, predicate: bit(INTEGER_PREDICATES[predicate](x, y)),
    "cmpf": compare_floats,
    "addf": lambda x, y: z3.fpAdd(NEAREST, x, y),
    "subf": lambda x, y: z3.fpSub(NEAREST, x, y),
    "mulf": lambda x, y: z3.fpMul(NEAREST, x, y),
    "divf": lambda x, y: z3.fpDiv(NEAREST, x, y),
    "remf": truncated_remainder,
    "negf": z3.fpNeg,
}
SHIFTS = {"shli": operator.lshift, "shrsi": operator.rshift, "shrui": z3.LShR}
DIVISIONS: dict[str, Callable[..., Term]] = {
    "divsi": operator.truediv,
    "divui": z3.UDiv,
    "remsi": z3.SRem,
    "remui": z3.URem,
    "ceildivsi": lambda x, y: rounded_quotient(x, y, up=True),
    "floordivsi": lambda x, y: rounded_quotient(x, y, up=False),
    "ceildivui": lambda x, y: z3.If(z3.URem(x, y) == 0, z3.UDiv(x, y), z3.UDiv(x, y) + 1),
}
EXTREMES = {"minimumf": (False, False), "maximumf": (True, False), "minnumf": (False, True), "maxnumf": (True, True)}
CASTS: dict[str, Callable[[Term, Term], Outcome]] = {
    **dict.fromkeys(("extsi", "trunci", "index_cast"), lambda x, sort: Outcome(resize(x, sort, z3.SignExt))),
    **dict.fromkeys(("extui", "index_castui"), lambda x, sort: Outcome(resize(x, sort, z3.ZeroExt))),
    **dict.fromkeys(("extf", "truncf"), lambda x, sort: Outcome(z3.fpFPToFP(NEAREST, x, sort))),
    "sitofp": lambda x, sort: Outcome(z3.fpSignedToFP(NEAREST, x, sort)),
    "uitofp": lambda x, sort: Outcome(z3.fpUnsignedToFP(NEAREST, x, sort)),
    "fptosi": lambda x, sort: to_integer(x, sort, is_signed=True),
    "fptoui": lambda x, sort: to_integer(x, sort, is_signed=False),
    "bitcast": bitcast,
}
MODELLED = frozenset(f"arith.{name}" for name in (*TOTAL, *SHIFTS, *DIVISIONS, *EXTREMES, *CASTS))


def apply(op: str, sort: Term, *fields: Term) -> Outcome:
    """An op of MODELLED on operands that are not poison, then its attributes."""
    name = op.removeprefix("arith.")
    if name in TOTAL:
        return Outcome(TOTAL[name](*fields))
    if name in CASTS:
        return CASTS[name](fields[0], sort)
    x, y = fields
    if name in EXTREMES:
        return extreme(x, y, *EXTREMES[name])
    if name in SHIFTS:
        return Outcome(SHIFTS[name](x, y), poison=z3.UGT(y, x.size() - 1))
    overflows = z3.And(x == 1 << x.size() - 1, y == -1) if name.endswith("si") else False
    # Spelling these cases out gives 0 / 0 a value, and spares Z3 a divider of 128 bits.
    plain = DIVISIONS[name](x, y)
    value = z3.If(z3.Or(x == y, x == 0), 0, plain) if name.startswith("rem") else z3.If(x == y, 1, plain)
    return Outcome(value, undefined=z3.Or(y == 0, overflows))


def constant(number: int, sort: Term) -> Term:
    """A constant of this sort, from an integer or from the bits of a double."""
    if z3.is_bv_sort(sort):
        return z3.BitVecVal(number, sort)
    return z3.fpFPToFP(NEAREST, z3.fpBVToFP(z3.BitVecVal(number, 64), z3.Float64()), sort)


def number_of(value: Term) -> int:
    if z3.is_bv(value):
        return int(z3.simplify(value).as_signed_long())
    if z3.is_true(z3.simplify(z3.fpIsNaN(value))):
        return float_bits(math.nan)
    return number_of(z3.fpToIEEEBV(z3.fpFPToFP(NEAREST, value, z3.Float64())))


def evaluate(op: str, result: Type, operands: Sequence[tuple[Type, int]], attributes: Sequence[int]) -> int | None:
    """None unless the op has exactly one result on these constants."""
    if op not in MODELLED or not result.width:
        return None
    if (name := op.removeprefix("arith.")) in WRAPPING and not result.is_float:  # a hundred times as fast as Z3
        return signed(WRAPPING[name](operands[0][1], operands[1][1]), result.width)
    sorts = [sort_of(type_) for type_ in (result, *(type_ for type_, _ in operands))]
    if any(sort is None for sort in sorts):
        return None
    try:
        values = [constant(number, sort) for (_, number), sort in zip(operands, sorts[1:], strict=True)]
        outcome = apply(op, sorts[0], *values, *attributes)
    except (z3.Z3Exception, AttributeError, TypeError, IndexError):  # a user's rule built it at the wrong types
        return None
    if outcome.value.sort() != sorts[0]:
        return None
    if name == "negf" and number_of(outcome.value) == float_bits(math.nan):  # Z3's one NaN has no sign to flip
        return None
    doubts = [doubt for doubt in outcome[1:] if doubt is not False]
    return number_of(outcome.value) if all(z3.is_false(z3.simplify(doubt)) for doubt in doubts) else None
