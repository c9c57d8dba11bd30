"""What the text of a loop says about how often it runs."""

import re

from eggfold.ir.hooks import hooks
from eggfold.ir.integers import integer, predicate_of
from eggfold.ir.model import Op, Value, is_inside
from eggfold.ir.schema import For, While


def constant_bounds(loop: Op, role: For) -> tuple[int, int] | None:
    """The lower and upper bound of a loop whose bounds are affine maps, or None unless both are constant."""
    texts = (str(loop.attributes.get(name)) for name in role.maps)
    lower, upper = (re.fullmatch(r"affine_map<\(\) -> \((-?\d+)\)>", text) for text in texts)
    return (int(lower[1]), int(upper[1])) if lower and upper else None


def initial_values(loop: Op) -> list[Value]:
    """The starting values of what a counted loop carries: its last operands."""
    return loop.operands[len(loop.operands) - len(loop.results) :]


def trip_count(loop: Op) -> int | None:
    role = loop.traits.role
    if not isinstance(role, For):
        counter = hooks("loops").get(loop.dialect)
        return counter.trip_count(loop) if counter else None
    if role.bounds != "operands" or role.unsigned in loop.attributes:
        return None
    lower, upper, step = map(integer, loop.operands[:3])
    return None if lower is None or upper is None or not step or step < 0 else max(0, -((lower - upper) // step))


def counts_to_a_bound(loop: Op) -> bool:
    """Whether a `while` loop certainly ends: it has a known trip count, or is `while (i < n) i += 1` with n
    invariant."""
    assert isinstance(role := loop.traits.role, While)
    if trip_count(loop) is not None:
        return True
    if not role.forwards or [len(region) for region in loop.regions] != [1, 1]:
        return False
    (before,), (after,) = loop.regions
    condition, *forwarded = before.ops[-1].operands
    test = condition.op
    if not test or test.traits.meaning != "arith.cmpi" or is_inside(test.operands[1], loop):
        return False
    counter = test.operands[0]
    if counter.owner is not before or predicate_of(test) not in ("slt", "ult"):
        return False
    step = after.ops[-1].operands[before.args.index(counter)].op
    if not step or step.traits.meaning != "arith.addi":
        return False
    counters = [counter, *(arg for arg, value in zip(after.args, forwarded, strict=True) if value is counter)]
    return any(a in counters and integer(b) == 1 for a, b in (step.operands, step.operands[::-1]))
