"""The facts from which rules make other operand lists for an op, with operands embedded or replaced."""

from collections import defaultdict
from collections.abc import Callable
from functools import reduce

from eggfold.dialects.neura.clocks import Clocks
from eggfold.dialects.neura.dataflow import kind_of
from eggfold.dialects.neura.operands import DURING, NO_TYPE, OPERAND, is_literal, operands_of
from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.pure import PureOps
from eggfold.ir.model import Op, Value
from eggfold.ir.tables import Effect

MAX_OPERANDS = 16  # the lists on offer for one op grow with the square of this
NO_USER = 0  # the `user` field of a list that is only part of an op's operands


def guards_of_stores(ops: list[Op]) -> set[Op]:
    """The gates whose condition does nothing but make stores conditional."""
    users = defaultdict(list)
    for op in ops:
        for value in operands_of(op) if not op.traits.helper else ():
            users[value].append(op)
    gates = [op for op in ops if kind_of(op) == "gate" and len(op.results) == 1]
    guards = {gate for gate in gates if all(user.effect is Effect.WRITES for user in users[gate.results[0]])}
    return {gate for gate in guards if guards.issuperset(users[operands_of(gate)[-1]])}


class Lists:
    """States the facts. Without `clocks`, every value is always valid. `number` gives a clock's integer for rules."""

    def __init__(self, encoding: Encoding, pure: PureOps, clocks: Clocks | None, number: Callable[[int], int]) -> None:
        self.number = number
        self.terms, self.handle, self.clocks = encoding.terms, encoding.handle, clocks
        self.type = encoding.constants.type(encoding.program.types.parse(NO_TYPE))
        self.operand = pure.signatures[OPERAND, 2][1]
        self.during = pure.signatures[DURING, 1][1] if (DURING, 1) in pure.signatures else None

    def offer(self, op: Op, helper: Op) -> None:
        values, whole, user = helper.operands, self.handle(helper.results[0]), self.terms.number(op.name)
        if len(values) > MAX_OPERANDS or (self.clocks and not kind_of(op)):
            return
        if not any(map(is_literal, values)):
            self.offer_triggers(whole, user, values)
        for position, value in enumerate(values):
            others = values[:position] + values[position + 1 :]
            if not (op.traits.embeds and op.traits.embeds.writes(position)) or any(map(is_literal, others)):
                continue
            if not self.clocks or self.clocks.of_all(others) == self.clocks.of_all(values):
                rest = self.chain([self.handle(each) for each in others])
                self.terms.fact("Spare", whole, user, position, self.handle(value), rest)
                self.offer_triggers(rest, NO_USER, others)

    def offer_guard(self, gate: Op, helper: Op) -> None:
        if self.clocks and len(values := helper.operands) == 2:
            clock = self.clocks.of_all(values)
            if self.clocks.of(values[1]) == clock:
                fields = self.handle(helper.results[0]), self.terms.number(gate.name), *map(self.handle, values)
                self.terms.fact("Guards", *fields, self.number(clock))

    def offer_triggers(self, whole: int, user: int, values: list[Value]) -> None:
        if not self.clocks or not self.during or len(values) < 2:
            return
        clock = self.clocks.of_all(values)
        number = self.number(clock)
        sampled = [self.terms.node(self.during, self.type, self.handle(value), number) for value in values]
        for position, value in enumerate(values):
            if self.clocks.of(value) == clock:
                rest = self.chain(sampled[:position] + sampled[position + 1 :])
                self.terms.fact("Triggers", whole, user, position, self.handle(value), rest)

    def chain(self, handles: list[int]) -> int:
        return reduce(lambda rest, x: self.terms.node(self.operand, self.type, x, rest, 0, NO_USER), reversed(handles))
