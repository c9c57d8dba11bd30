"""Moves what does not change in a loop out of it, for a cost model that counts trips."""

import math

from eggfold.extract.memory import tensor_bytes
from eggfold.ir.analysis.flows import is_structured
from eggfold.ir.analysis.loops import trip_count
from eggfold.ir.analysis.speculation import is_speculatable
from eggfold.ir.model import Block, Op, Program, inputs_of, walk
from eggfold.ir.schema import For, While
from eggfold.ir.work import expands


def move_invariants(program: Program, frozen: set[Op], cap: float) -> None:
    """Hoists invariant ops out of loops, but none of over `cap` bytes: a hoisted value is held for the whole loop."""
    for loop in reversed(walk(program.root)):
        is_loop = isinstance(loop.traits.role, For | While) and is_structured(loop) and loop.traits.open
        if is_loop and loop.block and loop not in frozen and trip_count(loop) != 0:
            for (block,) in loop.regions:
                if moved := invariants(block, cap):
                    block.ops = [op for op in block.ops if op not in moved]
                    loop.block.insert(loop.block.ops.index(loop), list(moved))


def invariants(block: Block, cap: float) -> dict[Op, None]:
    """The ops to hoist from a loop's block. One that expands a value, like a broadcast, fuses into its user, so it is
    hoisted only with a user."""
    able: dict[Op, None] = {}
    for op in block.ops[:-1]:
        fits = bool(op.results) and (cap == math.inf or tensor_bytes(op.results) <= cap)
        if fits and is_speculatable(op) and all(v.block is not block or v.op in able for v in inputs_of(op)):
            able[op] = None
    needed: set[Op | None] = set()
    for op in reversed(able):
        if op in needed or len(op.operands) > 1 or not expands(op):
            needed.update([op, *(value.op for value in inputs_of(op))])
    return {op: None for op in able if op in needed}
