"""MLIR's verifier knows nothing of unregistered ops, so their tables stand in."""

from eggfold.ir.graphs import Cfg
from eggfold.ir.model import Block, Op, Program, Value, walk
from eggfold.ir.symbols import Symbols

Fault = tuple[Op, str]


def first_fault(program: Program) -> Fault | None:
    if all(program.module.context.is_registered_operation(name) for name in program.examples):
        return None
    symbols = Symbols(program)
    for function in symbols.functions:
        if fault := dominance_fault(function, set()):
            return fault
    for op in walk(program.root):
        for edge in op.edges:
            if edge.args is not None and [each.type for each in edge.args] != [each.type for each in edge.target.args]:
                return op, f"'{op.name}' does not pass what its successor takes"
    return next(((op, f"'{op.name}' does not match the signature of its callee") for op in symbols.misfits), None)


def dominance_fault(op: Op, visible: set[Value]) -> Fault | None:
    """The regions of an op that no table describes may be graphs, where order means nothing."""
    for region in filter(None, op.regions):
        cfg = Cfg(region)
        children: dict[Block, list[Block]] = {block: [] for block in cfg.order}
        for child, dominator in cfg.dominator.items():
            children[dominator].append(child)
        pending: list[Block | list[Value]] = [region[0]]
        while pending:
            if not isinstance(block := pending.pop(), Block):
                visible.difference_update(block)
                continue
            defined = block.args + [result for inner in block.ops for result in inner.results]
            visible.update(block.args if op.traits.role else defined)
            for inner in block.ops:
                if not visible.issuperset(inner.uses()):
                    return inner, f"an operand of '{inner.name}' does not dominate it"
                if fault := dominance_fault(inner, visible):
                    return fault
                visible.update(inner.results)
            pending += [defined, *children[block]]
    return None
