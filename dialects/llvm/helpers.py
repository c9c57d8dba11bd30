"""What no table can say: that a label outlives its block's code, and that `strictfp` makes floats effects."""

from collections.abc import Iterator
from contextlib import contextmanager

from eggfold.ir.attributes import named
from eggfold.ir.model import Block, Op, Program, walk
from eggfold.ir.schema import Function
from eggfold.ir.tables import Effect


@contextmanager
def opened(program: Program) -> Iterator[None]:
    names = program.tables.labels.keys() & program.examples.keys()
    labels = {op: op.parent for op in (walk(program.root) if names else ()) if op.name in names and op.parent}
    for function in strict_functions(program.root):
        fix_floats(function)
    yield
    restore_labels(labels, program)


def strict_functions(module: Op) -> Iterator[Op]:
    for op in (op for region in module.regions for block in region for op in block.ops if op.regions):
        if not isinstance(op.traits.role, Function):
            yield from strict_functions(op)
        elif op.traits.obstacle and any(
            name.endswith("strictfp") for key in op.attributes for name, _ in named(op, key)
        ):
            yield op


def fix_floats(function: Op) -> None:
    """Each op on floats may read the rounding mode, and raise an exception."""
    for op in walk(function):
        has_floats = any(value.type.scalar.is_float for value in op.operands + op.results)
        if has_floats and op.results and not (op.traits.role or op.regions):
            op.effect = Effect.UNKNOWN


def restore_labels(labels: dict[Op, Op], program: Program) -> None:
    """Nothing can jump to one whose block has gone or joined the entry, so it gets a block that is never reached."""
    placed = {op for function in set(labels.values()) for block in function.regions[0][1:] for op in block.ops}
    for label, function in labels.items():
        if label not in placed:
            entry, block = function.regions[0][0], Block(function)
            entry.ops = [op for op in entry.ops if op is not label]
            block.set_ops([label, program.make(program.tables.labels[label.name], [], {})])
            function.regions[0].append(block)
