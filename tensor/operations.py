"""Every declared tensor op, by name."""

from typing import Any

from eggfold.tensor import elementwise, indexing, layout, opaque, products, scatter, solves, taps, terms
from eggfold.tensor.operation import Operation
from eggfold.tensor.types import Tensor

OPERATIONS = {
    each.name: each
    for module in (elementwise, indexing, layout, opaque, products, scatter, solves, taps, terms)
    for each in module.OPERATIONS
}


def operation(name: str) -> Operation | None:
    """The record of an op whose result type is declared. Only such an op has a meaning to rules and proofs."""
    found = OPERATIONS.get(name)
    return found if found and found.result else None


def result_type(name: str, stated: Tensor | str | None, *fields: Any) -> Tensor | None:
    """The result type of an op, from its operands' types and then its attributes.

    None if the op is invalid, if a type is not a static tensor, or if the result differs from a `stated` type.
    """
    meaning, types = OPERATIONS.get(name), [each for each in (stated, *fields) if isinstance(each, Tensor)]
    others = [each for each in (stated, *fields) if isinstance(each, str) and each.startswith(("tensor<", "tuple<"))]
    if not (meaning and meaning.result) or others or not all(each.is_static for each in types):
        return None
    result = meaning.result(stated, *fields)
    return result if stated in (None, result) else None
