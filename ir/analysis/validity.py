"""Checks a program against the dialect tables, since MLIR's verifier knows nothing of unregistered ops."""

from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.model import Op, Program, Value, walk
from eggfold.ir.schema import Function, Global

Fault = tuple[Op, str]


def first_fault(program: Program) -> Fault | None:
    if all(program.module.context.is_registered_operation(name) for name in program.examples):
        return None
    symbols = Symbols(program)
    for function in symbols.functions:
        if fault := dominance_fault(function, set()):
            return fault
    for op in walk(program.root):
        if isinstance(role := op.traits.role, Function | Global) and role.type not in op.attributes:
            return op, f"'{op.name}' has no attribute '{role.type}', where its dialect table says that its type is"
        for edge in op.edges:
            if edge.args is not None and [each.type for each in edge.args] != [each.type for each in edge.target.args]:
                return op, f"'{op.name}' does not pass what its successor takes"
    return next(((op, f"'{op.name}' does not match the signature of its callee") for op in symbols.misfits), None)


def dominance_fault(op: Op, visible: set[Value]) -> Fault | None:
    """The first use inside an op that its definition does not dominate. Order within a block is not checked under an op
    that has no role in the tables, whose regions may be graphs."""
    for region in filter(None, op.regions):
        defined: list[list[Value]] = []  # by each block on the way down the dominator tree
        for block, depth in Cfg(region).preorder():
            visible.difference_update(*defined[depth:])
            defined[depth:] = [block.args + [result for inner in block.ops for result in inner.results]]
            visible.update(block.args if op.traits.role else defined[depth])
            for inner in block.ops:
                if not visible.issuperset(inner.uses()):
                    return inner, f"an operand of '{inner.name}' does not dominate it"
                if fault := dominance_fault(inner, visible):
                    return fault
                visible.update(inner.results)
        visible.difference_update(*defined)
    return None
