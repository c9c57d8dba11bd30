"""What a program handles, as formulas: scalars, references, and small tensors, which are arrays of scalars."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import z3

from eggfold.ir.model import Type
from eggfold.rules.language.literals import float_bits, float_of
from eggfold.rules.model import Term, constant, number_of
from eggfold.tensor.types import FLOAT_FORMATS
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.values import POISON, Datum, Token, integer_width
from eggfold.verify.prove.tensor.terms import array_of
from eggfold.verify.validate.logic import (
    WORD,
    Condition,
    Number,
    Unmodelled,
    all_of,
    any_of,
    either,
    equal,
    formula_of,
    negated,
)

Symbolic = Any  # a `Scalar`, a `Reference`, or a NumPy array of `Scalar`s
MOST_ELEMENTS = 64  # of a tensor


@dataclass(frozen=True, slots=True, eq=False)
class Scalar:
    value: Term
    poison: Condition = False


class Target(NamedTuple):
    when: Condition
    object: Any  # a buffer, a function's name, or None for the null pointer
    offset: Number = 0  # in bytes
    based_on: frozenset[object] = frozenset()  # the parameters with a promise that it came through


@dataclass(frozen=True, slots=True, eq=False)
class Reference:
    """A memref, a pointer or a function. Unless it is poison, exactly one of its targets holds."""

    targets: tuple[Target, ...]
    poison: Condition = False

    def is_null(self) -> Condition:
        return any_of(*(all_of(each.when, equal(each.offset, 0)) for each in self.targets if each.object is None))


def is_reference(type_: str) -> bool:
    return type_.startswith(("memref<", "(")) or type_ == "!llvm.ptr"


def is_number(type_: str) -> bool:
    return type_ in FLOAT_FORMATS or bool(integer_width(type_))


@cache
def sort_of(type_: str) -> Term:
    """A float that Z3 lacks is its bits, and a value of a dialect's own type is a number that stands for it."""
    if type_ in FLOAT_FORMATS:
        return z3.FPSort(*FLOAT_FORMATS[type_])
    if width := FORMATS[type_].width if type_ in FORMATS else integer_width(type_):
        return z3.BitVecSort(width)
    if type_.startswith("!") and not type_.startswith(("!llvm.", "!util.ptr")):
        return WORD
    raise Unmodelled(f"no model of the type {type_}")


def shape_of(type_: Type) -> tuple[int, ...]:
    if -1 in type_.shape or math.prod(type_.shape) > MOST_ELEMENTS or "[" in type_.text:
        raise Unmodelled(f"no model of {type_.text}, which has no fixed shape of up to {MOST_ELEMENTS} elements")
    return type_.shape


def filled(type_: Type, make: Callable[[int], Scalar]) -> Symbolic:
    """A scalar or a tensor, of which `make` gives the element at each position."""
    return array_of(map(make, range(math.prod(shape_of(type_)))), type_.shape) if type_.element else make(0)


def scalars_in(value: Symbolic) -> list[Scalar]:
    return [value] if isinstance(value, Scalar) else list(value.flat)


def scalar_of(datum: Datum, type_: str) -> Scalar:
    """From the interpreter's value."""
    sort = sort_of(type_)
    if datum is POISON:
        return Scalar(constant(0, sort), True)
    if isinstance(datum, Token):
        return Scalar(z3.Const(f"constant {datum.digest}", sort))
    if type_ in FLOAT_FORMATS:
        return Scalar(z3.simplify(constant(float_bits(datum), sort)))
    if datum != datum:
        raise Unmodelled(f"no model of the bits of a NaN of {type_}")
    return Scalar(constant(FORMATS[type_].to_bits(datum) if type_ in FORMATS else int(datum), sort))


def datum_of(value: Term, type_: str) -> Datum:
    """The interpreter's value, from a constant."""
    if type_ in FLOAT_FORMATS:
        return float_of(number_of(value))
    if type_ in FORMATS:
        return FORMATS[type_].from_bits(value.as_long())
    return value.as_long() if integer_width(type_) else Token(value.as_long())


def merged(condition: Condition, first: Symbolic, second: Symbolic) -> Symbolic:
    if first is second or isinstance(condition, bool):
        return second if condition is False else first
    if isinstance(first, np.ndarray):
        return array_of((merged(condition, *pair) for pair in zip(first.flat, second.flat, strict=True)), first.shape)
    poison = either(condition, first.poison, second.poison)
    if isinstance(first, Scalar):
        return Scalar(either(condition, first.value, second.value), poison)
    ours, theirs = ({(each.object, each.based_on): each for each in side.targets} for side in (first, second))
    targets = []
    for key, target in (ours | theirs).items():
        one, other = (side.get(key, target._replace(when=False)) for side in (ours, theirs))
        when, offset = either(condition, one.when, other.when), either(condition, one.offset, other.offset)
        targets.append(target._replace(when=when, offset=offset))
    return Reference(tuple(targets), poison)


def refines(before: Symbolic, after: Symbolic) -> Condition:
    """Whether `after` may be seen in place of `before`. A reference has the outside's names for its targets."""
    if isinstance(before, np.ndarray):
        return all_of(*map(refines, before.flat, after.flat))
    if isinstance(before, Scalar):
        same = equal(before.value, after.value)
    else:
        pairs = ((one, other) for one in before.targets for other in after.targets if one.object == other.object)
        same = any_of(*(all_of(one.when, other.when, equal(one.offset, other.offset)) for one, other in pairs))
    if same is True and formula_of(before.poison).eq(formula_of(after.poison)):
        return True
    return any_of(before.poison, all_of(negated(after.poison), same))
