"""Which inputs are safe on IREE's runtime. It checks no bounds and tracks no poison, so a call that is undefined gives
some result, and two modules could seem to differ."""

import re
from dataclasses import dataclass

from eggfold.ir.integers import unsplat
from eggfold.ir.model import Op, Program, Value, walk

INDEXING = re.compile(r"gather|scatter|dynamic_|torch_index")
PARTIAL = re.compile(r"(arith|index)\.(\w*div[su]i?|rem[su]i?|sh[lr]\w*)")  # undefined for some right operands
ELEMENTWISE = re.compile(
    r"(arith|math)\..*|stablehlo\.(add|subtract|multiply|divide|maximum|minimum|negate|abs|select)"
)
COPIES = ("flow.tensor.clone", "hal.tensor.import", "hal.tensor.export", "hal.tensor.barrier")


@dataclass(frozen=True, slots=True)
class Limits:
    integers: str | None  # the name of an op for which integers must stay small
    sizes: str | None  # the name of an op for which all dynamic sizes must be equal
    are_independent: bool  # whether each argument may have dynamic sizes of its own


def limits_of(program: Program) -> Limits:
    ops = walk(program.root)
    with program.inside():
        integers = next((op.name for op in ops if needs_small_integers(op)), None)
    users = [op for op in ops if any(map(is_dynamic, (*op.operands, *op.results))) and (op.results or op.regions)]
    others = (op.name for op in users if not ELEMENTWISE.fullmatch(op.name) and op.name not in (*COPIES, "tensor.dim"))
    sizes = next(others, None) or next((op.name for op in ops if op.dialect == "stream"), None)
    return Limits(integers, sizes, not sizes and all(sum(map(is_dynamic, set(op.operands))) < 2 for op in users))


def is_dynamic(value: Value) -> bool:
    return -1 in value.type.shape


def needs_small_integers(op: Op) -> bool:
    if PARTIAL.fullmatch(op.name):
        source = op.operands[1].op
        return not source or unsplat(source.attributes.get("value")) is None
    makes_index = "cast" in op.name and any(each.type.scalar.text == "index" for each in op.results)
    may_overflow = "none" not in str(op.attributes.get("overflowFlags", "none"))
    takes_index = any(each.type.text == "index" and each.owner and each.owner.parent.isolated for each in op.operands)
    return makes_index or may_overflow or takes_index or bool(INDEXING.search(op.name))
