"""Functions that run in sweeps: one block, over and over, in which an op fires when its operands are valid."""

from dataclasses import dataclass, field

from eggfold.ir.model import Op, Value
from eggfold.ir.schema import DataflowKind


@dataclass(slots=True)
class Rings:
    """What carries values from one sweep to the next."""

    edges: dict[Value, list[Op]] = field(default_factory=dict)  # a reserve -> the back edges to it
    vital: list[list[Op]] = field(default_factory=list)  # back edges of which one must stay, or the kernel ends early

    def back_edges(self) -> set[Op]:
        return {edge for edges in self.edges.values() for edge in edges}


def is_dataflow(function: Op) -> bool:
    blocks = function.regions[0]
    return len(blocks) == 1 and any(
        op.traits.dataflow and function.meets(op.traits.dataflow.when) for op in blocks[0].ops
    )


def kind_of(op: Op) -> DataflowKind | None:
    groups = op.traits.dataflow.ops.items() if op.traits.dataflow else ()
    return next((kind for kind, names in groups if op.name in names), None)
