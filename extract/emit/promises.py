"""A flag such as `nsw` is one op's promise. It stays only if every value that the op now stands for made it."""

from eggfold.ir.model import Op, Value
from eggfold.ir.tables import Effect

PATTERN_DEPTH = 3


def sources(op: Op) -> set[Value]:
    """The values just above an op. Poison in them reached it already."""
    found: set[Value] = set()
    layer = op.operands
    for _ in range(PATTERN_DEPTH):
        found.update(layer)
        layer = [
            each for value in set(layer) if value.op and value.op.effect is Effect.PURE for each in value.op.operands
        ]
    return found


class Promises:
    def __init__(self) -> None:
        self.cleared: set[Op] = set()

    def inherit(self, value: Value, replaced: Op) -> None:
        """`value` is about to stand for what `replaced` computed."""
        op = value.op
        if not op or not op.operands or op.effect is not Effect.PURE:
            return
        same = op.operands == replaced.operands or (op.traits.commutative and op.operands[::-1] == replaced.operands)
        if op.name == replaced.name and same:
            broken = [
                flag
                for flag in op.traits.flags & op.attributes.keys()
                if str(op.attributes.get(flag)) != str(replaced.attributes.get(flag))
            ]
            if broken:
                op.drop(broken)
            return
        trusted, pending = sources(replaced), [value]
        while pending:
            value = pending.pop()
            if value not in trusted and (op := value.op) and op.effect is Effect.PURE and op not in self.cleared:
                op.drop(op.traits.flags)
                pending += op.operands
                if trusted.isdisjoint(op.operands):
                    self.cleared.add(op)
