"""How often a `stablehlo.while` runs, if it counts as JAX's scans and `fori_loop`s do."""

from eggfold.ir.integers import integer
from eggfold.ir.model import Op, Value
from eggfold.rules.language.attributes import field_of


def counter_of(loop: Op) -> tuple[int, int, int] | None:
    """The position of the value that goes up by one while it is below a constant, its start, and that constant."""
    if loop.name != "stablehlo.while" or [len(region) for region in loop.regions] != [1, 1]:
        return None
    (condition,), (body,) = loop.regions
    test = condition.ops[-1].operands[0].op
    if not test or test.name != "stablehlo.compare" or test.operands[0].owner is not condition:
        return None
    if field_of(test, "comparison_direction") != "LT" or test.operands[0].type.width < 2:
        return None
    position = condition.args.index(test.operands[0])
    start, bound = integer(loop.operands[position]), integer(test.operands[1])
    if start is None or bound is None or not is_next(body.ops[-1].operands[position], body.args[position]):
        return None
    return position, start, bound


def is_next(value: Value, counter: Value) -> bool:
    operands = value.op.operands if value.op and value.op.name == "stablehlo.add" else []
    return any(a is counter and integer(b) == 1 for a, b in zip(operands, reversed(operands), strict=True))


def trip_count(loop: Op) -> int | None:
    return max(0, counter[2] - counter[1]) if (counter := counter_of(loop)) else None
