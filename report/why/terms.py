"""Terms over one saturated e-graph, and how they are shown."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

from eggfold.engine.classes import Node, Reader
from eggfold.engine.encode.constants import Literal
from eggfold.ir.model import Op, Value, walk
from eggfold.ir.schema import Constant
from eggfold.rules.language.attributes import default_of
from eggfold.rules.language.literals import float_of
from eggfold.rules.language.syntax import literal, show

MAX_DEPTH = 12
MAX_LENGTH = 300


@dataclass(frozen=True, slots=True)
class Term:
    """A node on other terms. With no node it is a leaf: a value of the program, a pattern's variable, or a constant."""

    eclass: int
    node: Node | None = None
    operands: tuple["Term", ...] = ()
    value: Value | None = None
    variable: str | None = None

    @property
    def top(self) -> object:
        """Two terms of a class with the same top differ only in their operands."""
        return self.node or self.value


class Graph:
    """With the nodes that rules have retired, and the program as it was before the round changed it."""

    def __init__(self, reader: Reader, names: dict[Value, str]) -> None:
        self.classes, self.names = reader.classes, names
        self.encoding = self.classes.encoding
        self.operands = {op: tuple(op.operands) for op in walk(self.encoding.program.root)}
        self.values: dict[int, Value] = {}
        for value, handle in self.encoding.handles.items():
            self.values.setdefault(self.classes.of_handle[handle], value)
        self.nodes: dict[int, list[Node]] = defaultdict(list)
        for signature in reader.rule_set.signatures:
            for row in reader.rows(signature.constructor):
                type_, *fields = row.inputs
                if type_ in reader.types:
                    children = tuple(map(reader.number, fields[: signature.operands]))
                    attributes = tuple(map(reader.integer, fields[signature.operands :]))
                    self.nodes[reader.number(row.output)].append(
                        Node(signature, reader.types[type_], children, attributes)
                    )
        for nodes in self.nodes.values():
            nodes.sort(key=lambda node: (node.signature, node.children, node.attributes))

    def written(self, value: Value, opened: Container[Value] = (), depth: int = 0) -> Term:
        """A value stands as its name, unless it is among `opened` or has none."""
        eclass, op = self.classes.of(value), value.op
        eclass = -1 if eclass is None else eclass
        if op and isinstance(op.traits.role, Constant) and eclass in self.classes.constants:
            return Term(eclass)
        node = self.own(op)
        if not (op and node) or depth > MAX_DEPTH or (value in self.names and value not in opened):
            return Term(eclass, value=value)
        return Term(eclass, node, tuple(self.written(each, opened, depth + 1) for each in self.operands[op]), value)

    def own(self, op: Op | None) -> Node | None:
        return self.classes.own.get(op) if op else None

    def any_term(self, eclass: int, depth: int = 0) -> Term:
        if eclass in self.classes.constants:
            return Term(eclass)
        if eclass in self.values:
            return self.written(self.values[eclass])
        node = next(iter(self.classes.nodes.get(eclass) or self.nodes[eclass]), None)
        return self.applied(eclass, node, depth) if node and depth < MAX_DEPTH // 3 else Term(eclass)

    def applied(self, eclass: int, node: Node, depth: int = 0) -> Term:
        return Term(eclass, node, tuple(self.any_term(each, depth + 1) for each in node.children))

    def filled(self, term: Term, bound: dict[str, Term]) -> Term:
        """A variable that nothing has bound is any term of its class."""
        if term.variable:
            return bound.setdefault(term.variable, self.any_term(term.eclass))
        return replace(term, operands=tuple(self.filled(each, bound) for each in term.operands))

    def fields(self, node: Node) -> list[Any]:
        return list(map(self.encoding.constants.datum, node.attributes))

    def text(self, term: Term) -> str:
        """As in a rule, but with no types, and with names for values."""
        text = self.whole_text(term)
        return text if len(text) <= MAX_LENGTH else f"{text[:MAX_LENGTH]}…"

    def whole_text(self, term: Term) -> str:
        if term.node:
            items = (term.node.signature.op, *map(self.text, term.operands), *self.attribute_texts(term.node))
            return f"({' '.join(items)})"
        if term.value:
            return self.names.get(term.value) or (f"<{term.value.op.name}>" if term.value.op else "<argument>")
        constant = self.classes.constants.get(term.eclass)
        return constant_text(constant) if constant else "…"

    def attribute_texts(self, node: Node) -> list[str]:
        fields, texts = self.encoding.program.tables[node.signature.op].fields, []
        for name, value in zip(node.signature.attributes, self.fields(node), strict=True):
            names = fields.names.get(name, []) if fields else []
            if not (fields and name in fields.defaults and value == default_of(fields, name)):
                texts.append(show(literal(names[value] if value in range(len(names)) else value)))
        return texts


def constant_text(constant: Literal) -> str:
    value, type_ = constant.value, constant.type
    if not isinstance(value, int):
        return f"<{value.name}>" if isinstance(value, Op) else str(value).partition(" : ")[0][:40]
    if type_.scalar.text == "i1":
        return "true" if value else "false"
    return show(float_of(value) if type_.is_float else value)
