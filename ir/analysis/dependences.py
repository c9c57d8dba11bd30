"""What each op and value of a function waits for, and which values a loop carries to its next iteration."""

from itertools import product

from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.flows import is_structured, structured_flows
from eggfold.ir.model import Block, Op, Value
from eggfold.ir.schema import Choice, Function, While

Vertex = Op | Value


def exits(cfg: Cfg, header: Block) -> list[Op]:
    """The branches that may leave a loop."""
    body = cfg.loop_body(header)
    return [block.ops[-1] for block in body if any(edge.target not in body for edge in block.edges)]


class Dependences:
    """An op waits for its operands and the ends of its regions, a result for its op, and a block argument for what is
    passed to it from outside its loop. A loop's next iteration also waits for its tests. Nothing waits for memory.

    A choice waits only for its condition, and each result for what the arms give, so that merging two changes no path.
    """

    def __init__(self, function: Op) -> None:
        self.inputs: dict[Vertex, list[Vertex]] = {}  # each comes after its inputs
        self.rings: list[tuple[Value, Vertex]] = []  # a carried value, and what its next iteration waits for
        self.passed: dict[Value, list[Vertex]] = {}  # to a block argument, from outside its loop
        self.regions(function)

    def add(self, vertex: Vertex, inputs: list[Vertex]) -> None:
        for each in inputs:  # a value that is used above its definition waits for nothing, which cuts any cycle
            self.inputs.setdefault(each, [])
        self.inputs.setdefault(vertex, inputs)

    def regions(self, op: Op) -> None:
        if is_structured(op) and not isinstance(op.traits.role, Choice):
            self.loop(op)
        for region in filter(None, op.regions):
            cfg = Cfg(region)
            for block in cfg.order:
                for argument in block.args:
                    self.add(argument, self.passed.get(argument, []))
                for inner in block.ops:
                    self.op(inner)
                self.branch(block)
            for header in filter(cfg.latches, cfg.order):
                self.rings += product(header.args, exits(cfg, header))

    def op(self, op: Op) -> None:
        ends: list[Op] = []
        if op.regions and not isinstance(op.traits.role, Function):
            self.regions(op)
            ends = [block.ops[-1] for region in op.regions for block in region if block.ops and not block.edges]
        is_choice = is_structured(op) and isinstance(op.traits.role, Choice)
        self.add(op, [*op.operands, *(() if is_choice else ends)])
        for position, result in enumerate(op.results):
            self.add(result, [op, *(end.operands[position] for end in ends if is_choice)])
        if op.traits.dataflow and op.name in op.traits.dataflow.ops.get("back_edge", ()) and len(op.operands) == 2:
            self.rings.append((op.operands[1], op.operands[0]))

    def branch(self, block: Block) -> None:
        for edge in block.edges:
            for argument, value in zip(edge.target.args, edge.args or (), strict=False):
                if argument in self.inputs:
                    self.rings.append((argument, value))
                else:
                    self.passed.setdefault(argument, []).append(value)

    def loop(self, op: Op) -> None:
        test = op.regions[0][0].ops[-1].operands[:1] if isinstance(op.traits.role, While) else []
        for flow in structured_flows(op):
            for target in (span for span in flow.targets if span.values is not op.results):
                for slot, argument in enumerate(target.values[target.start :]):
                    first, *later = (span.values[span.start + slot] for span in flow.sources)
                    self.passed[argument] = [first]
                    self.rings += [(argument, value) for value in (*later, *test) if later]
