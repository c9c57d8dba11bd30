"""Where values are handed over by position: calls, returns, branches and what a region carries."""

from dataclasses import dataclass, field

from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.attributes import keep_results
from eggfold.ir.functions import returns_of
from eggfold.ir.model import Block, Op, Value
from eggfold.ir.schema import Call, Choice, For, While


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    """A list of operands, results or arguments, from `start` on. A variadic call's has more values than its flow."""

    op: Op
    values: list[Value]
    start: int = 0


@dataclass(slots=True, eq=False)
class Flow:
    """Position k of each source goes to position k of each target."""

    sources: list[Span]
    targets: list[Span]
    width: int = field(init=False)

    def __post_init__(self) -> None:
        self.width = len(self.targets[0].values) - self.targets[0].start

    def keep(self, kept: list[int]) -> None:
        dropped = set(range(self.width)).difference(kept)
        for span in self.sources + self.targets:
            if span.values is span.op.results:
                keep_results(span.op, kept)
            if span.values is span.op.operands:
                span.op.drop_operands(frozenset(span.start + position for position in dropped))
            else:
                span.values[span.start :] = [span.values[span.start + position] for position in kept]


def is_structured(op: Op) -> bool:
    """Whether the op is a choice or a loop with single-block regions, and no attribute that the tables do not
    explain."""
    if not isinstance(op.traits.role, Choice | For | While) or op.traits.obstacle:
        return False
    return all(len(region) == 1 and region[0].ops for region in op.regions if region)


def structured_flows(op: Op) -> list[Flow]:
    blocks = [region[0] for region in op.regions if region]
    ends = [Span(block.ops[-1], block.ops[-1].operands) for block in blocks]
    entries = [Span(op, block.args) for block in blocks]
    results = Span(op, op.results)
    match op.traits.role:
        case For():
            initial = Span(op, op.operands, len(op.operands) - len(op.results))
            return [Flow([initial, *ends], [Span(op, blocks[0].args, 1), results])]
        case While(forwards=True):
            forwarded = Span(ends[0].op, ends[0].values, 1)
            return [Flow([Span(op, op.operands), ends[1]], entries[:1]), Flow([forwarded], [entries[1], results])]
        case While():
            return [Flow([Span(op, op.operands), ends[1]], [*entries, results])]
    return [Flow(ends, [results])]


def block_flow(block: Block, cfg: Cfg) -> Flow | None:
    incoming = cfg.incoming[block]
    sources = [Span(source.ops[-1], edge.args) for source, edge in incoming if edge.args is not None]
    return Flow(sources, [Span(block.parent, block.args)]) if sources and len(sources) == len(incoming) else None


def block_flows(region: list[Block]) -> list[Flow]:
    """The flows into the arguments of a region's blocks, other than its entry."""
    if not any(block.args for block in region[1:]):
        return []
    cfg = Cfg(region)
    return [flow for block in cfg.order[1:] if block.args and (flow := block_flow(block, cfg))]


def function_flows(function: Op, calls: list[Op]) -> tuple[Flow, Flow]:
    arguments = Flow([Span(call, call.operands) for call in calls], [Span(function, function.regions[0][0].args)])
    returns = [Span(op, op.operands) for op in returns_of(function)]
    return arguments, Flow(returns, [Span(call, call.results) for call in calls])


def can_change_signature(function: Op, analysis: Analysis) -> bool:
    if not analysis.symbols.is_closed(function) or not analysis.calls[function] or not returns_of(function):
        return False
    if function in analysis.part.left_out or function in analysis.part.shared:
        return False
    if any(op.traits.fixed_by for op in (function, *analysis.calls[function])):
        return False
    others = [op for op in analysis.symbols.inside[function] if op.traits.slot and op not in analysis.symbols.callee]
    return all(op.meets(op.traits.role.when) for op in others if isinstance(op.traits.role, Call))
