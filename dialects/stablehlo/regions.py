"""The two regions of a `select_and_scatter` as the field `winner`, a direction of comparison, and back.

Only the gradient of a pooling has a term: it selects by one comparison, scatters by adding, and has no padding.
"""

from collections.abc import Callable, Sequence
from typing import Any

from iree.compiler import ir

from eggfold.ir.model import Block, Op, Type, Types, Value
from eggfold.rules.language.attributes import field_of
from eggfold.rules.language.attributes import read as read_attribute
from eggfold.tensor.taps import DIRECTIONS

WINDOW = ("window_dimensions", "window_strides")


def only_op(region: Sequence[Block], name: str) -> Op | None:
    """The op of this name that the region applies to its arguments, if that is all that it does."""
    if len(region) != 1 or len(region[0].ops) != 2:
        return None
    op, end = region[0].ops
    return op if op.name == name and op.operands == region[0].args and end.operands == op.results else None


def read(op: Op) -> tuple[Any, ...] | None:
    compare, add = map(only_op, op.regions, ("stablehlo.compare", "stablehlo.add"))
    padding = read_attribute(op.attributes["padding"], "matrix") if "padding" in op.attributes else ()
    if not (compare and add) or any(map(any, padding)) or not set(op.attributes) <= {"padding", *WINDOW}:
        return None
    is_plain = field_of(compare, "compare_type") == "FLOAT" and add.results[0].type is op.operands[-1].type
    values = *(field_of(op, name) for name in WINDOW), field_of(compare, "comparison_direction")
    is_own_type = compare.operands[0].type is op.operands[-1].type
    return values if is_plain and is_own_type and values[0] and values[-1] in DIRECTIONS else None


def can_build(name: str, result: Type, values: Sequence[Any]) -> bool:
    return True


def build(op: Op, values: Sequence[Any], new_op: Callable[..., Op]) -> Op:
    scalar, boolean = op.operands[-1].type, Types().parse("tensor<i1>")

    def region(name: str, attributes: dict[str, ir.Attribute], result: Type) -> list[Block]:
        block = Block(op)
        block.args = [Value(scalar, None, block) for _ in range(2)]
        applied = new_op(name, list(block.args), attributes, result)
        block.set_ops([applied, new_op("stablehlo.return", list(applied.results), {})])
        return [block]

    direction = {"comparison_direction": ir.Attribute.parse(f"#stablehlo<comparison_direction {values[-1]}>")}
    op.regions = region("stablehlo.compare", direction, boolean), region("stablehlo.add", {}, scalar)
    return op
