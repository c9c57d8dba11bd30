"""The signature of a function, and of its calls."""

from iree.compiler import ir

from eggfold.ir.attributes import drop_summaries, set_positional
from eggfold.ir.hooks import hooks
from eggfold.ir.model import TIED, Op, Type, Value, ties
from eggfold.ir.schema import Call, Function, Return


def has_body(op: Op) -> bool:
    return bool(op.regions and op.regions[0])


def returns_of(function: Op) -> list[Op]:
    ends = (block.ops[-1] for block in function.regions[0] if block.ops)
    return [op for op in ends if is_return(op)]


def returns_plainly(function: Op) -> bool:
    """Whether all returns give the same number of values, and no unknown terminator hands results back."""
    ends = [block.ops[-1] for block in function.regions[0] if block.ops]
    unknown = any(op.operands and not op.edges and not is_return(op) for op in ends)
    return not unknown and len({len(op.operands) for op in returns_of(function)}) < 2


def fits_call(call: Op, function: Op) -> bool:
    if not isinstance(function.traits.role, Function):
        return False
    if not has_body(function):
        return True

    def types(values: list[Value]) -> list[Type]:
        return [value.type for value in values]

    returned = next((op for block in reversed(function.regions[0]) for op in block.ops[-1:] if is_return(op)), None)
    arguments = function.regions[0][0].args
    operands = call.operands[: len(arguments)] if is_variadic(function) else call.operands
    return types(operands) == types(arguments) and (not returned or types(call.results) == types(returned.operands))


def is_return(op: Op) -> bool:
    return isinstance(op.traits.role, Return)


def is_variadic(function: Op) -> bool:
    assert isinstance(role := function.traits.role, Function)
    syntax = hooks("signatures").get(role.type_syntax)
    return bool(syntax and syntax.is_variadic(function.attributes.get(role.type)))


def update_signature(function: Op, calls: list[Op], arguments: list[int], results: list[int], old_count: int) -> None:
    """Updates the type and attributes of a function and its calls, after arguments or results were removed. `arguments`
    and `results` are the old positions that are left, and `old_count` is how many arguments it had."""
    assert isinstance(role := function.traits.role, Function)
    inputs = [value.type.handle for value in function.regions[0][0].args]
    outputs = [value.type.handle for value in returns_of(function)[0].operands]
    if syntax := hooks("signatures").get(role.type_syntax):
        signature = syntax.function_type(inputs, outputs, variadic=is_variadic(function))
    else:
        signature = ir.FunctionType.get(inputs, outputs)
    function.set(role.type, ir.TypeAttr.get(signature))
    for op in (function, *calls):
        drop_summaries(op)
        if isinstance(call := op.traits.role, Call) and call.type and call.type in op.attributes:
            op.set(call.type, function.attributes[role.type])
        extra = range(old_count, len(op.attributes.get("arg_attrs", ())))
        for key, kept in (("arg_attrs", [*arguments, *extra]), ("res_attrs", results)):
            entries = list(op.attributes.get(key, ()))
            set_positional(op, key, [entries[position] for position in kept if position < len(entries)])
        if TIED in op.attributes:
            tied = {result: arguments.index(operand) for result, operand in ties(op).items() if result in results}
            entries = [ir.IntegerAttr.get(ir.IndexType.get(), tied.get(result, -1)) for result in results]
            op.set(TIED, ir.ArrayAttr.get(entries))
            op.drop([] if entries else [TIED])
