"""The signature of a function, and of its calls."""

from collections.abc import Callable

from iree.compiler import ir

from eggfold.ir.attributes import drop_summaries, set_positional
from eggfold.ir.hooks import hooks
from eggfold.ir.model import TIED, Block, Op, Type, Value, ties
from eggfold.ir.schema import Call, Function, Return


def has_body(op: Op) -> bool:
    return bool(op.regions and op.regions[0])


def function_of(block: Block) -> Op:
    """The nearest function around the block, or else the outermost module."""
    while not isinstance(block.parent.traits.role, Function) and block.parent.block:
        block = block.parent.block
    return block.parent


def returns_of(function: Op) -> list[Op]:
    return [end for block in function.regions[0] if block.ops and is_return(end := block.ops[-1])]


def returns_plainly(function: Op) -> bool:
    """Whether all returns give the same number of values, and no unknown terminator hands results back."""
    exits = [end for block in function.regions[0] if block.ops and not (end := block.ops[-1]).edges]
    unknown = any(op.operands and not is_return(op) for op in exits)
    return not unknown and len({len(op.operands) for op in exits if is_return(op)}) < 2


def call_test(function: Op) -> Callable[[Op], bool]:
    """A test of whether a call's operands and results fit this symbol."""
    if not (is_function := isinstance(function.traits.role, Function)) or not has_body(function):
        return lambda _: is_function

    def types(values: list[Value]) -> list[Type]:
        return [value.type for value in values]

    arguments, returns = types(function.regions[0][0].args), returns_of(function)
    results = types(returns[-1].operands) if returns else None

    def fits(call: Op) -> bool:
        passed = types(call.operands)
        takes = passed == arguments or (passed[: len(arguments)] == arguments and is_variadic(function))
        return takes and (results is None or types(call.results) == results)

    return fits


def is_return(op: Op) -> bool:
    return type(op.traits.role) is Return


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
