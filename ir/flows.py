"""Where values are handed over by position: calls, returns, branches and what a region carries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from iree.compiler import ir

from eggfold.ir.effects import Analysis
from eggfold.ir.graphs import Cfg
from eggfold.ir.model import Block, Op, Value, ties
from eggfold.ir.schema import Branch, Call, Choice, For, Function, While
from eggfold.ir.symbols import is_variadic, returns_of


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    """A list of operands, results or arguments, from `start` on. A variadic call's runs past the flow's end."""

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
            if span.values is span.op.operands:
                span.op.drop_operands(frozenset(span.start + position for position in dropped))
            else:
                span.values[span.start :] = [span.values[span.start + position] for position in kept]


def is_structured(op: Op) -> bool:
    """A choice or a loop in the plain form that its role describes."""
    return isinstance(op.traits.role, Choice | For | While) and all(
        len(region) == 1 and region[0].ops for region in op.regions if region
    )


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


def function_flows(function: Op, calls: list[Op]) -> tuple[Flow, Flow]:
    arguments = Flow([Span(call, call.operands) for call in calls], [Span(function, function.regions[0][0].args)])
    returns = [Span(op, op.operands) for op in returns_of(function)]
    return arguments, Flow(returns, [Span(call, call.results) for call in calls])


def attribute_names(op: Op, key: str) -> Iterator[set[str]]:
    """For each argument or result, the names of its attributes."""
    for entry in op.attributes.get(key, ()):
        yield {named.name for named in entry}


def can_change_signature(function: Op, analysis: Analysis) -> bool:
    assert isinstance(role := function.traits.role, Function)
    if not analysis.symbols.is_closed(function) or not analysis.calls[function] or not returns_of(function):
        return False
    for op in (function, *analysis.calls[function]) if role.fixed_by else ():
        if set(op.attributes).union(*attribute_names(op, "arg_attrs")).intersection(role.fixed_by):
            return False
    calls = (op for op in analysis.symbols.inside[function] if isinstance(op.traits.role, Call))
    return all(op.meets(op.traits.role.when) for op in calls if isinstance(op.traits.role, Call))


def resign(function: Op, calls: list[Op], arguments: list[int], results: list[int], old_count: int) -> None:
    """Bring the attributes in line once only these of `old_count` arguments, and these results, are left."""
    assert isinstance(role := function.traits.role, Function)
    inputs = [value.type.handle for value in function.regions[0][0].args]
    outputs = [value.type.handle for value in returns_of(function)[0].operands]
    if role.type_syntax == "llvm":
        listed = ", ".join([*map(str, inputs), *["..."] * is_variadic(function)])
        signature = ir.Type.parse(f"!llvm.func<{outputs[0] if outputs else 'void'} ({listed})>")
    else:
        signature = ir.FunctionType.get(inputs, outputs)
    function.set(role.type, ir.TypeAttr.get(signature))
    for op in (function, *calls):
        op.drop(role.promises)
        if "var_callee_type" in op.attributes:
            op.set("var_callee_type", function.attributes[role.type])
        extra = range(old_count, len(op.attributes.get("arg_attrs", ())))
        for key, kept in (("arg_attrs", [*arguments, *extra]), ("res_attrs", results)):
            entries = list(op.attributes.get(key, ()))
            entries = [entries[position] for position in kept if position < len(entries)]
            if any(len(entry) for entry in entries):
                op.set(key, ir.ArrayAttr.get(entries))
            else:
                op.drop([key])
        if "tied_operands" in op.attributes:
            tied = {result: arguments.index(operand) for result, operand in ties(op).items() if result in results}
            entries = [ir.IntegerAttr.get(ir.IndexType.get(), tied.get(result, -1)) for result in results]
            op.set("tied_operands", ir.ArrayAttr.get(entries))
            op.drop([] if entries else ["tied_operands"])


def case_numbers(op: Op) -> list[int | None]:
    """The number that selects each edge or region; None selects what the others do not. Empty if we cannot tell."""
    assert isinstance(role := op.traits.role, Branch | Choice)
    if role.on != "cases":
        return [-1, 0] if role.on == "condition" else []
    width, count = op.operands[0].type.width, max(len(op.edges), len(op.regions)) - 1
    listed = op.attributes.get("case_values", op.attributes.get("cases", ()))
    if isinstance(listed, ir.DenseElementsAttr) and width not in (1, 8, 16, 32, 64):  # the bindings cannot index these
        spelt = re.fullmatch(r"dense<\[?([-\d, ]+)\]?> :.*", str(listed))
        listed = spelt[1].split(",") if spelt else ()
    if not width or len(listed) != count:
        return []
    half = 1 << width - 1
    return [None, *((int(number) + half) % (2 * half) - half for number in listed)]
