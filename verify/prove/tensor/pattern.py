"""A plain rule as the prover reads it: the terms that it matches, its conditions, and what it makes equal."""

from dataclasses import dataclass, field
from itertools import count

from eggfold.rules.language.catalogue import helper_term
from eggfold.rules.language.compute import PATTERNS, PRIMITIVES, in_order
from eggfold.rules.language.registry import Function
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_op, show, subforms, variables
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.tensor.operations import operation
from eggfold.tensor.scatter import SCATTER
from eggfold.verify.prove.verdict import Unmodelled

SPLATS = ("Int", "Float")
GUARDS = ("worth-", "accurate-")  # a rule of ours must be true without these, which seldom hold of small tensors
Steps = list[tuple[Expr, Expr]]
RELATIONS: dict[str, Function] = {"Empty": lambda type_: not type_.size}  # of core.egg
BLIND_TO_SHAPES = {  # of a type, these read only the element
    *("=", "contains", "opposite", "reassociable", "integral", "integer", "float", "kind", "width", "element"),
    *("splat", "lowest", "highest", "passes-through", "infer", "infer-as", "list", *SPLATS),
}
OF_ANY_VALUES = ("constant", "fixed")  # a program can meet these whatever its elements are


def is_term(expr: Expr) -> bool:
    return isinstance(expr, Form) and bool(is_op(expr) or expr.head in SPLATS or helper_term(expr.head))


def type_name(value: str) -> str:
    return f"{value}#type"


@dataclass(slots=True, eq=False)
class Node:
    """One matched term. Its operands are variables, and its other fields only take values apart."""

    name: str
    head: str
    type: Expr
    operands: list[str]
    fields: list[Expr]
    steps: Steps = field(default_factory=list)  # the conditions that can be decided once it is matched


class Pattern:
    def __init__(self, rule: Rule, vocabulary: Vocabulary, *, heuristics: bool) -> None:
        self.rule, self.vocabulary, self.fresh = rule, vocabulary, map("#{}".format, count())
        self.functions = {**vocabulary.functions, **RELATIONS}
        self.nodes: dict[str, Node] = {}  # each before its operands
        self.values: set[str] = set()
        self.facts: list[Expr] = []
        self.ignored: list[Expr] = []  # conditions with no model: a proof without them still stands
        patterns = {name: term for name, term in rule.patterns().items() if is_term(term)}
        self.patterns, inner = patterns, set(variables(*patterns.values()))
        self.equations = [(root, other) for root, _, other in rule.equations()]
        for name in sorted(patterns, key=lambda name: name in inner):
            self.value(name)
        for fact in rule.query:
            assert isinstance(fact, Form)
            is_pattern = any(fact in (("=", name, term), ("=", term, name)) for name, term in patterns.items())
            if is_pattern or fact.head == "Static" or self.allows_any_values(fact):
                continue
            if heuristics or not (rule.built_in and fact.head.startswith(GUARDS)):
                (self.facts if self.is_computable(fact) else self.ignored).append(fact)
        self.facts = list(map(self.with_types, self.facts))
        self.equations = [(root, self.with_types(other)) for root, other in self.equations]
        self.regrouped = [each[1] for each in subforms(*self.facts) if each.head == "reassociable"]
        self.schedule()

    def allows_any_values(self, fact: Form) -> bool:
        return fact.head in (*OF_ANY_VALUES, "!=") and all(each in self.values for each in fact[1:])

    def parts(self) -> Form:
        terms = (form(node.head, node.type, *node.fields) for node in self.nodes.values())
        return form("list", *terms, *self.facts, *(other for _, other in self.equations))

    def heads(self) -> set[str]:
        return {each.head for each in subforms(self.parts())}

    def ignores_shapes(self) -> bool:
        """Whether it has only elementwise ops and splats, and nothing that tells one shape from another."""
        texts = (item.value for each in subforms(self.parts()) for item in each if isinstance(item, Text))
        if self.drawn or any(text.startswith("tensor<") for text in texts):
            return False
        return not self.heads() & self.vocabulary.functions.own.keys() and all(
            meaning and meaning.elementwise for meaning in map(operation, self.heads() - BLIND_TO_SHAPES)
        )

    def is_index(self, name: str) -> bool:
        """Whether the value, or the splat of this number, only says where elements are taken from or put."""
        names = {name, *(each.name for each in self.nodes.values() if each.fields == [name])}
        uses = [
            (operation(node.head), node.operands.index(x))
            for node in self.nodes.values()
            for x in names & {*node.operands}
        ]
        return bool(uses) and all(
            place == 1 if meaning is SCATTER else meaning and meaning.copies and place >= meaning.copies
            for meaning, place in uses
        )

    def operand_count(self, term: Form) -> int:
        if declaration := helper_term(term.head):
            assert isinstance(declaration[2], Form)
            return declaration[2].count("Value")
        return 0 if term.head in SPLATS else self.vocabulary.signature(term.head, len(term) - 1).operands

    def value(self, expr: Expr) -> str:
        name = expr if isinstance(expr, str) else next(self.fresh)
        if name in self.values:
            return name
        self.values.add(name)
        term = self.patterns.get(name, expr)
        if isinstance(term, Form) and is_term(term):
            if term.head not in SPLATS and not ((meaning := operation(term.head)) and meaning.evaluate):
                raise Unmodelled(f"there is no model of '{term.head}'")
            end = 2 + self.operand_count(term)
            node = self.nodes[name] = Node(name, term.head, self.plain(term[1]), [], list(map(self.plain, term[end:])))
            node.operands = list(map(self.value, term[2:end]))
        elif isinstance(term, Form):
            (self.facts if self.is_computable(term) else self.ignored).append(form("=", name, term))
        return name

    def plain(self, expr: Expr) -> Expr:
        """The field, with each call replaced by a new variable and a condition that the two are equal."""
        if not isinstance(expr, Form):
            return expr
        if expr.head in PATTERNS:
            return Form((expr.head, *map(self.plain, expr[1:])))
        self.facts.append(form("=", name := next(self.fresh), expr))
        return name

    def is_computable(self, fact: Form) -> bool:
        """False for a condition that needs the e-graph: a relation, a second pattern, or an equality of values."""
        heads = (each.head for each in subforms(fact))
        compares_values = fact.head == "=" and all(each in self.values for each in fact[1:])
        known = all(head in PRIMITIVES or head in PATTERNS or head in self.functions for head in heads)
        return known and not compares_values

    def with_types(self, expr: Expr) -> Expr:
        match expr:
            case ("type-of", str(value)) if value in self.values:
                return type_name(value)
            case Form():
                return Form(map(self.with_types, expr), expr.line)
        return expr

    def read(self, expr: Expr) -> list[str]:
        """The variables that functions are given in what is built."""
        if not isinstance(expr, Form):
            return []
        if not is_term(expr):
            return variables(expr)
        return [name for each in expr[1:] for name in self.read(each)]

    def schedule(self) -> None:
        """A constant that functions read is drawn from a list, unless a condition says what it is."""
        numbers = [each.fields[0] for each in self.nodes.values() if each.head in SPLATS]
        numbers += [each.name for each in self.nodes.values() if each.head in SPLATS]
        leaves = sorted(self.values - self.nodes.keys())
        read = {*variables(*self.facts), *(name for _, other in self.equations for name in self.read(other))}
        if any(each.head.endswith(".convert") for each in self.nodes.values()):  # a number may change its type
            read.update(each.fields[0] for each in self.nodes.values() if each.head in SPLATS)  # type: ignore[misc]
        bound, waiting = set[str](), self.facts
        for node in self.nodes.values():
            fields = [] if node.head in SPLATS else node.fields
            bound.update(variables(node.type, *fields), map(type_name, (node.name, *node.operands)))
            node.steps, waiting = in_order(waiting, bound)
        self.drawn: dict[str, Steps] = {}
        for name in (*numbers, *leaves):
            if isinstance(name, str) and name in read and name not in bound:
                bound.add(name)
                self.drawn[name], waiting = in_order(waiting, bound)
        self.ignored += waiting
        others = [other for _, other in self.equations]
        unknown = [name for other in others for name in self.read(other) if name not in bound]
        if unknown := unknown or [name for name in variables(*others) if name not in (*bound, *numbers, *self.values)]:
            raise Unmodelled(f"there is no model of what '{unknown[0]}' stands for")
        for each in subforms(*(other for _, other in self.equations)):
            if each.head not in SPLATS and is_term(each) and not ((found := operation(each.head)) and found.evaluate):
                raise Unmodelled(f"there is no model of '{each.head}'")
            if not is_term(each) and not self.is_computable(form(each.head)):
                raise Unmodelled(f"there is no model of {show(each)}")
