"""Constant folding of one tensor op. Each function may also raise `NoMatch`, where back ends could disagree."""

from typing import Any

import numpy as np

from eggfold.tensor.numbers import Doubles, Numbers, Precise
from eggfold.tensor.operations import OPERATIONS, result_type
from eggfold.tensor.types import MAX_ELEMENTS, Dense, Tensor

SMALL = 16  # a constant of up to this many elements may be larger than those that it is made from


def first(constant: Dense) -> Dense:
    return Dense(Tensor((), constant.type.element), constant.array.flat[:1].reshape(()))


def can_evaluate(op: str, result: Tensor, *fields: Any) -> bool:
    types = [each.type if isinstance(each, Dense) else each for each in fields]
    return isinstance(result, Tensor) and bool(
        result.kind and result_type(op, result, *types) and OPERATIONS[op].evaluate
    )


def fold(op: str, result: Tensor, *fields: Any) -> Dense | None:
    """The value of an op, from its constant operands and then its attributes. A rule's `(evaluate)` calls this.

    A splat folds at any size. Any other result must be small, and no larger than its operands together.
    """
    if not can_evaluate(op, result, *fields):
        return None
    meaning, operands = OPERATIONS[op], [each for each in fields if isinstance(each, Dense)]
    assert meaning.evaluate
    copied, attributes = operands[: meaning.copies], fields[len(operands) :]
    if copied and all(each.is_splat and first(each) == first(copied[0]) for each in copied):
        return Dense(result, np.broadcast_to(first(copied[0]).array, result.shape))
    if meaning.elementwise and all(each.is_splat for each in operands):
        one = meaning.evaluate(Numbers(), Tensor((), result.element), *map(first, operands), *attributes)
        return Dense(result, np.broadcast_to(one, result.shape))
    stored = sum(1 if each.is_splat else each.type.size for each in operands)
    if max([result.size, *(each.type.size for each in operands)]) > MAX_ELEMENTS or result.size > max(stored, SMALL):
        return None
    return Dense(result, np.asarray(meaning.evaluate(Precise(), result, *fields)))


def fold_any_size(op: str, result: Tensor, *fields: Any) -> Dense | None:
    """Like `fold`, for constants of any size. Sums of floats are made in doubles, which is fast but not exact."""
    if not (can_evaluate(op, result, *fields) and (evaluate := OPERATIONS[op].evaluate)):
        return None
    return Dense(result, np.asarray(evaluate(Doubles(), result, *fields)))
