"""Ways to cut something out of a module. A cut may leave uses without a definition, which `stand_ins.mend` repairs.

No cut keeps behaviour, and some give an invalid module. The verifier and the fault's own test decide which stay.
"""

from collections.abc import Callable, Iterator
from functools import partial

from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.flows import Flow, Span, block_flow, is_structured, structured_flows
from eggfold.ir.analysis.symbols import Symbols, is_symbol, paths_in
from eggfold.ir.editing.edits import copy_of, drop_unreachable_blocks, jump_along
from eggfold.ir.functions import has_body, returns_of, update_signature
from eggfold.ir.model import MODULE, SEGMENT_SPELLINGS, Block, Edge, Op, Program, Value, substitute, walk
from eggfold.ir.schema import Branch, Call

Cut = Callable[[], None]
Cuts = Callable[[Program], Iterator[Cut]]  # any run of them can be made together, from the last to the first


def mentions(op: Op, program: Program) -> set[str]:
    return {name for each in op.attributes.values() for path in paths_in(each, program) for name in path}


def symbols(program: Program) -> Iterator[Cut]:
    known = Symbols(program)
    named = {name for op in walk(program.root) for name in mentions(op, program)}
    for op in filter(is_symbol, walk(program.root)[1:]):
        is_recursive = (users := known.references.get(op)) and set(users) <= set(walk(op))
        if is_recursive or op.attributes["sym_name"].value not in named:
            yield partial(replace, op, [])


def ops(program: Program) -> Iterator[Cut]:
    for op in walk(program.root)[1:]:
        assert op.block
        is_terminator = op is op.block.ops[-1] and op.block.parent.name != MODULE and not op.regions
        if not is_terminator and not is_symbol(op):
            yield partial(replace, op, [])


def replace(op: Op, others: list[Op]) -> None:
    assert op.block
    if op in op.block.ops:
        op.block.set_ops([new for old in op.block.ops for new in (others if old is op else [old])])


def paired(values: list[Value], offers: list[Value]) -> dict[Value, Value]:
    """Matched from the end, where ops keep what they pass to a region and get back from it."""
    return {value: offer for value, offer in zip(values[::-1], offers[::-1], strict=False) if value.type is offer.type}


def bodies(program: Program) -> Iterator[Cut]:
    """A loop, a choice or a call gives way to one run of a block of its own."""

    def unwrap(op: Op, holder: Op, index: int) -> None:
        block = copy_of(holder, []).regions[index][0]
        *inner, end = block.ops
        replace(op, inner)
        substitute(program.root, paired(block.args, op.operands) | paired(op.results, end.operands))

    callees = Symbols(program).callee
    for op in (op for op in walk(program.root)[1:] if not is_symbol(op)):
        holder = callees.get(op, op) if isinstance(op.traits.role, Call) else op
        for index, region in enumerate(holder.regions):
            if len(region) == 1 and region[0].ops:
                yield partial(unwrap, op, holder, index)


def branches(program: Program) -> Iterator[Cut]:
    def jump(branch: Op, edge: Edge) -> None:
        replace(branch, [jump_along(branch, edge, program)])
        drop_unreachable_blocks(program.root)

    for op in walk(program.root):
        if isinstance(op.traits.role, Branch) and op.traits.role.jump and len(op.edges) > 1:
            yield from (partial(jump, op, edge) for edge in op.edges)


def jumps(program: Program) -> Iterator[Cut]:
    """A block takes in the block that only it jumps to."""

    def merge(block: Block, region: list[Block]) -> None:
        if block not in region or len(block.edges) != 1 or (edge := block.edges[0]).target is block:
            return
        if sum(each.target is edge.target for other in region for each in other.edges) == 1:
            replace(block.ops[-1], edge.target.ops)
            region.remove(edge.target)
            substitute(program.root, paired(edge.target.args, edge.args or []))

    for region in (region for op in walk(program.root) for region in op.regions):
        yield from (partial(merge, block, region) for block in region if len(block.edges) == 1)


def functions_and_calls(program: Program) -> dict[Op, list[Op]]:
    known = Symbols(program)
    return {
        function: [op for op in known.references[function] if isinstance(op.traits.role, Call)]
        for function in known.functions
        if has_body(function) and returns_of(function) and is_symbol(function)
    }


def without(flow: Flow, position: int) -> list[int]:
    flow.keep(kept := [at for at in range(flow.width) if at != position])
    return kept


def results(program: Program) -> Iterator[Cut]:
    def drop(function: Op, calls: list[Op], position: int) -> None:
        spans = [Span(op, op.operands) for op in returns_of(function)] + [Span(op, op.results) for op in calls]
        count = len(function.regions[0][0].args)
        update_signature(function, calls, list(range(count)), without(Flow([], spans), position), count)

    for function, calls in functions_and_calls(program).items():
        yield from (partial(drop, function, calls, at) for at in range(len(returns_of(function)[0].operands)))


def arguments(program: Program) -> Iterator[Cut]:
    def drop(function: Op, calls: list[Op], position: int) -> None:
        flow = Flow([Span(op, op.operands) for op in calls], [Span(function, function.regions[0][0].args)])
        returned = list(range(len(returns_of(function)[0].operands)))
        update_signature(function, calls, without(flow, position), returned, flow.width)

    for function, calls in functions_and_calls(program).items():
        yield from (partial(drop, function, calls, at) for at in range(len(function.regions[0][0].args)))


def carried_values(program: Program) -> Iterator[Cut]:
    """Of loops and choices, and the arguments of blocks."""

    def flows(op: Op) -> list[Flow]:
        if is_structured(op):
            return structured_flows(op)
        graphs = [(region, Cfg(region)) for region in op.regions if len(region) > 1]
        reached = ((block, cfg) for region, cfg in graphs for block in region if block in cfg.incoming)
        return [flow for block, cfg in reached if (flow := block_flow(block, cfg))]

    def drop(op: Op, index: int, position: int) -> None:
        without(flows(op)[index], position)

    for op in walk(program.root):
        for index, flow in enumerate(flows(op)):
            yield from (partial(drop, op, index, position) for position in range(flow.width))


def endings(program: Program) -> Iterator[Cut]:
    """A function that nothing calls returns early, with the results of an op. A wrong value is then seen at once."""

    def end(function: Op, ending: Op, last: Op) -> None:
        assert (block := last.block)
        if last in block.ops and block in function.regions[0]:
            block.set_ops([*block.ops[: block.ops.index(last) + 1], copy_of(ending, list(last.results))])
            for other in (op for op in returns_of(function) if op.block is not block):
                other.operands = [Value(result.type) for result in last.results]
            drop_unreachable_blocks(function)
            count = len(function.regions[0][0].args)
            update_signature(function, [], list(range(count)), [], count)

    for function, calls in functions_and_calls(program).items():
        inner = [op for block in function.regions[0] for op in block.ops[:-1] if op.results and not calls]
        yield from (partial(end, function, returns_of(function)[0], op) for op in reversed(inner))


def attributes(program: Program) -> Iterator[Cut]:
    """Without its visibility a function is public, and then its callers can go."""
    for op in walk(program.root):
        needed = {*SEGMENT_SPELLINGS, op.traits.slot, getattr(op.traits.role, "type", None)}
        needed |= {"sym_name"} if op is not program.root else set()
        yield from (partial(op.drop, [name]) for name in op.attributes if name not in needed)
