"""A saturated e-graph as plain records, numbered in a way that depends only on the program."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from eggfold.engine.egraph import Class, EGraph
from eggfold.engine.encode.constants import Literal
from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.terms import Row
from eggfold.engine.runner import Record
from eggfold.ir.errors import InputError, InternalError
from eggfold.ir.flags import NO_FLAGS, Flag
from eggfold.ir.model import Op, Type, Value
from eggfold.ir.tables import HELPER_PREFIX
from eggfold.rules.language.literals import float_of
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.rule_set import RuleSet
from eggfold.rules.language.skeleton import as_written
from eggfold.rules.language.vocabulary import Signature
from eggfold.tensor import lazy_numpy as np


class Node(NamedTuple):
    signature: Signature
    type: Type
    children: tuple[int, ...]
    attributes: tuple[int, ...]
    epoch: tuple[int, ...] = ()  # the last operand of a read or an allocation, which is no child


# A node whose operand may stand for its class, by a user's rule that holds one way. It is free, and never written.
REFINEMENT = Signature(f"{HELPER_PREFIX}refinement", 1, ())


@dataclass(slots=True, eq=False)
class Classes:
    encoding: Encoding
    of_handle: list[int]  # a class has the number of its first handle
    constants: dict[int, Literal] = field(default_factory=dict)
    finals: dict[int, Op] = field(default_factory=dict)  # the global that a class is the last value of
    nodes: dict[int, list[Node]] = field(default_factory=lambda: defaultdict(list))
    own: dict[Op, Node] = field(default_factory=dict)  # what each named op was encoded as
    matched: dict[Value, Node] = field(default_factory=dict)  # likewise, for the results of skeleton ops
    refined: set[tuple[Signature, int, int, int]] = field(default_factory=set)
    settled: set[int] = field(default_factory=set)  # the sites that are a constant or one of their operands
    marks: dict[tuple[int, str, tuple[int, ...]], Flag] = field(default_factory=dict)  # by site, op and operands
    conclusions: dict[str, list[tuple[Op, Row]]] = field(default_factory=dict)
    fired: dict[int, list[Rule]] = field(default_factory=lambda: defaultdict(list))
    is_searched: bool = False  # the tensor algebra came to its end

    def of(self, value: Value) -> int | None:
        handle = self.encoding.handles.get(value)
        return None if handle is None else self.of_handle[handle]

    def is_fixed(self, number: int | None) -> bool:
        return number in self.constants or number in self.finals

    def learnt_across_calls(self) -> dict[Value, object]:
        """The arguments and calls' results of which something is known: their facts, or else that they are fixed."""
        fixed = [value for value in self.encoding.values_from_other_functions() if self.is_fixed(self.of(value))]
        return dict[Value, object].fromkeys(fixed, True) | self.encoding.facts_across_calls

    def fused_globals(self) -> list[list[Op]]:
        groups = defaultdict(list)
        for symbol, point in self.encoding.points.items():
            groups[point, self.of_handle[self.encoding.globals[symbol]]].append(symbol)
        return [group for group in groups.values() if len(group) > 1]

    def is_refined(self, number: int, node: Node) -> bool:
        children = node.children or (number,)
        return bool(self.refined) and (node.signature, number, children[0], children[-1]) in self.refined


class Contradiction(Exception):
    """Two different constants became equal."""

    def __init__(self, first: Literal, second: Literal, rules: list[Rule]) -> None:
        self.rules = rules
        self.claim = f"{describe(first)} = {describe(second)}"

    def as_error(self) -> Exception:
        involved = ", ".join(f"'{rule.name}' ({rule.file}:{rule.line})" for rule in self.rules)
        message = f"the rules made two different constants equal: {self.claim}. Involved: {involved or 'none traced'}"
        users = [rule for rule in self.rules if not rule.built_in]
        return InputError(f"{users[0].file}:{users[0].line}: error: {message}") if users else InternalError(message)


def describe(literal: Literal) -> str:
    value = literal.value
    if isinstance(value, int):
        return f"{float_of(value) if literal.type.is_float else value} : {literal.type.text}"
    return value.name if isinstance(value, Op) else str(value)[:60]


def read_classes(egraph: EGraph, encoding: Encoding, rule_set: RuleSet, record: Record) -> "Reader":
    reader = Reader(egraph, encoding, rule_set)
    reader.read_nodes()
    reader.read_own_nodes()
    reader.read_constants()
    reader.read_facts()
    reader.read_sites()
    if record.growth and record.growth[-1] > record.nodes:
        record.nodes, record.classes = record.growth[-1], len(reader.numbers)
    return reader


class Reader:
    def __init__(self, egraph: EGraph, encoding: Encoding, rule_set: RuleSet) -> None:
        self.encoding, self.rule_set, self.rows = encoding, rule_set, egraph.freeze()
        self.integer: Callable[[Class], int] = egraph.egraph.value_to_i64
        self.signatures = {each: as_written(each, encoding.program.tables) for each in rule_set.signatures}
        self.numbers: dict[Class, int] = {}
        self.classes = Classes(encoding, list(range(len(encoding.terms.keys))))
        integer, of_handle, first = self.integer, self.classes.of_handle, self.numbers.setdefault
        loaded = {integer(row.inputs[0]): row.output for row in self.rows("ValueId")}
        for handle in sorted(loaded):
            of_handle[handle] = first(loaded[handle], handle)
        self.types = {row.output: encoding.constants.types[self.integer(row.inputs[0])] for row in self.rows("TypeId")}
        self.read_built_types()

    def read_built_types(self) -> None:
        dims = {row.output: row.inputs for row in self.rows("Dim")}
        for row in self.rows("Tensor"):
            (element, shape), sizes = row.inputs, []
            while shape in dims:
                size, shape = dims[shape]
                sizes.append(self.integer(size))
            scalar = self.types.get(element)
            if row.output not in self.types and scalar and not scalar.element and min(sizes, default=0) >= 0:
                self.types[row.output] = self.encoding.program.types.tensor(sizes, scalar)

    def number(self, eclass: Class) -> int:
        return self.numbers.setdefault(eclass, len(self.classes.of_handle) + len(self.numbers))

    def node(self, stored: Signature, type_: Type, operands: tuple[int, ...], attributes: tuple[int, ...]) -> Node:
        signature = self.signatures[stored]
        return Node(signature, type_, operands[: signature.operands], attributes, operands[signature.operands :])

    def read_nodes(self) -> None:
        """Reads the nodes of each class. New classes are numbered by their nodes, so that rule order does not show."""
        integer, numbers = self.integer, self.numbers
        made = [(row.inputs, row.output) for table in ("Int", "Float") for row in self.rows(table)]
        for *_, eclass in sorted(
            (self.types[t].text, integer(n), eclass) for (t, n), eclass in made if t in self.types
        ):
            self.number(eclass)
        signatures = self.rule_set.writable.among(self.rule_set.signatures, self.encoding.program)
        tables = ((each, self.rows(each.constructor)) for each in signatures)
        rows = [(each, row.inputs, row.output) for each, table in tables for row in table if not row.subsumed]
        while rows:
            ready, waiting = [], []
            for row in rows:
                signature, (type_, *fields), eclass = row
                children = tuple([numbers.get(child, -1) for child in fields[: signature.operands]])
                if -1 in children or type_ not in self.types:
                    waiting.append(row)
                else:
                    attributes = tuple(map(integer, fields[signature.operands :]))
                    key = (signature.constructor, children, attributes, self.types[type_].text)
                    ready.append((key, self.node(signature, self.types[type_], children, attributes), eclass))
            for _, node, eclass in sorted(ready, key=lambda each: each[0]):
                self.classes.nodes[self.number(eclass)].append(node)
            rows = waiting if ready else []
        offers = (row.inputs for row in self.rows("Refines"))
        known = {(numbers[a], numbers[b]): t for t, a, b in offers if a != b and a in numbers and b in numbers}
        for number, better in sorted(known):
            if type_ := self.types.get(known[number, better]):
                self.classes.nodes[number].append(Node(REFINEMENT, type_, (better,), ()))

    def read_own_nodes(self) -> None:
        encoding, classes, class_of = self.encoding, self.classes, self.classes.of_handle.__getitem__

        def node(value: Value, signature: Signature, handle: int) -> Node:
            key = encoding.terms.keys[handle]
            assert key
            fields, end = key[1], 1 + signature.operands
            return self.node(signature, value.type, tuple(map(class_of, fields[1:end])), fields[end:])

        for op, signature in encoding.named.items():
            classes.own[op] = node(op.results[0], signature, encoding.term_of(op))
        classes.matched = {value: node(value, *term) for value, term in encoding.matched.items()}

    def read_constants(self) -> None:
        classes, constants = self.classes, self.encoding.constants
        for row in self.rows("Fired"):
            rule = self.rule_set.rules[self.integer(row.inputs[0])]
            classes.fired[self.number(row.inputs[1])].append(rule)
        for row in self.rows("Built") if classes.fired else ():  # an op owes its form to the algebra's rules
            classes.fired[self.number(row.output)] += classes.fired[self.number(row.inputs[1])]
        for table in ("Int", "Float", "Const"):
            for row in self.rows(table):
                type_, payload = self.types.get(row.inputs[0]), self.integer(row.inputs[1])
                if type_:
                    literal = constants.others[payload] if table == "Const" else Literal(type_, payload)
                    number = self.number(row.output)
                    if (first := classes.constants.setdefault(number, literal)) != literal:
                        classes.constants[number] = self.reconciled(first, literal, number)
        first_global: dict[int, Op] = {}
        for symbol, handle in self.encoding.globals.items():
            first_global.setdefault(classes.of_handle[handle], symbol)
        finals = sorted((self.number(row.output), self.number(row.inputs[0])) for row in self.rows("Final"))
        for number, source in finals:
            if number != source:
                classes.finals.setdefault(number, first_global[source])

    def reconciled(self, first: Literal, second: Literal, number: int) -> Literal:
        """The one constant of a class that has two, if they differ only in the signs of zeros, which fast math ignores.
        Otherwise raises Contradiction."""
        if first.type.is_float and self.rule_set.is_inexact:
            one, other = (getattr(each, "array", each) for each in (first.numbers(), second.numbers()))
            if one is not None and np.array_equal(one, other):
                return second if second.value == 0 else first
        raise Contradiction(first, second, self.involved(number))

    def involved(self, number: int) -> list[Rule]:
        """The rules to blame for a class: users' rules that fired on it,
        or else anywhere, then built-in ones that did."""
        fired = self.classes.fired
        here = dict.fromkeys(fired[number])
        users = [rule for rule in here if not rule.built_in]
        users = users or [rule for rules in fired.values() for rule in rules if not rule.built_in]
        return list(dict.fromkeys([*users, *here]))

    def read_sites(self) -> None:
        classes = self.classes
        classes.settled = {self.integer(row.inputs[0]) for row in self.rows("Settled")}
        marks = {number: mark for each in self.rule_set.flag_patterns for number, mark in each.marks.items()}
        for site, number, _, *operands in (row.inputs for row in self.rows("Marks")):
            name, count, flags = marks[self.integer(number)]
            key = self.integer(site), name, tuple(map(self.number, operands[:count]))
            classes.marks[key] = classes.marks.get(key, NO_FLAGS) | flags

    def read_facts(self) -> None:
        classes, ops, frozen = self.classes, self.encoding.ops, self.encoding.frozen
        for row in self.rows("Refined"):
            op, *places = row.inputs
            number, first, last = map(self.number, places)
            classes.refined.add((self.signatures[self.rule_set.signatures[self.integer(op)]], number, first, last))
        for table in self.rule_set.conclusions:
            rows = sorted(tuple(map(self.integer, row.inputs)) for row in self.rows(table))
            classes.conclusions[table] = [(ops[row[0]], row[1:]) for row in rows if ops[row[0]] not in frozen]
