"""Splits a rule in two: egglog finds the terms, and asks Python once for all that must be computed from them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

from eggfold.rules.language.compute import ARITHMETIC, ORDERINGS, Computer, as_step, binds, in_order
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.sorts import Grammar, Slot, Sort, Sorts, spoken
from eggfold.rules.language.syntax import Expr, Form, form, is_literal, is_op, show, subforms, variables

# egglog has these as tables, of the types and lists that it knows, and Python as functions.
PROPERTIES = frozenset(
    ("integer", "float", "scalar", "sized", "width", "precision", "least", "element", "rank", "dim")
) | {"length", "item", "inverse", "type-of"}
WIDTHS = (6, 12, 24, 48, 192)  # questions and answers share a table for each


@cache
def table_for(kind: str, columns: int) -> tuple[str, tuple[int, ...]]:
    """The narrowest question or answer table with room for these columns, and the zeros that pad its row."""
    width = next((width for width in WIDTHS if width >= columns), None)
    if width is None:
        raise ValueError("it hands too many values to its functions")
    return f"{kind}#{width}", (0,) * (width - columns)


def row_for(kind: str, row: list[Expr]) -> Form:
    table, padding = table_for(kind, len(row))
    return form(table, *row, *padding)


def match_fields(width: int) -> dict[str, int]:
    """How many fields of each sort a table of matches has."""
    return {"i64": width + 2, "Value": width, "Type": width // 2}


def match_row(tag: int, kept: Sequence[str], sorts: Mapping[str, str]) -> tuple[Form, Form] | None:
    """The action that keeps these variables of a match until its question is answered, and the pattern that reads them
    back. `sorts` has all variables of the match, as some must pad the row. None if no table fits."""
    groups: dict[str, list[Expr]] = {sort: [name for name in kept if sorts[name] == sort] for sort in match_fields(0)}
    groups["i64"].insert(0, tag)
    padding: dict[str, Expr] = {sort: name for name, sort in sorts.items()}
    padding |= {sort: each[0] for sort, each in groups.items() if each}
    for width in WIDTHS if padding.keys() == groups.keys() else ():
        spare = {sort: count - len(groups[sort]) for sort, count in match_fields(width).items()}
        if min(spare.values()) >= 0:
            written = (each for sort in groups for each in (*groups[sort], *[padding[sort]] * spare[sort]))
            read = (each for sort in groups for each in (*groups[sort], *"_" * spare[sort]))
            return form(f"Match#{width}", *written), form(f"Match#{width}", *read)
    return None


def for_python(fact: Expr) -> Expr:
    return form("static", fact[1]) if isinstance(fact, Form) and fact.head == "Static" else fact


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    rule: Rule
    computer: Computer
    inputs: dict[str, Sort]
    steps: list[tuple[Expr, Expr]]
    outputs: dict[str, tuple[Expr, Slot]]


class Splitter:
    def __init__(self, rule: Rule, grammar: Grammar) -> None:
        self.rule, self.grammar, self.sorts = rule, grammar, Sorts(rule, grammar)
        self.fresh = map("?#{}".format, count())
        self.query: list[Expr] = []  # egglog's
        self.loose: list[Expr] = []  # not yet given to either side
        self.bound: set[str] = set()  # by egglog
        self.typed: dict[str, str] = {}  # a value -> the variable for its type
        self.outputs: dict[str, tuple[str, Expr, Slot]] = {}
        self.delegated: Collection[str] = ()  # properties that Python decides too

    def is_term(self, expr: Expr) -> bool:
        """Whether it is an op, or a use of a declared table, that only egglog can evaluate."""
        return isinstance(expr, Form) and (
            is_op(expr) or (expr.head in self.grammar.declared and expr.head not in PROPERTIES)
        )

    def needs_python(self, expr: Expr) -> bool:
        if not isinstance(expr, Form) or is_literal(expr):
            return False
        is_arithmetic = expr.head in ARITHMETIC or expr.head in ORDERINGS
        if is_arithmetic and any(
            self.sorts.of(x) in (Sort.ATTRIBUTE, Sort.FLOAT) or isinstance(x, float) for x in expr[1:]
        ):
            return self.rule.built_in or Sort.FLOAT not in map(self.sorts.of, expr[1:]) or float in map(type, expr)
        is_call = expr.head == "list" or expr.head in self.delegated or self.grammar.is_call(expr)
        return is_call or any(map(self.needs_python, expr[1:]))

    def split(self) -> tuple[Rule, Question | None]:
        rule = self.rule
        builds_types = any(each.head == "tensor" for each in subforms(*rule.actions))
        if not builds_types and not any(map(self.needs_python, (*rule.query, *rule.actions))):
            return rule, None
        facts = rule.query
        if rule.built_in:  # egglog would join a table for each type, and may try every combination of their rows
            self.delegated = PROPERTIES - {"type-of"}
            facts = tuple(map(for_python, facts))
        for fact in facts:
            self.fact(fact)
        self.settle()
        steps, waiting = in_order([self.with_types(each) for each in self.loose], set(self.bound))
        if native := [each for each in self.loose if self.with_types(each) in waiting and not self.needs_python(each)]:
            self.enumerate(native)
        steps, waiting = in_order([self.with_types(each) for each in self.loose], known := set(self.bound))
        for name in (name for name in variables(*waiting) if name not in known):
            raise rule.error(f"unbound variable {spoken(name)}: no pattern or equality gives it a value", waiting[0])
        actions = tuple(self.built(action, Slot(None)) for action in rule.actions)
        outputs = {name: (expr, slot) for name, expr, slot in self.outputs.values()}
        used = variables(*(each for step in steps for each in step), *(expr for expr, _ in outputs.values()))
        inputs = {name: self.sorts.variables.get(name, Sort.DATA) for name in used if name in self.bound}
        for name in (name for name, sort in inputs.items() if sort is Sort.OTHER):
            raise rule.error(f"a function cannot be given {spoken(name)}")
        question = Question(rule, Computer(self.grammar.vocabulary.functions), inputs, steps, outputs)
        return replace(rule, query=tuple(self.query), actions=actions), question

    def variable(self, sort: Sort | None) -> str:
        name = next(self.fresh)
        self.sorts.variables[name] = sort or Sort.DATA
        self.bound.add(name)
        return name

    def fact(self, fact: Expr) -> None:
        assert isinstance(fact, Form)
        if self.is_term(fact):
            self.query.append(self.term(fact))
        elif (
            fact.head == "="
            and any(map(self.is_term, fact))
            and all(self.is_term(x) or isinstance(x, str) for x in fact)
        ):
            self.query.append(Form(("=", *(self.field(side, Slot(None)) for side in fact[1:])), fact.line))
        else:
            self.loose.append(self.without_terms(fact))

    def term(self, term: Form) -> Form:
        return Form((term[0], *map(self.field, term[1:], self.grammar.slots(term))), term.line)

    def field(self, expr: Expr, slot: Slot) -> Expr:
        """A field as egglog will match it. One that egglog cannot match becomes a variable, with a condition that they
        are equal."""
        if not isinstance(expr, Form) or is_literal(expr):
            self.bound.update(variables(expr))
            return expr
        if self.is_term(expr) or expr.head == "tensor":
            return self.term(expr)
        name = self.variable(slot.sort)
        self.loose.append(Form(("=", name, self.without_terms(expr)), expr.line))
        return name

    def without_terms(self, expr: Expr) -> Expr:
        if not isinstance(expr, Form):
            return expr
        if not self.is_term(expr):
            return Form(map(self.without_terms, expr), expr.line)
        name = self.variable(self.grammar.result(expr))
        self.query.append(form("=", name, self.term(expr)))
        return name

    def settle(self) -> None:
        """Moves each condition that egglog can decide into its query, so that fewer questions are asked."""
        while ready := [each for each in self.loose if not self.needs_python(each) and as_step(each, self.bound)]:
            for fact in ready:
                self.bound |= binds((as_step(fact, self.bound) or ("_",))[0])
            self.query += ready
            self.loose = [each for each in self.loose if not any(each is fact for fact in ready)]

    def enumerate(self, facts: list[Expr]) -> None:
        """Gives egglog the facts in which its tables can enumerate a variable's values, as in `(dim t i)`."""
        for fact in facts:
            if any(each.head in PROPERTIES or each.head == "tensor" for each in subforms(fact)):
                self.query.append(fact)
                self.loose.remove(fact)
                self.bound.update(variables(fact))
        self.settle()

    def with_types(self, expr: Expr) -> Expr:
        """Replaces each `(type-of x)` by a variable that egglog binds,
        so that Python is told the type and not the value."""
        match expr:
            case ("type-of", str(value)) if value in self.bound:
                if value not in self.typed:
                    self.typed[value] = self.variable(Sort.TYPE)
                    self.query.append(form("=", self.typed[value], expr))
                return self.typed[value]
            case Form():
                return Form(map(self.with_types, expr), expr.line)
        return expr

    def is_computed(self, expr: Expr) -> bool:
        has_types = any(each.head == "tensor" for each in subforms(expr))
        return has_types or self.needs_python(expr) or not self.bound.issuperset(variables(expr))

    def slots(self, action: Form) -> Iterator[Slot]:
        for slot in self.grammar.slots(action):
            yield slot if slot.sort else Slot(self.sorts.of(action[1]) or self.sorts.of(action[-1]) or Sort.VALUE)

    def built(self, expr: Expr, slot: Slot) -> Expr:
        if not self.is_computed(expr):
            return expr
        if isinstance(expr, Form) and expr.head == "Float" and self.is_computed(expr[2]):
            number = self.output(form("list", *expr[1:]), Slot(Sort.FLOAT))
            return form("Float", self.built(expr[1], Slot(Sort.TYPE)), number)
        if isinstance(expr, Form) and (self.is_term(expr) or slot.sort is None):
            return Form((expr[0], *map(self.built, expr[1:], self.slots(expr))), expr.line)
        for term in filter(self.is_term, subforms(expr)):
            raise self.rule.error(f"a function cannot be given {spoken(term)}, which the rule has yet to build", term)
        return self.output(expr, slot)

    def output(self, expr: Expr, slot: Slot) -> str:
        key = f"{show(expr)} {slot.sort} {slot.name if slot.fields else ''}"
        if key not in self.outputs:
            self.outputs[key] = next(self.fresh), self.with_types(expr), slot
        return self.outputs[key][0]
