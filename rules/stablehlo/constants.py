"""Constant tensors, for rules to test and to make."""

import math
from typing import Any

import numpy as np

from eggfold.rules.language.functions import infer_as, static
from eggfold.rules.language.registry import function
from eggfold.tensor.numbers import Numbers, Unrounded, bounds
from eggfold.tensor.operations import operation
from eggfold.tensor.types import MAX_ELEMENTS, Dense, Tensor

MAX_WORK = 1 << 16  # multiplications in one fold
PRODUCTS = ("stablehlo.dot", "stablehlo.dot_general")
SMALL = 16  # a constant of up to this many elements may be larger than those that it is made from


@function
def splat(type_: Tensor, number: float) -> Dense | None:
    """An integer wraps, so -1 has every bit set."""
    if not static(type_) or (type_.kind != "float" and not isinstance(number, int)):
        return None
    return Dense(type_, np.broadcast_to(Numbers().numbers(type_.element, np.array(number, object)), type_.shape))


@function
def splat_number(constant: Dense) -> Any:
    if not isinstance(constant, Dense) or not constant.is_splat:
        return None
    return constant.array.flat[0].item() * 1


@function
def elements(constant: Dense) -> tuple[Any, ...] | None:
    if not isinstance(constant, Dense) or constant.type.size > MAX_ELEMENTS:
        return None
    return tuple(each * 1 for each in constant.array.ravel().tolist())


@function
def lowest(type_: Tensor) -> Dense | None:
    return splat(type_, -math.inf if type_.kind == "float" else bounds(type_.element)[0]) if static(type_) else None


@function
def highest(type_: Tensor) -> Dense | None:
    return splat(type_, math.inf if type_.kind == "float" else bounds(type_.element)[1]) if static(type_) else None


@function
def identity(combiner: str, type_: Tensor | str) -> Dense | None:
    """What a `reduce` usually starts from. For a sum of floats that is 0.0, though only -0.0 changes nothing."""
    scalar = Tensor((), type_.element if isinstance(type_, Tensor) else type_)
    if combiner in ("maximum", "minimum"):
        return lowest(scalar) if combiner == "maximum" else highest(scalar)
    return splat(scalar, {"add": 0, "or": 0, "xor": 0, "multiply": 1, "and": -1}[combiner])


def first(constant: Dense) -> Dense:
    return Dense(Tensor((), constant.type.element), constant.array.flat[:1].reshape(()))


@function
def fold(op: str, result: Tensor, *fields: Any) -> Dense | None:
    """What `(evaluate)` stands for. A splat folds at any size; any other constant must not grow."""
    meaning, operands = operation(op), [each for each in fields if isinstance(each, Dense)]
    types, attributes = [each.type for each in operands], fields[len(operands) :]
    if not (meaning and meaning.evaluate and static(result) and infer_as(result, op, *types, *attributes)):
        return None
    copied = operands[: meaning.copies]
    if copied and all(each.is_splat and first(each) == first(copied[0]) for each in copied):
        return Dense(result, np.broadcast_to(first(copied[0]).array, result.shape))
    if meaning.elementwise and all(each.is_splat for each in operands):
        one = meaning.evaluate(Numbers(), Tensor((), result.element), *map(first, operands), *attributes)
        return Dense(result, np.broadcast_to(one, result.shape))
    stored = sum(1 if each.is_splat else each.type.size for each in operands)
    too_large = max(each.size for each in (result, *types)) > MAX_ELEMENTS or result.size > max(stored, SMALL)
    if too_large or meaning.multiplies(result, *types, *attributes) > MAX_WORK:
        return None
    combiner = attributes[-1] if op == "stablehlo.reduce" else "add" if op in PRODUCTS else ""
    if result.kind != "float" or combiner not in ("add", "multiply"):
        return Dense(result, np.asarray(meaning.evaluate(Numbers(), result, *fields)))
    precise = Unrounded().rounded(result.element, meaning.evaluate(Unrounded(), result, *fields))
    if op in PRODUCTS or (combiner == "add" and not np.signbit(operands[1].array)):
        return Dense(result, precise)
    plain = np.asarray(meaning.evaluate(Numbers(), result, *fields))  # it may be -0.0, which no fraction is
    return Dense(result, plain) if np.array_equal(plain, precise) else None
