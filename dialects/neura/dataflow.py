"""Functions that run in sweeps: one block, over and over, in which an op fires when its operands are valid."""

from eggfold.ir.model import Op, Type
from eggfold.ir.schema import Dataflow, DataflowKind


def is_dataflow(function: Op) -> bool:
    blocks = function.regions[0]
    return len(blocks) == 1 and any(
        op.traits.dataflow and function.meets(op.traits.dataflow.when) for op in blocks[0].ops
    )


def payload_type(type_: Type, dataflow: Dataflow) -> str:
    before, _, after = dataflow.type.partition("{}")
    text = type_.text
    return text.removeprefix(before).removesuffix(after) if text.startswith(before) else text


def kind_of(op: Op) -> DataflowKind | None:
    groups = op.traits.dataflow.ops.items() if op.traits.dataflow else ()
    return next((kind for kind, names in groups if op.name in names), None)
