"""The integers that constants and switches spell out."""

import re

from iree.compiler import ir

from eggfold.ir.model import Op, Value
from eggfold.ir.schema import Branch, Choice, Constant


def signed(number: int, width: int) -> int:
    half = 1 << width - 1
    return (number + half) % (2 * half) - half


def integer(value: Value) -> int | None:
    """The signed number that a constant op gives, or gives in each element."""
    op, width = value.op, value.type.width
    if not op or not isinstance(op.traits.role, Constant) or not width or value.type.is_float:
        return None
    return integer_in(op.attributes.get(op.traits.role.value), width)


def unsplat(attribute: ir.Attribute | None) -> ir.Attribute | None:
    if isinstance(attribute, ir.DenseElementsAttr) and attribute.is_splat:
        return attribute.get_splat_value()
    return attribute


def integer_in(attribute: ir.Attribute | None, width: int) -> int | None:
    attribute = unsplat(attribute)
    if not isinstance(attribute, ir.IntegerAttr | ir.BoolAttr):
        return None
    if isinstance(attribute, ir.IntegerAttr) and getattr(attribute.type, "width", width) != width:
        return None
    return signed(int(attribute.value), width)


def predicate_of(op: Op) -> str | None:
    """The predicate of an integer comparison, as `arith` spells it, or None for any other op."""
    if op.traits.meaning != "arith.cmpi" or not op.traits.fields:
        return None
    names = dict(enumerate(op.traits.fields.names.get("predicate", ())))
    return names.get(getattr(op.attributes.get("predicate"), "value", -1))


def case_numbers(op: Op) -> list[int | None]:
    """The number that selects each edge or region; None selects what the others do not. Empty if we cannot tell."""
    assert isinstance(role := op.traits.role, Branch | Choice)
    if role.on == "index":
        return [*range(max(len(op.edges), len(op.regions)) - 1), None]
    if role.on != "cases":
        return [-1, 0] if role.on == "condition" else []
    width, count = op.operands[0].type.width, max(len(op.edges), len(op.regions)) - 1
    listed = op.attributes.get(role.cases, ())
    if isinstance(listed, ir.DenseElementsAttr) and width not in (1, 8, 16, 32, 64):  # the bindings cannot index these
        spelt = re.fullmatch(r"dense<\[?([-\d, ]+)\]?> :.*", str(listed))
        listed = spelt[1].split(",") if spelt else ()
    if not width or len(listed) != count:
        return []
    return [None, *(signed(int(number), width) for number in listed)]


def way_taken(op: Op, number: int) -> int:
    """The position of the edge or region that a branch or a choice takes if its condition is this number."""
    cases = case_numbers(op) or [-1, 0]  # true and false, for a condition that is no operand
    return cases.index(number if number in cases else None)


def fits_i64(number: int) -> bool:
    """Whether the number fits egglog's integers, which are signed and have 64 bits."""
    return -(1 << 63) <= number < 1 << 63
