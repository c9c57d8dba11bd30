"""The `[path]` of a cost file: the price of each function's longest path."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from eggfold.extract.solvers.paths import Paths
from eggfold.ir.analysis.dependences import Dependences, Vertex
from eggfold.ir.entries import Checked, Entry
from eggfold.ir.model import Op, Value
from eggfold.ir.schema import Constant
from eggfold.ir.tables import Traits

Delay = Annotated[float, Checked(ge=0, le=1e9, allow_inf_nan=False, strict=True)]


class PathPrice(Entry):
    measure: Literal["depth", "recurrence", "interval"] = "depth"
    weight: Delay = 1000
    tiles: Annotated[int, Checked(ge=1, le=10**9, strict=True)] = 16
    default: Delay = 1
    ops: dict[str, Delay] = {}

    def delay(self, name: str, traits: Traits, *, ends_region: bool = False) -> float:
        kinds = traits.dataflow.ops if traits.dataflow else {}
        is_wire = name in (*kinds.get("reserve", ()), *kinds.get("back_edge", ()))
        is_free = ends_region or is_wire or traits.helper or isinstance(traits.role, Constant)
        return self.ops.get(name, 0 if is_free else self.default)

    def delay_of(self, op: Op) -> float:
        is_last = op.block is not None and op is op.block.ops[-1]
        return self.delay(op.name, op.traits, ends_region=is_last and not (op.edges or op.results))


class Task(NamedTuple):
    children: list[Vertex]
    delay: float


@dataclass(frozen=True, slots=True)
class Timing:
    """A function's ops and values, with the paths among them that have a price."""

    tasks: dict[Vertex, Task]
    paths: Paths[Vertex]

    @classmethod
    def of(cls, function: Op, price: PathPrice) -> "Timing":
        dependences = Dependences(function)
        tasks = {
            each: Task(inputs, 0 if isinstance(each, Value) else price.delay_of(each))
            for each, inputs in dependences.inputs.items()
        }
        spans: list[tuple[Vertex | None, Vertex]] = [*dependences.rings]
        if price.measure == "depth":  # the function stands for the end of all its ops
            tasks[function], spans = Task([each for each in tasks if isinstance(each, Op)], 0), [(None, function)]
        tiles = price.tiles if price.measure == "interval" else math.inf
        return cls(tasks, Paths(list(tasks), spans, price.weight, tiles))

    def bound(self) -> float:
        return self.paths.bound(self.tasks)

    def longest(self) -> list[Op]:
        """The ops on a longest path that take time."""
        return [each for each in self.paths.longest(self.tasks) if isinstance(each, Op) and self.tasks[each].delay]
