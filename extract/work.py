"""The work of running an op: its flops, the bytes that it moves, and the kernels that it launches."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from iree.compiler import ir

from eggfold.ir.model import Op, Type
from eggfold.ir.schema import Constant
from eggfold.ir.work import Work, bytes_of, elements_of, types_of
from eggfold.rules.language.attributes import read
from eggfold.rules.language.expansion import Expansion, expansion_of
from eggfold.rules.language.registry import is_on_tensors
from eggfold.tensor.operation import Operation, OpView
from eggfold.tensor.operations import OPERATIONS


def work_of(
    name: str,
    operands: Sequence[Type],
    results: Sequence[Type],
    attributes: Mapping[str, ir.Attribute],
    parts: Sequence[Op] | None = None,
) -> Work:
    """An op with a definition does the work of its `parts`, and a reference op on tensors what its record says.

    Any other op does a flop for each element of its results, and moves all its tensors once.
    """
    if parts is not None:
        return together(list(map(work_of_op, parts)))
    if is_on_tensors(name):
        meaning = OPERATIONS.get(name) or Operation(name)
        view = OpView(operands, results, partial(field_in, attributes, meaning))
        return meaning.work(view) if results else Work(launches=0)
    shaped = [each for each in (*operands, *results) if each.element]
    return Work(sum(map(elements_of, results)), bytes_of(*shaped), fuses=not shaped)


def field_in(attributes: Mapping[str, ir.Attribute], meaning: Operation, name: str) -> Any:
    """An attribute as rules see it, or None if it is left out."""
    kinds = meaning.fields.kinds if meaning.fields else {}
    return read(attributes[name], kinds.get(name, "matrix")) if name in attributes else None


def work_of_op(op: Op) -> Work:
    return work_of(op.name, *types_of(op), op.attributes, parts_of(expansion_of(op)))


def parts_of(expansion: Expansion | None) -> list[Op] | None:
    return expansion and [op for op in expansion.ops if not isinstance(op.traits.role, Constant)]


def together(works: Sequence[Work]) -> Work:
    """The total work of the parts of one op. Those that fuse need no kernel of their own."""
    multiplies = [each.multiplies for each in works if each.multiplies is not None]
    return Work(
        flops=sum(each.flops for each in works),
        bytes=sum(each.bytes for each in works),
        strided_bytes=sum(each.strided_bytes for each in works),
        launches=sum(each.launches for each in works if not each.fuses) or min(len(works), 1),
        fuses=all(each.fuses for each in works),
        multiplies=sum(multiplies) if multiplies else None,
        reduces=any(each.reduces for each in works),
        folds=all(each.folds for each in works),
        serial_flops=sum(each.serial_flops for each in works),
    )
