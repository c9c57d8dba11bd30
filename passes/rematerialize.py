"""Computes a tensor again inside a loop or a branch, where sharing it would keep it from fusing.

A back end fuses ops within one block only. So a tensor that a region takes from outside is stored and read back, even
if it is a mere broadcast.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from eggfold.extract.memory import tensor_bytes
from eggfold.extract.work import work_of_op
from eggfold.ir.analysis.speculation import is_speculatable
from eggfold.ir.editing.edits import copy_of
from eggfold.ir.model import Block, Op, Program, Value, walk
from eggfold.ir.schema import Choice
from eggfold.ir.work import expands

LEAST_BYTES = 1 << 14  # a smaller tensor is stored in about the time of a launch


def rematerialize(program: Program, frozen: Collection[Op], written_in: Mapping[Op, Collection[Block | None]]) -> bool:
    """Copies a broadcast into each region that reads it, and an elementwise op back into a branch that had its own.
    `written_in` has the blocks of the ops that an op was merged from. Returns whether anything was copied."""
    ops, users = walk(program.root), defaultdict[Value, list[Op]](list)
    for op in ops:
        for value in op.operands:
            users[value].append(op)
    copies: dict[tuple[Value, Block], Value] = {}

    def local(value: Value, user: Op, block: Block) -> Value:
        """What `user` should read in place of this value."""
        op = value.op
        if not op or op.block is block or not is_fusible(op):
            return value
        was_here = isinstance(block.parent.traits.role, Choice) and block in written_in.get(op, ())
        is_stored = not all(can_fuse(each) for each in users[value] if each.block is op.block)
        if not (is_broadcast(op) or (was_here and not is_stored)):
            return value
        if (value, block) not in copies:
            copy = copy_of(op, [local(each, user, block) for each in op.operands])
            block.insert(block.ops.index(user), [copy])
            copies[value, block] = copy.results[0]
        return copies[value, block]

    for op in ops:
        block, captures = op.block, any(value.block is not op.block for value in op.operands)
        if captures and block and block.parent.traits.open and op not in frozen and can_fuse(op):
            op.operands = [local(value, op, block) for value in op.operands]
    return bool(copies)


def can_fuse(user: Op) -> bool:
    """Whether it can compute its operands as it reads them."""
    return bool(user.results) and ((work := work_of_op(user)).fuses or work.reduces)


def is_fusible(op: Op) -> bool:
    """Whether the op makes a large tensor that its readers could compute."""
    is_large = len(op.results) == 1 and not op.regions and tensor_bytes(op.results) >= LEAST_BYTES
    return is_large and bool(op.operands) and is_speculatable(op) and work_of_op(op).fuses


def is_broadcast(op: Op) -> bool:
    """Whether it only repeats the elements of a smaller tensor, perhaps through reshapes."""
    if len(op.operands) != 1 or (work := work_of_op(op)).flops or not work.fuses:
        return False
    source = op.operands[0].op
    return expands(op) or bool(source and is_broadcast(source))
