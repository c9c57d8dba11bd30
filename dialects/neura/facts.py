"""Facts about functions whose ops embed operands, or that run in sweeps.

In a dataflow graph the term of a value stands for its clock and its payload together. The payload alone is a second
term, in which gates do not show, and in which phis and reserves are phis like those of any loop.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from iree.compiler import ir

from eggfold.dialects.neura.clocks import ALWAYS, Clocks
from eggfold.dialects.neura.dataflow import is_dataflow, kind_of, payload_type
from eggfold.dialects.neura.lists import Lists, guards_of_stores
from eggfold.dialects.neura.operands import (
    LITERAL,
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
from eggfold.engine.encode.terms import UNION
from eggfold.ir.integers import integer_in
from eggfold.ir.model import Op, Type, Value
from eggfold.ir.tables import Effect
from eggfold.rules.language.literals import float_in


def describe(encoding: Encoding, phis: Phis, pure: PureOps) -> None:
    for function in kernels(encoding.program):
        ops = body_of(function)
        kernel = Sweeps(encoding, pure, function, phis) if is_dataflow(function) else Kernel(encoding, pure, function)
        clocks = kernel.describe()
        if (OPERAND, 2) in pure.signatures:
            lists = Lists(encoding, pure, clocks, kernel.clock)
            guards = guards_of_stores(ops)
            for op in ops:
                if op.operands and (helper := op.operands[0].op) and helper.name == OPERANDS:
                    lists.offer(op, helper)
                    if op in guards:
                        lists.offer_guard(op, helper)


class Kernel:
    """The payloads of a function in which every value is always valid."""

    def __init__(self, encoding: Encoding, pure: PureOps, function: Op) -> None:
        self.encoding, self.terms, self.pure, self.function = encoding, encoding.terms, pure, function
        self.ops, self.handle = body_of(function), encoding.handle
        self.payloads: dict[Value, int] = {}
        self.types: dict[Type, Type] = {}  # of values -> of their payloads
        self.clock_numbers: dict[int, int] = {}

    def describe(self) -> Clocks | None:
        self.describe_literals()
        # A promoted argument must stay a constant, so the argument itself gets no clock.
        values = [argument for block in self.function.regions[0][1:] for argument in block.args]
        for op in (op for op in self.ops if len(op.results) == 1 and not op.traits.helper):
            if computed := self.computed(op):
                self.terms.fact(UNION, self.payload(op.results[0]), computed)
            values += op.results
        for value in values:
            self.describe_value(value, ALWAYS)
        self.describe_clocks()
        return None

    def describe_literals(self) -> None:
        for literal in (op for op in self.ops if op.name == LITERAL):
            (result,), attribute = literal.results, literal.attributes["value"]
            if isinstance(attribute, ir.IntegerAttr | ir.BoolAttr | ir.FloatAttr):
                type_ = self.encoding.program.types[attribute.type]
                number = float_in(attribute, type_) if type_.is_float else integer_in(attribute, type_.width or 1)
                if number is not None and type_.width:
                    self.payloads[result] = self.encoding.constants.number(type_, number)
            for argument in literal.operands:
                self.payloads[result] = self.payload(argument)
                self.terms.fact("Carries", self.handle(argument), self.payload(argument))
            self.terms.fact("Spells", self.handle(result), self.payload(result))

    def describe_clocks(self) -> None:
        """States which payloads the program has, and each clock at each type. Call it after every `describe_value`."""
        always, type_ = self.clock(ALWAYS), self.encoding.constants.type
        for payload in self.payloads.values():
            self.terms.fact("Written", payload)
        for clock, (own, held) in product(self.clock_numbers.values(), self.carriers()):
            self.terms.fact("Clock", clock, always, type_(held), type_(own))

    def carriers(self) -> Iterable[tuple[Type, Type]]:
        """The type of each value that carries a payload, with the payload's type."""
        return self.types.items()

    def clock(self, formula: int) -> int:
        return self.clock_numbers.setdefault(formula, self.terms.number((self.function, formula)))

    def describe_value(self, value: Value, formula: int) -> None:
        handle, type_ = self.handle(value), self.encoding.constants.type(value.type)
        self.terms.fact("Ticks", handle, type_, self.clock(formula))
        self.terms.fact("Carries", handle, self.payload(value))
        self.terms.fact("type-of", handle, type_)

    def payload_type(self, value: Value) -> Type:
        return self.types.setdefault(value.type, value.type)

    def payload(self, value: Value) -> int:
        if value not in self.payloads:
            self.set_payload(value, self.terms.generic("payload", [self.handle(value)]))
        return self.payloads[value]

    def set_payload(self, value: Value, payload: int) -> None:
        self.payloads[value] = payload
        if not is_literal(value):
            self.terms.fact("type-of", payload, self.encoding.constants.type(self.payload_type(value)))

    def computed(self, op: Op) -> int | None:
        """The term for the payload of a pure op, which its definition matches if it has one."""
        operands, constants = operands_of(op), self.encoding.constants
        if kind_of(op) == "constant" and len(operands) == 1:
            return self.payload(operands[0])
        if kind_of(op) not in ("ordinary", "negation") or op.effect is not Effect.PURE or op.regions:
            return None
        payloads = [self.payload(each) for each in operands]
        signature, constructor = self.pure.signatures.get((op.name, len(operands)), (None, ""))
        if not signature or (values := self.pure.vocabulary.values(op, signature)) is None:
            return self.terms.generic(("payload", self.pure.form(op)), payloads)
        attributes = map(constants.attribute, map(op.attributes.get, signature.attributes), values)
        return self.terms.node(constructor, constants.type(self.payload_type(op.results[0])), *payloads, *attributes)


class Sweeps(Kernel):
    """The payloads and clocks of a dataflow graph."""

    def __init__(self, encoding: Encoding, pure: PureOps, function: Op, phis: Phis) -> None:
        super().__init__(encoding, pure, function)
        self.phis, ops = phis, self.ops
        self.dataflow = next(filter(None, (op.traits.dataflow for op in ops)))
        self.edges: dict[Value, list[Op]] = {each: [] for op in ops if kind_of(op) == "reserve" for each in op.results}
        for op in ops:
            if kind_of(op) == "back_edge" and len(op.operands) == 2 and op.operands[1] in self.edges:
                self.edges[op.operands[1]].append(op)
        self.clocks = Clocks(ops, self.edges)

    def describe(self) -> Clocks:
        self.describe_literals()
        for reserve in self.edges:
            self.set_payload(reserve, self.terms.leaf())
        for op in self.ops:
            if len(op.results) == 1 and kind_of(op):
                self.define(op, result := op.results[0])
                # Only a reserve can stand for a reserve, so its clock gets a number that no other value has.
                self.describe_value(result, ~self.clocks.of(result) if result in self.edges else self.clocks.of(result))
        for reserve, edges in self.edges.items():
            self.meet("Delayed", reserve, [edge.operands[0] for edge in edges])
        for own, _ in self.carriers():
            self.terms.fact("First", self.clock(self.clocks.first), self.encoding.constants.type(own))
        self.clock_numbers = {formula: number for formula, number in self.clock_numbers.items() if formula >= 0}
        self.describe_clocks()
        self.encoding.rings.edges |= self.edges
        if any(kind_of(op) == "when_idle" for op in self.ops):
            by_clock = defaultdict(list)
            for edge in (edge for edges in self.edges.values() for edge in edges):
                by_clock[self.clocks.of(edge.operands[0])].append(edge)
            self.encoding.rings.vital += by_clock.values()
        return self.clocks

    def carriers(self) -> Iterable[tuple[Type, Type]]:
        return [(own, held) for own, held in self.types.items() if own is not held]

    def payload_type(self, value: Value) -> Type:
        if value.type not in self.types:
            self.types[value.type] = self.encoding.program.types.parse(payload_type(value.type, self.dataflow))
        return self.types[value.type]

    def define(self, op: Op, result: Value) -> None:
        handle, operands, clocks = self.handle, operands_of(op), self.clocks
        match kind_of(op), operands:
            case "gate", [source, condition]:
                self.set_payload(result, self.payload(source))
                self.terms.fact("Gated", handle(result), handle(source))
                if (outer := clocks.of(condition)) == clocks.of_all(operands) != clocks.of(result):
                    self.terms.fact("Branches", self.clock(outer), handle(condition), self.clock(clocks.of(result)))
            case "once", [source]:
                self.set_payload(result, self.payload(source))
                if trigger := sole_trigger(source):
                    self.terms.fact("Grants", self.encoding.number(op), handle(trigger))
            case "phi", _:
                self.set_payload(result, self.terms.leaf())
                self.meet("Phi", result, operands)
            case _ if computed := self.computed(op):
                self.set_payload(result, computed)

    def meet(self, kind: str, value: Value, sources: list[Value]) -> None:
        """Two phis are at one point if each of their sources is valid in the same sweeps."""
        if sources:
            point = self.clocks, value.type, *map(self.clocks.of, sources)
            supplies = [(self.payload(source), ()) for source in sources]
            self.phis.add(kind, self.payloads[value], point, supplies, loops=kind != "Phi")
