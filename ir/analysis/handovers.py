"""The arguments that callers load from globals, and the results that they only store to globals."""

from collections import Counter, defaultdict

from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import is_mutable
from eggfold.ir.model import Op, Value, ties
from eggfold.ir.schema import Store


def stored_value(store: Op) -> Value:
    assert isinstance(store.traits.role, Store)
    return store.operands[store.traits.role.value]


def loaded_arguments(function: Op, analysis: Analysis) -> dict[int, Op]:
    """For each position, a load of a global that some call passes there."""
    tied = ties(function).values()
    return {
        position: operand.op
        for call in analysis.calls[function]
        for position, operand in enumerate(call.operands)
        if operand.op and operand.op in analysis.symbols.accessed and position not in tied
    }


def stored_results(analysis: Analysis) -> dict[tuple[Op, int], list[Op]]:
    """The stores of each (function, result position) that every call only stores, to the same globals, before anything
    else touches those."""
    accessed = analysis.symbols.accessed
    stores = (op for op in accessed if isinstance(op.traits.role, Store))
    blocks = dict.fromkeys(op.block for op in stores if stored_value(op).op in analysis.callee)
    if not blocks:
        return {}
    prompt: dict[Value, list[Op]] = defaultdict(list)  # a result -> its stores that follow the call undisturbed
    for block in filter(None, blocks):
        touched: dict[Op | None, int] = {}  # a call with stores still to come -> the globals touched since it
        waiting = Counter(stored_value(op).op for op in block.ops if op in accessed and not op.results)
        for op in block.ops:
            effects = analysis.of(op)
            if op in accessed and not op.results and (call := stored_value(op).op) in touched:
                if not touched[call] & effects.writes and is_mutable(accessed[op]):
                    prompt[stored_value(op)].append(op)
                waiting[call] -= 1
                if not waiting[call]:
                    del touched[call]
            if effects.touches_globals:
                touched = {call: mask | effects.reads | effects.writes for call, mask in touched.items()}
            if op in analysis.callee and waiting[op]:
                touched[op] = 0

    uses = Counter(value for ops in analysis.symbols.inside.values() for op in ops for value in op.uses())
    found = {}
    for function, calls in analysis.calls.items():
        for position, results in enumerate(zip(*(call.results for call in calls), strict=True)):
            targets = {frozenset(accessed[store] for store in prompt[result]) for result in results}
            if len(targets) == 1 and all(0 < uses[result] == len(prompt[result]) for result in results):
                found[function, position] = [store for result in results for store in prompt[result]]
    return found
