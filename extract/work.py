"""What running an op takes. A dialect's `work` hook knows it for that dialect's ops."""

from collections.abc import Mapping, Sequence

from iree.compiler import ir

from eggfold.ir.model import Op, Type
from eggfold.ir.schema import Constant
from eggfold.ir.work import Work, bytes_of, elements_of, types_of
from eggfold.rules.language.expansion import Expansion, expansion_of
from eggfold.tensor.work import work


def work_of(
    name: str,
    operands: Sequence[Type],
    results: Sequence[Type],
    attributes: Mapping[str, ir.Attribute],
    parts: Sequence[Op] | None = None,
) -> Work:
    """A defined op does the work of its `parts`. An op that no hook knows does a flop for each element of its results,
    and moves all its tensors once."""
    if parts is not None:
        return together(list(map(work_of_op, parts)))
    if found := work(name, operands, results, attributes):
        return found
    shaped = [each for each in (*operands, *results) if each.element]
    return Work(sum(map(elements_of, results)), bytes_of(*shaped), fuses=not shaped)


def work_of_op(op: Op) -> Work:
    return work_of(op.name, *types_of(op), op.attributes, parts_of(expansion_of(op)))


def parts_of(expansion: Expansion | None) -> list[Op] | None:
    return expansion and [op for op in expansion.ops if not isinstance(op.traits.role, Constant)]


def together(works: Sequence[Work]) -> Work:
    multiplies = [each.multiplies for each in works if each.multiplies is not None]
    return Work(
        flops=sum(each.flops for each in works),
        bytes=sum(each.bytes for each in works),
        strided_bytes=sum(each.strided_bytes for each in works),
        launches=sum(each.launches for each in works),
        fuses=all(each.fuses for each in works),
        multiplies=sum(multiplies) if multiplies else None,
        reduces=any(each.reduces for each in works),
        folds=all(each.folds for each in works),
    )
