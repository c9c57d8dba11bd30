"""Values that ops feed from one sweep of a dataflow graph to the next."""

from dataclasses import dataclass, field

from eggfold.ir.model import Op, Value


@dataclass(slots=True)
class Rings:
    edges: dict[Value, list[Op]] = field(default_factory=dict)  # a reserve -> the back edges to it
    vital: list[list[Op]] = field(default_factory=list)  # back edges of which one must stay, or the kernel ends early

    def back_edges(self) -> set[Op]:
        return {edge for edges in self.edges.values() for edge in edges}
