"""Runs of ops that repeat one pattern, as the layers of a deep model do."""

from collections.abc import Hashable, Iterator
from itertools import groupby
from typing import NamedTuple

from eggfold.ir.analysis.hashing import attributes_of
from eggfold.ir.model import Block, Op

DEPTH = 4  # two ops are alike if they and their operands match to this depth
LEAST_PERIOD = 32  # ops; a shorter pattern is taken several times, so that rules have some to match


class Repeat(NamedTuple):
    """A run in three parts, of which the first and the last are one period long."""

    block: Block
    before: list[Op]
    middle: list[Op]
    after: list[Op]


def kinds_of(ops: list[Op]) -> list[int]:
    """A number for each op, which like ops share. Layers may differ in their weights, and in attributes such as where
    they slice a stack of them."""
    numbers: dict[Hashable, int] = {}

    def label(op: Op) -> Hashable:
        splats = () if op.operands else (each for _, each in attributes_of(op) if getattr(each, "is_splat", False))
        return op.name, *(value.type for value in (*op.operands, *op.results)), *splats

    kinds: dict[Op | None, int] = {op: numbers.setdefault(label(op), len(numbers)) for op in ops}
    for _ in range(DEPTH):
        keys = [(kinds[op], *[kinds.get(value.op) for value in op.operands]) for op in ops]
        kinds = {op: numbers.setdefault(key, len(numbers)) for op, key in zip(ops, keys, strict=True)}
    return list(kinds.values())


def repeats_in(block: Block) -> Iterator[Repeat]:
    """The longest runs in which each op has a like one before it and after it."""
    ops = block.ops
    if len(ops) <= 2 * LEAST_PERIOD:
        return
    latest: dict[int, int] = {}
    following: dict[int, int] = {}  # by an op's place, that of the next like one
    for place, kind in enumerate(kinds_of(ops)):
        if kind in latest:
            following[latest[kind]] = place
        latest[kind] = place
    inner = following.keys() & following.values()
    for is_inner, group in groupby(range(len(ops)), inner.__contains__):
        places = list(group)
        start, end = places[0], places[-1] + 1
        gaps = (following[place] - place for place in places if is_inner and following[place] < end)
        period = max(LEAST_PERIOD, *gaps, 0)
        if is_inner and end - start > 2 * period:
            run = ops[start:end]
            yield Repeat(block, run[:period], run[period:-period], run[-period:])
