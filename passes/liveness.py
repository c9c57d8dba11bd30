"""Dead code elimination. It marks what effects and public symbols need, through calls, branches and globals, and
removes the rest, so unused cycles go too."""

from collections import defaultdict

from eggfold.ir.analysis.buffers import updates_by_buffer
from eggfold.ir.analysis.effects import Analysis, is_initializer
from eggfold.ir.analysis.flows import (
    Flow,
    Span,
    block_flows,
    can_change_signature,
    function_flows,
    is_structured,
    structured_flows,
)
from eggfold.ir.analysis.rings import Rings
from eggfold.ir.functions import update_signature
from eggfold.ir.model import Block, Op, Value, blocks_of, ties, walk
from eggfold.ir.tables import Effect


def sweep(analysis: Analysis, rings: Rings | None = None) -> None:
    rings = rings or Rings()
    ops = analysis.part.ops()
    liveness = Liveness(analysis, ops, rings)
    liveness.mark(ops)
    for edges in rings.vital:
        if liveness.live.isdisjoint(edges):
            liveness.pending.append(edges[0].operands[1])
            liveness.mark([])
    for flow, slots in liveness.slots.items():
        if len(slots) < flow.width:
            flow.keep(sorted(slots))
    for function, (calls, flows) in liveness.signatures.items():
        if any(len(liveness.slots[flow]) < flow.width for flow in flows):
            arguments, results = (sorted(liveness.slots[flow]) for flow in flows)
            update_signature(function, calls, arguments, results, flows[0].width)
    for block in filter(None, {op.block for op in ops if op not in liveness.live}):
        block.ops = [op for op in block.ops if op in liveness.live]


class Liveness:
    def __init__(self, analysis: Analysis, ops: list[Op], rings: Rings) -> None:
        self.analysis, self.accessed = analysis, analysis.symbols.accessed
        self.live: set[Op | Value] = set()
        self.pending: list[Op | Value] = []
        self.slots: dict[Flow, set[int]] = {}  # the live positions
        self.receives: dict[Value, tuple[Flow, int]] = {}
        self.feeds: dict[int, tuple[Flow, Span]] = {}  # by the identity of the list
        self.signatures: dict[Op, tuple[list[Op], tuple[Flow, Flow]]] = {}
        self.stores: dict[Op, list[Op]] = defaultdict(list)
        # A write to a function's own buffer is live only once something else uses the buffer.
        updates = updates_by_buffer(ops, analysis.symbols.program.tables)
        self.feeders = {**rings.edges, **updates}  # the ops that are live once a reserve or a buffer is
        self.feeding = rings.back_edges().union(*updates.values())
        calls = defaultdict(list)
        for op in ops:
            if callee := analysis.callee.get(op):
                calls[callee].append(op)
            elif op.regions and is_structured(op):
                for flow in structured_flows(op):
                    self.add(flow)
            for region in op.regions:
                self.add_region(region)
        for function, sites in calls.items():
            if can_change_signature(function, analysis):
                self.add_function(function, sites)

    def add(self, flow: Flow) -> None:
        self.slots[flow] = set()
        self.feeds.update({id(span.values): (flow, span) for span in flow.sources})
        for span in flow.targets:
            self.receives.update({value: (flow, slot) for slot, value in enumerate(span.values[span.start :])})

    def add_function(self, function: Op, calls: list[Op]) -> None:
        flows = function_flows(function, calls)
        self.signatures[function] = calls, flows
        for flow in flows:
            self.add(flow)
        for op in (function, *calls):
            for result, operand in ties(op).items():
                self.pending += function.regions[0][0].args[operand], calls[0].results[result]

    def add_region(self, region: list[Block]) -> None:
        for flow in block_flows(region):
            self.add(flow)
        for block in region:
            if not self.accessed.keys().isdisjoint(block.ops):
                self.add_stores(block)

    def add_stores(self, block: Block) -> None:
        """Records the block's stores by global, except those overwritten before anything can read them."""
        overwritten: set[Op] = set()
        for op in reversed(block.ops):
            if not (symbol := self.accessed.get(op)):
                if overwritten and self.analysis.of(op).touches_globals:
                    overwritten.clear()
            elif op.results:
                overwritten.discard(symbol)
            elif symbol not in overwritten:
                overwritten.add(symbol)
                self.stores[symbol].append(op)

    def is_root(self, op: Op) -> bool:
        # Each of these is live only once its global, buffer or reserve is, and an initializer once anything in it is.
        if op in self.accessed or op in self.feeding or is_initializer(op):
            return False
        if not self.analysis.own(op).is_removable:
            return True
        ends_region = op.block is not None and op is op.block.ops[-1]
        only_holds_code = is_structured(op) or (op.traits.open and not op.traits.role and op.effect is Effect.PURE)
        return not (op.results or ends_region or op in self.analysis.callee or only_holds_code)

    def mark(self, ops: list[Op]) -> None:
        live, pending, callee = self.live, self.pending, self.analysis.callee
        pending += [
            op for op in ops if (op.effect or op.regions or op in callee or not op.results) and self.is_root(op)
        ]
        pending += [each for each in self.analysis.initializers if self.analysis.summary[each].may_hang]
        pending += self.analysis.part.roots
        for symbol in self.stores.keys() - (self.analysis.symbols.private - self.analysis.part.shared):
            pending += self.stores[symbol]
        while pending:
            item = pending.pop()
            if item not in live:
                live.add(item)
                self.mark_op(item) if isinstance(item, Op) else self.mark_value(item)

    def mark_value(self, value: Value) -> None:
        if value.op:
            self.pending.append(value.op)
        if value in self.feeders:
            self.pending += self.feeders[value]
        if value in self.receives:
            flow, slot = self.receives[value]
            if slot not in self.slots[flow]:
                self.slots[flow].add(slot)
                self.pending += [span.values[span.start + slot] for span in flow.sources if span.op in self.live]

    def mark_op(self, op: Op) -> None:
        pending = self.pending
        if op.block and op.block.parent not in self.live:
            pending.append(op.block.parent)
        if op.operands:
            self.mark_passed(op.operands)
        for edge in op.edges:
            self.mark_passed(edge.args or [])
        if op.regions and not op.traits.described:
            pending += (inner := walk(op)[1:])
            pending += [value for each in inner for value in (*each.results, *each.uses())]
            pending += [argument for block in blocks_of(op) for argument in block.args]
        for region in op.regions:
            for end in (block.ops[-1] for block in region if block.ops):
                if end.edges or not (end.results or end in self.accessed or is_initializer(end)):
                    pending.append(end)
        if op.results and op in self.accessed:
            pending += self.stores.pop(self.accessed[op], ())

    def mark_passed(self, values: list[Value]) -> None:
        if id(values) in self.feeds:
            flow, span = self.feeds[id(values)]
            self.pending += values[: span.start] + values[span.start + flow.width :]
            self.pending += [values[span.start + slot] for slot in self.slots[flow]]
        else:
            self.pending += values
