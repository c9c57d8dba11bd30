"""Which ops can neither trap nor give poison, and so may run where the program did not run them."""

from iree.compiler import ir

from eggfold.ir.integers import integer
from eggfold.ir.model import Op, Value, walk
from eggfold.ir.schema import Choice, For, Function
from eggfold.ir.tables import Effect


def is_promise(flag: ir.Attribute) -> bool:
    return not str(flag).endswith("<none>") and getattr(flag, "value", None) != 0


def is_total(op: Op) -> bool:
    """Whether the op can neither trap nor make poison from operands that are not poison, its flags aside."""
    if not (op.traits.divides or op.traits.shifts):
        return True
    amount = integer(op.operands[-1])
    if amount is None:
        return False
    shifts_out = op.traits.shifts and not 0 <= amount < op.operands[-1].type.width
    return not shifts_out and not (op.traits.divides and amount in (0, -1))


def is_speculatable(op: Op) -> bool:
    """Whether the op, with its regions, is safe to run where the program did not run it."""
    if not op.regions:
        return is_safe_alone(op)
    ops = [each for each in walk(op) if each.results or each.regions or each.effect is not Effect.PURE]
    return all(is_safe_alone(each) and _steers_safely(each) for each in ops)


def _steers_safely(op: Op) -> bool:
    """Whether the op's control flow is always defined: it cannot branch on poison, nor loop with a step below one."""
    if isinstance(op.traits.role, Choice):
        return all(map(_is_never_poison, op.operands))
    if isinstance(role := op.traits.role, For):
        steps_up = role.bounds == "operands" and (integer(op.operands[2]) or 0) > 0
        return steps_up and all(map(_is_never_poison, op.operands[:2]))
    return all(len(region) == 1 for region in op.regions)


def _is_never_poison(value: Value, depth: int = 4) -> bool:
    if not (op := value.op):
        function = value.block.parent
        role = function.traits.role
        return isinstance(role, Function) and value.block is function.regions[0][0] and not function.meets(role.private)
    if integer(value) is not None:
        return True
    promises = any(is_promise(op.attributes[flag]) for flag in op.traits.flags & op.attributes.keys())
    plain = op.dialect == "arith" and is_total(op) and not promises and not op.name.startswith("arith.fpto")
    return plain and depth > 0 and all(_is_never_poison(operand, depth - 1) for operand in op.operands)


def is_safe_alone(op: Op) -> bool:
    """Whether the op is safe to run anywhere, its regions aside."""
    traits = op.traits
    if not traits.hoistable or op.effect is not Effect.PURE:
        return False
    if any(-1 in each.type.shape for each in op.results + op.operands):
        return False
    return not traits.divides or is_total(op)
