"""The meaning of each op on integers, by its `arith` or `math` name."""

import operator
from collections.abc import Callable

from eggfold.verify.interpret.values import POISON, Datum, Undefined, signed

Meaning = Callable[..., Datum]
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


def truncating(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


WRAPPING = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul}
# Name -> whether it is signed, and what it gives.
DIVISIONS: dict[str, tuple[bool, Callable[[int, int], int]]] = {
    "divsi": (True, truncating),
    "divui": (False, operator.floordiv),
    "remsi": (True, lambda a, b: a - b * truncating(a, b)),
    "remui": (False, operator.mod),
    "floordivsi": (True, operator.floordiv),
    "ceildivsi": (True, lambda a, b: -(-a // b)),
    "ceildivui": (False, lambda a, b: -(-a // b)),
}


def fits(value: int, width: int) -> bool:
    return -(1 << width - 1) <= value < 1 << width - 1


def wrapping(function: Callable[[int, int], int], width: int, flags: frozenset[str]) -> Meaning:
    mask, nsw, nuw = (1 << width) - 1, "nsw" in flags, "nuw" in flags

    def apply(a: int, b: int) -> Datum:
        exact = function(a, b)
        if (nuw and exact >> width) or (nsw and not fits(function(signed(a, width), signed(b, width)), width)):
            return POISON
        return exact & mask

    return apply


def division(name: str, width: int, flags: frozenset[str]) -> Meaning:
    """Unlike the other ops, a division is given poison operands, since poison may stand for a value that traps."""
    is_signed, function = DIVISIONS[name]
    mask, minimum = (1 << width) - 1, 1 << width - 1

    def apply(a: Datum, b: Datum) -> Datum:
        if b is POISON or not b:
            raise Undefined("division by zero" if b == 0 else "division by poison")
        if is_signed and b == mask and a in (minimum, POISON):
            raise Undefined("signed division overflows")
        if a is POISON:
            return POISON
        if is_signed:
            a, b = signed(a, width), signed(b, width)
        return POISON if "exact" in flags and a % b else function(a, b) & mask

    return apply


def shift(name: str, width: int, flags: frozenset[str]) -> Meaning:
    mask = (1 << width) - 1

    def left(a: int, by: int) -> Datum:
        if by >= width or ("nuw" in flags and a << by > mask):
            return POISON
        return POISON if "nsw" in flags and not fits(signed(a, width) << by, width) else a << by & mask

    def right(a: int, by: int) -> Datum:
        if by >= width or ("exact" in flags and a >> by << by != a):
            return POISON
        return (signed(a, width) if name == "shrsi" else a) >> by & mask

    return left if name == "shli" else right


def resize(is_signed: bool, source: int, target: int, flags: frozenset[str]) -> Meaning:
    def apply(a: int) -> Datum:
        value = signed(a, source)
        if ("nneg" in flags and value < 0) or ("nuw" in flags and a >> target):
            return POISON
        if "nsw" in flags and not fits(value, target):
            return POISON
        if "exact" in flags and not (fits(value, target) if is_signed else not a >> target):
            return POISON
        return (value if is_signed else a) % (1 << target)

    return apply


def comparison(predicate: str, width: int) -> Meaning:
    function = getattr(operator, predicate[-2:])
    bias = 1 << width - 1 if predicate[0] == "s" else 0
    return lambda a, b: int(function(a ^ bias, b ^ bias))


def power(base: int, exponent: int, width: int) -> int:
    if exponent < 0 and not base:
        raise Undefined("zero to a negative power")
    return 0 if exponent < 0 and abs(base) > 1 else pow(base, abs(exponent), 1 << width)


def meaning(name: str, width: int, target: int, flags: frozenset[str]) -> Meaning | None:
    """The function that an integer op computes, or None for an unknown op.

    `width` is the number of bits of its first operand, and `target` that of its first result.
    """
    mask, sign = (1 << width) - 1, 1 << width - 1
    if name in WRAPPING:
        return wrapping(WRAPPING[name], width, flags)
    if name in DIVISIONS:
        return division(name, width, flags)
    if name in ("shli", "shrsi", "shrui"):
        return shift(name, width, flags)
    if name in ("extsi", "extui", "trunci", "index_cast", "index_castui"):
        return resize(name in ("extsi", "index_cast"), width, target, flags)

    def halves(value: int) -> tuple[int, int]:
        return value & mask, value >> width & mask

    others: dict[str, Meaning] = {
        "andi": operator.and_,
        "xori": operator.xor,
        "ori": lambda a, b: POISON if "disjoint" in flags and a & b else a | b,
        "minui": min,
        "maxui": max,
        "minsi": lambda a, b: min(a ^ sign, b ^ sign) ^ sign,
        "maxsi": lambda a, b: max(a ^ sign, b ^ sign) ^ sign,
        "addui_extended": lambda a, b: halves(a + b),
        "subui_extended": lambda a, b: (a - b & mask, int(a < b)),
        "mului_extended": lambda a, b: halves(a * b),
        "mulsi_extended": lambda a, b: halves(signed(a, width) * signed(b, width)),
        "absi": lambda a: POISON if "min_poison" in flags and a == sign else abs(signed(a, width)),
        "ctpop": int.bit_count,
        "ctlz": lambda a: POISON if "zero_poison" in flags and not a else width - a.bit_length(),
        "cttz": lambda a: (a & -a).bit_length() - 1 if a else POISON if "zero_poison" in flags else width,
        "ipowi": lambda a, b: power(signed(a, width), signed(b, width), width),
        "align": lambda a, b: a + b - 1 & -b & mask if b.bit_count() == 1 else POISON,
    }
    return others.get(name)
