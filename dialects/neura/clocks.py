"""The sweeps in which each value of a dataflow graph is valid, as a Boolean function.

Its variables say that this is the first sweep, that a condition's payload is true, or that a reserve is valid. All
reserves are assumed to share one variable, and are split until those that share one have equal back edges. That is an
induction over the sweeps, as no reserve is valid in the first.
"""

from collections.abc import Hashable, Iterable
from functools import reduce

from eggfold.dialects.neura.dataflow import kind_of
from eggfold.dialects.neura.operands import is_literal, operands_of
from eggfold.ir.model import Op, Value

NEVER, ALWAYS = 0, 1
MAX_STEPS = 200_000
MAX_DEPTH = 200


class Formulas:
    """A binary decision diagram. Formulas with the same number are equal, and within the limits the converse holds."""

    def __init__(self) -> None:
        self.nodes = [(-1, NEVER, NEVER), (-1, ALWAYS, ALWAYS)]  # a variable, the formula if it is true, and if not
        self.numbers: dict[tuple[int, int, int], int] = {}
        self.variables: dict[Hashable, int] = {}
        self.known: dict[tuple[int, int, int], int] = {}

    def variable(self, name: Hashable) -> int:
        return self._node(self.variables.setdefault(name, len(self.variables)), ALWAYS, NEVER)

    def all(self, formulas: Iterable[int]) -> int:
        return reduce(lambda result, each: self.choose(each, result, NEVER), formulas, ALWAYS)

    def any(self, formulas: Iterable[int]) -> int:
        return reduce(lambda result, each: self.choose(each, ALWAYS, result), formulas, NEVER)

    def choose(self, test: int, then: int, otherwise: int, depth: int = 0) -> int:
        if test in (NEVER, ALWAYS) or then == otherwise:
            return otherwise if test == NEVER else then
        if then in (ALWAYS, test) and otherwise in (NEVER, test):
            return test
        key = (test, then, otherwise)
        if key not in self.known:
            if depth > MAX_DEPTH or len(self.known) > MAX_STEPS:
                return self.variable(key)  # past the limits, the formula is a new variable
            top = max(self.nodes[each][0] for each in key)
            high, low = zip(*(self.nodes[n][1:] if self.nodes[n][0] == top else (n, n) for n in key), strict=True)
            self.known[key] = self._node(top, *(self.choose(a, b, c, depth + 1) for a, b, c in (high, low)))
        return self.known[key]

    def _node(self, variable: int, high: int, low: int) -> int:
        if high == low:
            return high
        number = self.numbers.setdefault((variable, high, low), len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append((variable, high, low))
        return number


class Clocks:
    def __init__(self, ops: list[Op], edges: dict[Value, list[Op]]) -> None:
        groups = dict.fromkeys(edges, 0)
        while True:
            self._derive(ops, groups)
            split: dict[tuple[int, int], int] = {}
            sent = {reserve: self.formulas.any(self.of(e.operands[0]) for e in edges[reserve]) for reserve in edges}
            refined = {reserve: split.setdefault((groups[reserve], sent[reserve]), len(split)) for reserve in edges}
            if refined == groups:
                return
            groups = refined

    def of(self, value: Value) -> int:
        if value not in self.clocks:
            self.clocks[value] = ALWAYS if is_literal(value) else self.formulas.variable(("valid", value))
        return self.clocks[value]

    @property
    def first(self) -> int:
        return self.formulas.variable("first")

    def of_all(self, values: Iterable[Value]) -> int:
        return self.formulas.all(map(self.of, values))

    def _truth(self, value: Value) -> int:
        """Whether its payload is true. That means nothing in a sweep in which it is not valid."""
        return self.truths[value] if value in self.truths else self.formulas.variable(("true", value))

    def _derive(self, ops: list[Op], groups: dict[Value, int]) -> None:
        formulas = self.formulas = Formulas()
        self.clocks: dict[Value, int] = {}
        self.truths: dict[Value, int] = {}
        conditions = _conditions(ops)
        for op in (op for op in ops if len(op.results) == 1):
            kind, operands, (result,) = kind_of(op), operands_of(op), op.results
            match kind, operands:
                case "reserve", []:
                    self.clocks[result] = formulas.variable(("reserve", groups[result]))
                case "phi", _:
                    self.clocks[result] = formulas.any(map(self.of, operands))
                case "gate", [_, condition]:
                    self.clocks[result] = formulas.all([self.of_all(operands), self._truth(condition)])
                case "once", _:
                    self.clocks[result] = formulas.all([self.of_all(operands), self.first])
                case "ordinary" | "constant" | "negation", _:
                    self.clocks[result] = self.of_all(operands)
            if result in conditions and (source := _source(op)):
                truth = self._truth(source)
                self.truths[result] = formulas.choose(truth, NEVER, ALWAYS) if kind == "negation" else truth


def _source(op: Op) -> Value | None:
    """The operand whose payload it passes on, or negates."""
    match kind_of(op), operands_of(op):
        case ("gate", [source, _]) | ("once" | "constant" | "negation", [source]):
            return source
    return None


def _conditions(ops: list[Op]) -> set[Value]:
    """The values whose truth a gate asks for."""
    found: set[Value] = set()
    for op in reversed(ops):
        if kind_of(op) == "gate":
            found.update(operands_of(op)[1:])
        if not found.isdisjoint(op.results) and (source := _source(op)):
            found.add(source)
    return found
