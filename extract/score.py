"""What a whole program costs."""

import math
from typing import NamedTuple

from eggfold.extract.cost import CostModel
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.counts import signature_of
from eggfold.ir.analysis.symbols import is_symbol, name_of
from eggfold.ir.model import Block, Op, Program, Value
from eggfold.ir.schema import Call, For, Global, While


class Score(NamedTuple):
    """Smaller is better. The rest break ties of cost."""

    cost: float
    ops: int
    values: int
    uses: int


def is_helper(value: Value) -> bool:
    return value.op is not None and value.op.traits.helper


def loop_depths(root: Op, cost: CostModel) -> dict[Block, int]:
    """The number of loops around each block, outer blocks first."""
    depths: dict[Block, int] = {}
    pending = [(root, 0)]
    for op, depth in pending:
        depth += isinstance(op.traits.role, For | While)
        for region in op.regions:
            inner = Cfg(region).loop_depths() if cost.counts_loops and len(region) > 1 else {}
            for block in region:
                depths[block] = depth + inner.get(block, 0)
                pending += [(each, depths[block]) for each in block.ops if each.regions]
    return depths


def score(program: Program, cost: CostModel) -> Score:
    """An argument or result of a private function is paid for there, and again at each call."""
    file, costs = cost.file, []
    ops = values = uses = 0
    signatures: dict[str, float] = {}
    called = []
    for block, depth in loop_depths(program.root, cost).items():
        values += len(block.args) + sum([len(op.results) for op in block.ops])
        uses += sum([len(op.operands) for op in block.ops])
        written = [op for op in block.ops if not op.traits.helper]
        if len(written) < len(block.ops):  # an embedded operand is no use
            uses -= sum(map(is_helper, (value for op in block.ops if op.traits.helper for value in op.operands)))
        ops += len(written)
        costs += [file.default] * len(written) if cost.is_flat else [cost.of_op(op, depth) for op in written]
        for op in written:
            role = op.traits.role
            if op.regions and any(signature := signature_of(op)) and is_symbol(op):
                costs.append(file.argument * signature[0] + file.result * signature[1])
                signatures[name_of(op)] = costs[-1]
            elif type(role) is Call:
                called.append(getattr(op.attributes.get(role.callee), "value", None))
            elif type(role) is Global or (op.traits.definition and not op.traits.definition.executable):
                costs.append(file.global_)
    costs += [signatures.get(name, 0) for name in called if isinstance(name, str)]
    return Score(math.fsum(costs), ops, values, uses)
