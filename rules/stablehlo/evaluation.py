"""What one op of a program gives on constants of any size."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from iree.compiler import ir

from eggfold.ir.model import Op
from eggfold.ir.schema import Constant
from eggfold.rules.language.attributes import field_of
from eggfold.rules.language.functions import infer_as
from eggfold.tensor.dense import read_dense
from eggfold.tensor.numbers import Numbers, require
from eggfold.tensor.operations import operation
from eggfold.tensor.types import Array, Dense, Ints, NoMatch, Tensor, type_value


def evaluate_op(op: Op, operands: Sequence[Dense | None]) -> Dense | None:
    result, meaning, fields = type_value(op.results[0].type), operation(op.name), op.traits.fields
    if not (isinstance(result, Tensor) and result.kind):
        return None
    if isinstance(op.traits.role, Constant):
        attribute = op.attributes.get(op.traits.role.value)
        return read_dense(result, attribute) if isinstance(attribute, ir.DenseElementsAttr) else None
    known = [each for each in operands if each]
    if not (meaning and meaning.evaluate and fields) or len(known) != len(op.operands):
        return None
    attributes = [field_of(op, name) for name in fields.attributes]
    if None in attributes or not infer_as(result, op.name, *(each.type for each in known), *attributes):
        return None
    try:
        if (sums := summed(op.name, result, known, attributes)) is not None:
            return Dense(result, Numbers().numbers(result.element, sums))
        return Dense(result, np.asarray(meaning.evaluate(Numbers(), result, *known, *attributes)))
    except NoMatch:
        return None


def summed(name: str, result: Tensor, operands: list[Dense], attributes: list[Any]) -> Array | None:
    """A product or a sum, in doubles or in integers that wrap. None for any other op."""
    is_sum = name == "stablehlo.reduce" and attributes[-1] == "add"
    if not (is_sum or name in ("stablehlo.dot", "stablehlo.dot_general")):
        return None
    require(result.kind != "boolean" and all(each.type.kind == result.kind for each in operands))
    x, y = (each.array.astype(float if result.kind == "float" else np.uint64) for each in operands)
    require(np.isfinite(x).all() and np.isfinite(y).all())
    if is_sum:
        return x.sum(attributes[0]) + y
    x_batch, y_batch, x_summed, y_summed = attributes[0] if name.endswith("general") else ((), (), (x.ndim - 1,), (0,))
    return (as_matrices(x, x_batch, x_summed) @ as_matrices(y, y_batch, y_summed).mT).reshape(result.shape)


def as_matrices(array: Array, batch: Ints, summed: Ints) -> Array:
    rows = tuple(axis for axis in range(array.ndim) if axis not in batch + summed)
    sizes = [math.prod(array.shape[axis] for axis in axes) for axes in (batch, rows, summed)]
    return array.transpose(batch + rows + summed).reshape(sizes)
