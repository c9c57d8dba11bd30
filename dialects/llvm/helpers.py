"""An op may name its block, so that others can take the block's address. The name must outlive the block's code."""

from collections.abc import Iterator
from contextlib import contextmanager

from eggfold.ir.model import Block, Op, Program, walk


@contextmanager
def opened(program: Program) -> Iterator[None]:
    names = program.tables.labels.keys() & program.examples.keys()
    labels = {op: op.parent for op in (walk(program.root) if names else ()) if op.name in names and op.parent}
    yield
    restore_labels(labels, program)


def restore_labels(labels: dict[Op, Op], program: Program) -> None:
    """Nothing can jump to one whose block has gone or joined the entry, so it gets a block that is never reached."""
    placed = {op for function in set(labels.values()) for block in function.regions[0][1:] for op in block.ops}
    for label, function in labels.items():
        if label not in placed:
            entry, block = function.regions[0][0], Block(function)
            entry.ops = [op for op in entry.ops if op is not label]
            block.set_ops([label, program.make(program.tables.labels[label.name], [], {})])
            function.regions[0].append(block)
