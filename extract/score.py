"""What a whole program costs."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from iree.compiler import ir

from eggfold.extract.cost import CostModel
from eggfold.extract.fixed import fixities
from eggfold.extract.frequency import frequencies
from eggfold.extract.path_cost import Timing
from eggfold.ir.analysis.counts import signature_of
from eggfold.ir.analysis.symbols import is_symbol, name_of
from eggfold.ir.model import Op, Program, Value, string_of, walk
from eggfold.ir.schema import Call, Function, Global


@dataclass(frozen=True, slots=True, order=True)
class Score:
    """A program's cost, with counts that break ties. Smaller is better."""

    cost: float
    ops: int
    values: int
    uses: int
    functions: dict[Op | None, float] = field(compare=False)  # the share of each in the cost


def is_helper(value: Value) -> bool:
    return value.op is not None and value.op.traits.helper


def signature_price(function: Op, cost: CostModel) -> float:
    """The price of a private function's arguments and results. It is paid in the function, and again at each call."""
    arguments, results = signature_of(function)
    return cost.file.argument * arguments + cost.file.result * results


def timings(program: Program, cost: CostModel) -> dict[Op, Timing]:
    """The timing of each function. Empty unless the cost model prices paths."""
    if not (price := cost.file.path):
        return {}
    functions = (op for op in walk(program.root) if isinstance(op.traits.role, Function) and any(op.regions))
    return {function: Timing.of(function, price) for function in functions}


def score(program: Program, cost: CostModel) -> Score:
    file, costs = cost.file, defaultdict[Op | None, list[float]](list)
    fixed = fixities(program) if file.fixed_factor != 1 else ()
    ops = values = uses = 0
    signatures: dict[str, tuple[Op, float]] = {}
    called = []
    for block, frequency in frequencies(program, cost).items():
        values += len(block.args) + sum([len(op.results) for op in block.ops])
        uses += sum([len(op.operands) for op in block.ops])
        written = [op for op in block.ops if not op.traits.helper]
        if len(written) < len(block.ops):  # an embedded operand is no use
            uses -= sum(map(is_helper, (value for op in block.ops if op.traits.helper for value in op.operands)))
        ops += len(written)
        share, once = costs[frequency.function], frequency.if_fixed(cost)
        if cost.is_flat and not fixed:
            share.append(file.default * frequency.times * len(written))
        else:
            share += [(once if op in fixed else frequency).price(op, cost) for op in written]
        for op in written:
            role = op.traits.role
            if op.regions and is_symbol(op) and (price := signature_price(op, cost)):
                signatures[name_of(op)] = op, price
                costs[op].append(price)
            elif type(role) is Call and isinstance(callee := op.attributes.get(role.callee), ir.FlatSymbolRefAttr):
                called.append(string_of(callee))
            elif type(role) is Global or (op.traits.definition and not op.traits.definition.executable):
                share.append(file.global_)
    for function, price in (signatures[name] for name in called if name in signatures):
        costs[function].append(price)
    for function, timing in timings(program, cost).items():
        costs[function].append(timing.paths.weight * timing.bound())
    total = math.fsum([each for share in costs.values() for each in share])
    return Score(total, ops, values, uses, {function: math.fsum(share) for function, share in costs.items()})
