"""The types that the scalar reference ops, those of `arith` and `math`, take and give."""

import re
from collections.abc import Sequence

from eggfold.ir.model import Type

FLOATS = ("f32", "f16", "bf16", "f64")
TO_FLOAT, FROM_FLOAT = ("sitofp", "uitofp"), ("fptosi", "fptoui", "cmpf")
CASTS = ("extsi", "extui", "trunci", "index_cast", "index_castui", "extf", "truncf", "bitcast", *TO_FLOAT, *FROM_FLOAT)
TESTS = ("cmpi", "cmpf", "isnan", "isinf", "isfinite")  # these give i1


def is_number(type_: str) -> bool:
    return type_ in (*FLOATS, "index") or bool(re.fullmatch(r"i[1-9]\d*", type_))


def is_well_typed(op: str, result: Type, operands: Sequence[Type]) -> bool:
    name, types = op.partition(".")[2], [result, *operands]
    if not operands or not all(is_number(each.scalar.text) for each in types):
        return False
    if name == "select" and not operands[0].element:  # one condition may stand for all elements
        types.pop(1)
    if len({(type(each.handle) if each.element else None, each.shape) for each in types}) > 1:
        return False
    gives, *takes = (each.scalar.text for each in (result, *operands))
    if name == "select":
        return takes == ["i1", gives, gives]
    if name == "fpowi":
        return gives == takes[0] in FLOATS and takes[1] not in FLOATS
    is_alike = name in CASTS or {*takes} == {takes[0] if name in TESTS else gives}
    return is_alike and (name not in TESTS or gives == "i1") and is_valid(op, gives, takes[0])


def width_of(type_: str) -> int:
    return 64 if type_ == "index" else int(type_.lstrip("bfi"))


def is_valid(name: str, result: str, operand: str) -> bool:
    """Whether the op takes this operand type to this result type."""
    dialect, _, name = name.partition(".")
    floats = (operand in FLOATS, result in FLOATS)
    if dialect == "math":
        return floats[0] != (name in ("absi", "ctlz", "cttz", "ctpop", "ipowi"))
    if dialect != "arith":
        return not floats[0] and (dialect != "index" or operand == "index")
    indexes, grows = (operand == "index") + (result == "index"), width_of(result) - width_of(operand)
    if name == "select":
        return True
    if name == "bitcast":
        return not indexes and not grows
    if name.startswith("index_cast"):
        return indexes == 1 and not any(floats)
    if name in (*TO_FLOAT, *FROM_FLOAT):
        return not indexes and floats == (name in FROM_FLOAT, name in TO_FLOAT)
    if name in CASTS and (indexes or (grows <= 0 if name.startswith("ext") else grows >= 0)):
        return False
    return floats == (name.endswith("f"),) * 2
