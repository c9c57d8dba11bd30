"""Z3's connectives, folded in Python where an operand is known. Most guards and poison flags are."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import z3

from eggfold.rules.model import Term

Condition = Term  # or a `bool`
Number = Term  # or an `int`
WORD = z3.BitVecSort(64)


class Unmodelled(Exception):
    """Something that the formulas cannot express. The message names it."""


class TooLarge(Unmodelled):
    def __init__(self, message: str, *, has_bounds: bool = False) -> None:
        super().__init__(message)
        self.has_bounds = has_bounds  # so that lower ones may help


def connect(make: Callable[..., Term], conditions: Sequence[Condition], neutral: bool) -> Condition:
    """By Z3's C interface, which is ten times as fast as `z3.And`."""
    if any(each is (not neutral) for each in conditions):
        return not neutral
    terms = list({id(each): each for each in conditions if each is not neutral}.values())
    if len(terms) < 2:
        return terms[0] if terms else neutral
    return z3.BoolRef(make(terms[0].ctx_ref(), len(terms), (z3.Ast * len(terms))(*(each.ast for each in terms))))


def all_of(*conditions: Condition) -> Condition:
    return connect(z3.Z3_mk_and, conditions, True)


def any_of(*conditions: Condition) -> Condition:
    return connect(z3.Z3_mk_or, conditions, False)


def negated(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    return z3.BoolRef(z3.Z3_mk_not(condition.ctx_ref(), condition.ast))


def formula_of(condition: Condition) -> Term:
    return z3.BoolVal(condition) if isinstance(condition, bool) else condition


def decided(condition: Condition) -> Condition:
    """A `bool` if Z3's simplifier can tell which."""
    if isinstance(condition, bool):
        return condition
    answer = z3.Z3_get_bool_value(condition.ctx_ref(), (simplified := z3.simplify(condition)).ast)
    return condition if answer == z3.Z3_L_UNDEF else z3.is_true(simplified)


def either(condition: Condition, first: Term, second: Term) -> Term:
    if isinstance(condition, bool):
        return first if condition else second
    if isinstance(first, bool) or isinstance(second, bool):
        return first if first is second else any_of(all_of(condition, first), all_of(negated(condition), second))
    if isinstance(first, int) or isinstance(second, int):
        return first if equal(first, second) is True else z3.If(condition, word(first), word(second))
    return first if first.eq(second) else z3.If(condition, first, second)


def equal(first: Number, second: Number) -> Condition:
    """On floats, all NaNs are equal and the two zeros are not."""
    if isinstance(first, int) or isinstance(second, int):
        return first == second
    return first.eq(second) or z3.BoolRef(z3.Z3_mk_eq(first.ctx_ref(), first.ast, second.ast))


def word(number: Number) -> Term:
    return z3.BitVecVal(number, WORD) if isinstance(number, int) else number


def is_known(term: Term) -> bool:
    return bool(z3.is_fp_value(term) if isinstance(term, z3.FPRef) else isinstance(term, z3.BitVecNumRef))


def number_of(term: Term) -> Number:
    """Signed. Python's operators then work on it either way."""
    return term.as_signed_long() if is_known(term) else term


class Definition(NamedTuple):
    function: Term
    body: Term  # over `z3.Var`s
    commutative: bool


DEFINITIONS: dict[str, Definition] = {}


def costly(name: str, meaning: Callable[..., Term], operands: Sequence[Term], *, commutative: bool = False) -> Term:
    """An op with a large circuit, such as a product. Most proofs need only that it is a function, so it is written as
    one, and `solving.py` puts its definition in when that is not enough."""
    if all(map(is_known, operands)):
        return z3.simplify(meaning(*operands))
    sorts = [each.sort() for each in operands]
    if (name := f"{name} of {' '.join(each.sexpr() for each in sorts)}") not in DEFINITIONS:
        body = meaning(*(z3.Var(at, sort) for at, sort in enumerate(sorts)))
        DEFINITIONS[name] = Definition(z3.Function(name, *sorts, body.sort()), body, commutative)
    return DEFINITIONS[name].function(*operands)
