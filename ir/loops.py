"""What the text of a loop says about how often it runs."""

import re

from eggfold.ir.integers import integer
from eggfold.ir.model import Op, is_inside
from eggfold.ir.schema import While

SIGNED_LESS, UNSIGNED_LESS = 2, 6


def meaning(op: Op) -> str:
    """The `arith` op that this one computes the same as, or its own name."""
    return (op.traits.fields and op.traits.fields.model) or op.name


def constant_bounds(loop: Op) -> tuple[int, int] | None:
    """Of a loop whose bounds are affine maps."""
    texts = (str(loop.attributes.get(name)) for name in ("lowerBoundMap", "upperBoundMap"))
    lower, upper = (re.fullmatch(r"affine_map<\(\) -> \((-?\d+)\)>", text) for text in texts)
    return (int(lower[1]), int(upper[1])) if lower and upper else None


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
