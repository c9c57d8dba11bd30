"""Facts about functions whose ops embed operands, or that run in sweeps.

In a dataflow graph the term of a value stands for its clock and its payload together. The payload alone is a second
term, in which gates do not show, and in which phis and reserves are phis like those of any loop.
"""

from collections import defaultdict
from functools import reduce

from eggfold.dialects.neura.clocks import Clocks
from eggfold.dialects.neura.dataflow import is_dataflow, kind_of
from eggfold.dialects.neura.operands import (
    DURING,
    LITERAL,
    NO_TYPE,
    OPERAND,
    OPERANDS,
    body_of,
    is_literal,
    kernels,
    operands_of,
    sole_trigger,
)
from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.phis import Phis
from eggfold.engine.encode.pure import PureOps
from eggfold.ir.model import Op, Value
from eggfold.ir.tables import Effect

MAX_OPERANDS = 16  # the lists on offer for one op grow with the square of this
NO_USER = 0  # of a list that is only part of an op's operands


def describe(encoding: Encoding, phis: Phis, pure: PureOps) -> None:
    for function in kernels(encoding.program):
        ops = body_of(function)
        for literal in (op for op in ops if op.name == LITERAL):
            encoding.terms.fact("Literal", encoding.handle(literal.results[0]))
            for argument in literal.operands:
                encoding.terms.fact("Carries", encoding.handle(argument), encoding.handle(literal.results[0]))
        clocks = Sweeps(encoding, phis, pure, ops).describe() if is_dataflow(function) else None
        if (OPERAND, 2) in pure.signatures:
            lists = Lists(encoding, pure, clocks)
            guards = guards_of_stores(ops)
            for op in ops:
                if op.operands and (helper := op.operands[0].op) and helper.name == OPERANDS:
                    lists.offer(op, helper)
                    if op in guards:
                        lists.offer_guard(op, helper)


def guards_of_stores(ops: list[Op]) -> set[Op]:
    """The gates whose condition does nothing but make stores conditional."""
    users = defaultdict(list)
    for op in ops:
        for value in operands_of(op) if not op.traits.helper else ():
            users[value].append(op)
    gates = [op for op in ops if kind_of(op) == "gate" and len(op.results) == 1]
    guards = {gate for gate in gates if all(user.effect is Effect.WRITES for user in users[gate.results[0]])}
    return {gate for gate in guards if guards.issuperset(users[operands_of(gate)[-1]])}


class Sweeps:
    def __init__(self, encoding: Encoding, phis: Phis, pure: PureOps, ops: list[Op]) -> None:
        self.encoding, self.terms, self.phis, self.pure, self.ops = encoding, encoding.terms, phis, pure, ops
        self.edges: dict[Value, list[Op]] = {each: [] for op in ops if kind_of(op) == "reserve" for each in op.results}
        for op in ops:
            if kind_of(op) == "back_edge" and len(op.operands) == 2 and op.operands[1] in self.edges:
                self.edges[op.operands[1]].append(op)
        self.clocks = Clocks(ops, self.edges)
        self.payloads = {reserve: self.terms.leaf() for reserve in self.edges}

    def describe(self) -> Clocks:
        encoding, fact = self.encoding, self.terms.fact
        for op in self.ops:
            if len(op.results) == 1 and kind_of(op):
                (result,) = op.results
                self.define(op, result)
                # Only a reserve can stand for a reserve.
                sort = self.terms.number((self.clocks, self.clocks.of(result), result.type, result in self.edges))
                fact("Ticks", encoding.handle(result), sort)
                fact("Carries", encoding.handle(result), self.payload(result))
                fact("type-of", encoding.handle(result), encoding.constants.type(result.type))
        for reserve, edges in self.edges.items():
            self.meet("Delayed", reserve, [edge.operands[0] for edge in edges])
        encoding.rings.edges |= self.edges
        if any(kind_of(op) == "when_idle" for op in self.ops):
            by_clock = defaultdict(list)
            for edge in (edge for edges in self.edges.values() for edge in edges):
                by_clock[self.clocks.of(edge.operands[0])].append(edge)
            encoding.rings.vital += by_clock.values()
        return self.clocks

    def payload(self, value: Value) -> int:
        if value not in self.payloads:
            handle = self.encoding.handle(value)
            self.payloads[value] = handle if is_literal(value) else self.terms.generic("payload", [handle])
        return self.payloads[value]

    def define(self, op: Op, result: Value) -> None:
        handle, operands = self.encoding.handle, operands_of(op)
        match kind_of(op), operands:
            case "gate", [source, _]:
                self.payloads[result] = self.payload(source)
                self.terms.fact("Gated", handle(result), handle(source))
            case "once" | "constant", [source]:
                self.payloads[result] = self.payload(source)
                if trigger := sole_trigger(source):
                    self.terms.fact("Grants", self.encoding.number(op), handle(trigger))
            case "phi", _:
                self.payloads[result] = self.terms.leaf()
                self.meet("Phi", result, operands)
            case "ordinary" | "negation", _ if op.effect is Effect.PURE and not op.regions:
                form = "payload", self.pure.form(op)
                self.payloads[result] = self.terms.generic(form, [self.payload(each) for each in operands])

    def meet(self, kind: str, value: Value, sources: list[Value]) -> None:
        """Two phis are at one point if each of their sources is valid in the same sweeps."""
        if sources:
            point = self.clocks, value.type, *map(self.clocks.of, sources)
            supplies = [(self.payload(source), ()) for source in sources]
            self.phis.add(kind, self.payloads[value], point, supplies, loops=kind != "Phi")


class Lists:
    """The parts from which rules make other operand lists. With no clocks, every value is always valid."""

    def __init__(self, encoding: Encoding, pure: PureOps, clocks: Clocks | None) -> None:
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
                self.terms.fact("Guards", *fields, self.terms.number((self.clocks, clock)))

    def offer_triggers(self, whole: int, user: int, values: list[Value]) -> None:
        if not self.clocks or not self.during or len(values) < 2:
            return
        clock = self.clocks.of_all(values)
        number = self.terms.number((self.clocks, clock))
        sampled = [self.terms.node(self.during, self.type, self.handle(value), number) for value in values]
        for position, value in enumerate(values):
            if self.clocks.of(value) == clock:
                rest = self.chain(sampled[:position] + sampled[position + 1 :])
                self.terms.fact("Triggers", whole, user, position, self.handle(value), rest)

    def chain(self, handles: list[int]) -> int:
        return reduce(lambda rest, x: self.terms.node(self.operand, self.type, x, rest, 0, NO_USER), reversed(handles))
