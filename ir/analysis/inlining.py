"""Whether tables and attributes let a function's body stand in place of a call."""

from eggfold.ir.analysis.symbols import Symbols, naming
from eggfold.ir.attributes import meaning, scoped_promises
from eggfold.ir.functions import is_variadic
from eggfold.ir.graphs import reachable
from eggfold.ir.meanings import Meaning
from eggfold.ir.model import Op, spelling, ties
from eggfold.ir.schema import Function

FORBIDDING = (Meaning.NEVER_INLINED, Meaning.COPY, Meaning.FIXES_SIGNATURE, Meaning.PER_RESULT)


def can_inline_body(function: Op, symbols: Symbols) -> bool:
    """Whether the function itself allows inlining, whatever the call."""
    if function not in symbols.inside or symbols.pinned.get(function) is function or is_variadic(function):
        return False
    if meaning(function, *FORBIDDING) or ties(function):
        return False
    return all(can_leave(op, function, symbols) for op in symbols.inside[function])


def can_inline_call(call: Op, caller: Op, symbols: Symbols) -> bool:
    """Whether this call allows inlining, if `can_inline_body` holds of its callee. `caller` holds the call."""
    if not (callee := symbols.callee.get(call)) or meaning(call, *FORBIDDING) or ties(call):
        return False
    if caller.traits.obstacle or caller.block is not callee.block:
        return False
    return context_of(caller) == context_of(callee) and context_of(call).items() <= context_of(caller).items()


def is_in_promising_loop(op: Op) -> bool:
    """Whether the op is in a loop that makes a promise, such as to end, which would spread to a loop inlined there."""
    while (block := op.block) and not isinstance(op.traits.role, Function):
        after = reachable([edge.target for edge in block.edges], lambda each: [edge.target for edge in each.edges])
        if scoped_promises(op) or (block in after and any(scoped_promises(each.ops[-1]) for each in after)):
            return True
        op = block.parent
    return False


def context_of(op: Op) -> dict[str, str]:
    return {name: spelling(value) for name, value in meaning(op, Meaning.CONTEXT).items()}


def can_leave(op: Op, function: Op, symbols: Symbols) -> bool:
    """Whether an op may move out of its function into a caller. One that names an unexplained callee may not: like
    `setjmp`, that may need the frame that it was called from."""
    traits, program = op.traits, symbols.program
    if traits.stays_in_function or traits.obstacle or not op.meets(traits.inlined_when):
        return False
    if traits.effect is None and not program.module.context.is_registered_operation(op.name):
        return False
    target = naming(op, program).target if traits.slot else None
    named = symbols.members[function.parent].get(target) if target and function.parent else None
    return not (named and named.traits.obstacle)
