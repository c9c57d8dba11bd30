"""What the text of a loop says about how often it runs."""

import re

from iree.compiler import ir

from eggfold.ir.model import Block, Op, Value
from eggfold.ir.schema import Constant, While

SIGNED_LESS, UNSIGNED_LESS = 2, 6


def meaning(op: Op) -> str:
    """The `arith` op that this one computes the same as, or its own name."""
    return (op.traits.fields and op.traits.fields.model) or op.name


def integer(value: Value) -> int | None:
    """The signed number that a constant op gives, or gives in each element."""
    op, width = value.op, value.type.width
    if not op or not isinstance(op.traits.role, Constant) or not width or value.type.is_float:
        return None
    return integer_in(op.attributes.get(op.traits.role.value), width)


def integer_in(attribute: ir.Attribute | None, width: int) -> int | None:
    if isinstance(attribute, ir.DenseElementsAttr) and attribute.is_splat:
        attribute = attribute.get_splat_value()
    if not isinstance(attribute, ir.IntegerAttr | ir.BoolAttr):
        return None
    if isinstance(attribute, ir.IntegerAttr) and getattr(attribute.type, "width", width) != width:
        return None
    half = 1 << width - 1
    return (int(attribute.value) + half) % (2 * half) - half


def constant_bounds(loop: Op) -> tuple[int, int] | None:
    """Of a loop whose bounds are affine maps."""
    texts = (str(loop.attributes.get(name)) for name in ("lowerBoundMap", "upperBoundMap"))
    lower, upper = (re.fullmatch(r"affine_map<\(\) -> \((-?\d+)\)>", text) for text in texts)
    return (int(lower[1]), int(upper[1])) if lower and upper else None


def is_inside(value: Value, op: Op) -> bool:
    block: Block | None = value.block
    while block and block.parent is not op:
        block = block.parent.block
    return block is not None


def counts_to_a_bound(loop: Op) -> bool:
    """`while (i < n) i += 1`, with n from outside: it certainly ends."""
    assert isinstance(role := loop.traits.role, While)
    if not role.forwards or [len(region) for region in loop.regions] != [1, 1]:
        return False
    (before,), (after,) = loop.regions
    condition, *forwarded = before.ops[-1].operands
    test = condition.op
    if not test or meaning(test) != "arith.cmpi" or is_inside(test.operands[1], loop):
        return False
    counter = test.operands[0]
    if counter.owner is not before or test.attributes["predicate"].value not in (SIGNED_LESS, UNSIGNED_LESS):
        return False
    step = after.ops[-1].operands[before.args.index(counter)].op
    if not step or meaning(step) != "arith.addi":
        return False
    counters = [counter, *(arg for arg, value in zip(after.args, forwarded, strict=True) if value is counter)]
    return any(a in counters and integer(b) == 1 for a, b in (step.operands, step.operands[::-1]))
