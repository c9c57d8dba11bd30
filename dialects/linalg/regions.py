"""The maps and the body of a `linalg` op as the fields `kind` and `nest`, and back."""

from collections.abc import Callable, Sequence
from typing import Any

from eggfold.dialects.linalg.reading import nest_of
from eggfold.dialects.linalg.writing import GENERIC, Body, generic
from eggfold.ir.model import Op, Type
from eggfold.rules.linalg.nests import GATHER, product_body, widens

PRODUCTS = ("linalg.matmul", "linalg.batch_matmul", "linalg.matvec", "linalg.vecmat", "linalg.dot")


def read(op: Op) -> tuple[Any, ...] | None:
    nest = nest_of(op)
    return (nest.kind, nest) if nest and nest.kind else None


def can_build(name: str, result: Type, values: Sequence[Any]) -> bool:
    """Taking a body apart gives generics that ignore some of their inputs. Those are never written."""
    if name == GENERIC:
        kind, nest = values
        return kind == GATHER or bool(nest.body.reads() >= set(range(nest.inputs)))
    return name in PRODUCTS and widens(result.scalar.text, result.scalar.text)


def build(op: Op, values: Sequence[Any], new_op: Callable[..., Op]) -> Op | None:
    """`op` with its region, and with the attributes that its fields stand for. None if it must be copied."""
    result = op.results[0].type
    if op.traits.fields and op.traits.fields.is_derived:
        return generic(values[-1], op.operands, result, new_op)
    factors = [each.type.scalar.text for each in op.operands[:2]]
    if op.name not in PRODUCTS or factors[0] != factors[1] or not widens(factors[0], result.scalar.text):
        return None
    body = Body(op, new_op)
    body.end(body.value(product_body(factors[0], result.scalar.text)))
    return op
