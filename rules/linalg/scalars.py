"""Which op of `arith` or `math` does to one element what an elementwise reference op does."""

from functools import cache

from eggfold.rules.linalg.nests import CONVERT, Scalar, operand
from eggfold.tensor.operations import OPERATIONS
from eggfold.tensor.types import element_of

COMPARE, SELECT = "stablehlo.compare", "stablehlo.select"
# These give poison, or are undefined, where the reference op gives some number.
PARTIAL = ("arith.divs", "arith.rems", "arith.sh", "math.ipowi")
BITWISE = ("stablehlo.and", "stablehlo.or", "stablehlo.xor")  # any other op on booleans equals one of these
# The `predicate` of `arith.cmpf` and of `arith.cmpi`, for each type and direction of a comparison.
PREDICATES = {
    "FLOAT": {"EQ": 1, "GT": 2, "GE": 3, "LT": 4, "LE": 5, "NE": 13},
    "SIGNED": {"EQ": 0, "NE": 1, "LT": 2, "LE": 3, "GT": 4, "GE": 5},
    "UNSIGNED": {"EQ": 0, "NE": 1, "LT": 6, "LE": 7, "GT": 8, "GE": 9},
}
# By the kinds of operand and result. None narrows to an integer, which is where StableHLO and `arith` may differ.
CONVERSIONS = {
    ("signed", "float"): "arith.sitofp",
    ("boolean", "float"): "arith.uitofp",
    ("boolean", "signed"): "arith.extui",
}
WIDENING, NARROWING = {"float": "arith.extf", "signed": "arith.extsi"}, {"float": "arith.truncf"}


def scalar_op(scalar: Scalar) -> str | None:
    """The op of `arith` or `math` for the expression's last op. None unless the two agree on every value."""
    source, target = element_of(scalar.operands[-1].element), element_of(scalar.element)
    if {source.kind, target.kind} & {"", "unsigned"}:  # `arith` has only signless integers
        return None
    if scalar.op == CONVERT and source.kind != target.kind:
        return CONVERSIONS.get((source.kind, target.kind))
    if scalar.op == CONVERT:
        casts = WIDENING if source.width < target.width else NARROWING if source.width > target.width else {}
        return casts.get(source.kind)
    if scalar.op == COMPARE:
        return ("arith.cmpf" if source.kind == "float" else "arith.cmpi") if scalar.fields[0] in PREDICATES else None
    if scalar.op == SELECT:
        return "arith.select"
    name = OPERATIONS[scalar.op].scalars.get(source.kind)
    is_repeat = source.kind == "boolean" and scalar.op not in BITWISE
    return name if name and not name.startswith(PARTIAL) and not is_repeat else None


def reference_ops() -> list[str]:
    """The elementwise ops that have no attributes."""
    return [name for name, each in OPERATIONS.items() if each.elementwise and name != COMPARE]


@cache
def reference_op(name: str, result: str, *elements: str) -> str | None:
    """The reference op whose scalar op this is, on operands of these element types."""
    operands = tuple(operand(place, each) for place, each in enumerate(elements))
    return next((each for each in reference_ops() if scalar_op(Scalar(each, result, operands)) == name), None)
