"""Where a value that no op computes comes from: an argument, a call's or a region's result, or a global's load."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.flows import Flow, block_flows, function_flows, is_structured, structured_flows
from eggfold.ir.analysis.handovers import stored_value
from eggfold.ir.model import Op, Value


class Supply(NamedTuple):
    values: list[Value]
    attributes: list[tuple[Op, str, int]]  # (op, key, position) of argument or result attributes on the way


class Sources:
    """Finds the values that flow into a given value. An op is examined only once one of its values is asked about."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.seen = analysis, set[Op]()
        self.found: dict[Value, Supply] = {}

    @cached_property
    def users(self) -> dict[Op, list[Op]]:
        """The calls of each function, and the stores to each global."""
        users, callee, accessed = defaultdict(list), self.analysis.callee, self.analysis.symbols.accessed
        for op in self.analysis.part.ops():
            if op in callee or (op in accessed and not op.results):
                users[callee.get(op) or accessed[op]].append(op)
        return users

    def of(self, value: Value) -> Supply | None:
        op = value.op or value.block.parent
        if symbol := self.analysis.symbols.accessed.get(op):
            return Supply([stored_value(store) for store in self.users[symbol]], [])
        op = self.analysis.callee.get(op, op)
        if op.regions and op not in self.seen and op not in self.analysis.part.left_out:
            self.seen.add(op)
            self.look_at(op)
        return self.found.get(value)

    def look_at(self, op: Op) -> None:
        if op in self.analysis.calls and (calls := self.users[op]):
            for flow, key in zip(function_flows(op, calls), ("arg_attrs", "res_attrs"), strict=True):
                self.add(flow, [op, *calls], key)
        for flow in structured_flows(op) if is_structured(op) else ():
            self.add(flow, [], "")
        for region in op.regions:
            for flow in block_flows(region):
                self.add(flow, [], "")

    def add(self, flow: Flow, holders: list[Op], key: str) -> None:
        for position in range(flow.width):
            values = [span.values[span.start + position] for span in flow.sources]
            supply = Supply(values, [(op, key, position) for op in holders])
            self.found.update({span.values[span.start + position]: supply for span in flow.targets})
