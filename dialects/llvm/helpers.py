"""What no table can say: that a label outlives its block's code, and what `strictfp` and a module's flags change."""

from collections.abc import Iterator
from contextlib import contextmanager

from eggfold.ir.analysis.twins import can_stand_in
from eggfold.ir.attributes import named
from eggfold.ir.model import MODULE, Block, Op, Program, walk
from eggfold.ir.schema import Function
from eggfold.ir.tables import Effect

INTERPOSITION = "SemanticInterposition"  # the loader may replace any function that is not local


@contextmanager
def opened(program: Program) -> Iterator[None]:
    names = program.tables.labels.keys() & program.examples.keys()
    labels = {op: op.parent for op in (walk(program.root) if names else ()) if op.name in names and op.parent}
    open_module(program.root)
    yield
    restore_labels(labels, program)


def open_module(module: Op) -> None:
    ops = [op for region in module.regions for block in region for op in block.ops]
    flags = "".join(str(op.attributes.get("flags")) for op in ops if op.name == "llvm.module_flags")
    for op in ops:
        if op.name == MODULE:
            open_module(op)
        elif isinstance(op.traits.role, Function):
            if op.traits.obstacle and is_strict(op):
                fix_floats(op)
            if f'"{INTERPOSITION}", 1' in flags and not can_stand_in(op):
                op.traits = op.traits.left_alone(INTERPOSITION)


def is_strict(function: Op) -> bool:
    return any(name.endswith("strictfp") for key in function.attributes for name, _ in named(function, key))


def fix_floats(function: Op) -> None:
    """Each op on floats may read the rounding mode, and raise an exception."""
    for op in walk(function):
        has_floats = any(value.type.scalar.is_float for value in op.operands + op.results)
        if has_floats and op.results and not (op.traits.role or op.regions):
            op.effect = Effect.UNKNOWN


def restore_labels(labels: dict[Op, Op], program: Program) -> None:
    """Gives a new, unreachable block to each label whose block was removed or joined the entry. Nothing jumps to it."""
    placed = {op for function in set(labels.values()) for block in function.regions[0][1:] for op in block.ops}
    for label, function in labels.items():
        if label not in placed:
            entry, block = function.regions[0][0], Block(function)
            entry.ops = [op for op in entry.ops if op is not label]
            block.set_ops([label, program.make(program.tables.labels[label.name], [], {})])
            function.regions[0].append(block)
