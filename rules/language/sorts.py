"""What each variable and field of a rule stands for, and the mistakes that this shows."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from eggfold.ir.fields import Fields
from eggfold.rules.language.catalogue import is_helper
from eggfold.rules.language.compute import ARITHMETIC, BOOLEANS, PRIMITIVES
from eggfold.rules.language.literals import type_spelt
from eggfold.rules.language.rule import ROOT, Rule
from eggfold.rules.language.syntax import Expr, Form, Text, is_op, show
from eggfold.rules.language.vocabulary import Vocabulary

ACTIONS = ("union", "set", "subsume")
SPECIAL = ("list", "tensor", "evaluate")


class Sort(Enum):
    """What a variable stands for. The first four are integers to egglog; a variable used as several takes the last."""

    DATA = "data"  # a field of a relation or a function
    ATTRIBUTE = "an attribute"
    INTEGER = "an integer"
    FLOAT = "a float"
    VALUE = "a value"
    TYPE = "a type"
    OTHER = "something else"

    @property
    def is_number(self) -> bool:
        return self in NUMBERS


NUMBERS = (Sort.DATA, Sort.ATTRIBUTE, Sort.INTEGER, Sort.FLOAT)
DECLARED = {"Value": Sort.VALUE, "Type": Sort.TYPE, "i64": Sort.DATA}
OF_FLOATS = ("Float", "rounded-down", "rounded-up", "magnitude")


class Slot(NamedTuple):
    """A place in a form. It has no sort if anything may stand there."""

    sort: Sort | None
    name: str = ""
    fields: Fields | None = None  # of its op, if it is an attribute


class Grammar:
    def __init__(self, vocabulary: Vocabulary, declared: Mapping[str, Form], *, lenient: bool = False) -> None:
        """If `lenient`, an op that nothing declares may have fields of any sort, whatever the program's ops have."""
        self.vocabulary, self.declared, self.lenient = vocabulary, declared, lenient

    def is_call(self, expr: Expr) -> bool:
        """Whether it is a call of a function that only Python has."""
        if not isinstance(expr, Form) or is_op(expr) or expr.head in self.declared:
            return False
        return expr.head not in PRIMITIVES and expr.head not in (*BOOLEANS, *ACTIONS, *SPECIAL)

    def slots(self, expr: Form) -> list[Slot]:
        head, count = expr.head, len(expr) - 1
        if is_op(expr):
            signature, fields = self.vocabulary.signature(head, count), self.vocabulary.tables[head].fields
            if self.lenient and not self.vocabulary.declared(head):
                return [Slot(Sort.TYPE, "its type"), *[Slot(None)] * (count - 1)]
            counted = (*fields.names, *(k for k, kind in fields.kinds.items() if kind == "integer")) if fields else ()
            return [
                Slot(Sort.TYPE, "its type"),
                *(Slot(Sort.VALUE, f"operand {index + 1}") for index in range(signature.operands)),
                *(Slot(Sort.INTEGER if k in counted else Sort.ATTRIBUTE, k, fields) for k in signature.attributes),
            ]
        if head == "tensor":
            return [Slot(Sort.TYPE, "its element"), *[Slot(Sort.INTEGER, "a size")] * (count - 1)][:count]
        if (declaration := self.declared.get(head)) and len(declaration) > 2 and isinstance(declaration[2], Form):
            number = Sort.FLOAT if head in OF_FLOATS else Sort.INTEGER if head == "Int" else Sort.DATA
            sorts = DECLARED | {"i64": Sort.ATTRIBUTE if is_helper(declaration) else number}
            return [Slot(sorts.get(str(x), Sort.OTHER), f"field {i + 1}") for i, x in enumerate(declaration[2])]
        return [Slot(Sort.DATA if head in PRIMITIVES and head not in ("=", "!=") else None, "an argument")] * count

    def result(self, expr: Form) -> Sort | None:
        if expr.head in ("list", "item", "inverse"):
            return Sort.ATTRIBUTE
        if declaration := self.declared.get(expr.head):
            return DECLARED.get(str(declaration[3]), Sort.OTHER) if len(declaration) > 3 else None
        if is_op(expr) or expr.head == "tensor":
            return Sort.VALUE if is_op(expr) else Sort.TYPE
        return Sort.DATA if expr.head in ARITHMETIC else None


def spoken(expr: Expr) -> str:
    """An expression's short name for a message, as the rule spells it, without the marks that we add to names."""
    if isinstance(expr, Form):
        return "a list" if expr.head == "list" else f"({spoken(expr.head)[1:-1]} ...)"
    return f"'{expr.partition('#')[0].lstrip('?')}'" if isinstance(expr, str) else show(expr)


class Sorts:
    def __init__(self, rule: Rule, grammar: Grammar) -> None:
        self.rule, self.grammar = rule, grammar
        self.variables: dict[str, Sort] = {}
        for _ in range(2):  # what an equality says of one side may be learnt after it
            for each in (*rule.query, *rule.actions):
                self.visit(each)

    def of(self, expr: Expr) -> Sort | None:
        if isinstance(expr, Form):
            return self.grammar.result(expr)
        if isinstance(expr, Text):
            return None if type_spelt(expr.value) else Sort.DATA  # a type is an attribute too
        return self.variables.get(expr) if isinstance(expr, str) else Sort.DATA

    def agrees(self, expr: Expr, wanted: Sort | None) -> bool:
        sort = self.of(expr)
        if isinstance(expr, Text) and not sort:
            return wanted not in (Sort.VALUE, Sort.FLOAT)
        if not wanted or (sort and sort is not wanted and not (sort.is_number and wanted.is_number)):
            return not wanted
        if isinstance(expr, str):
            self.variables[expr] = max(sort, wanted, key=list(Sort).index) if sort else wanted
        return True

    def what(self, expr: Expr) -> str:
        sort = self.of(expr) or Sort.TYPE
        return f"{spoken(expr)} is {'a number or an attribute' if sort is Sort.DATA else sort.value}"

    def visit(self, expr: Expr) -> None:
        if not isinstance(expr, Form):
            return
        for item, slot in zip(expr[1:], self.grammar.slots(expr), strict=False):
            self.visit(item)
            if not self.agrees(item, slot.sort):
                assert slot.sort
                wanted = "a number" if slot.sort is Sort.DATA else slot.sort.value
                name = f"'{slot.name}'" if is_op(expr) and slot.sort.is_number else slot.name
                raise self.rule.error(f"{spoken(expr.head)} takes {wanted} as {name}, but {self.what(item)}", expr)
        if expr.head in ("=", "!=", "union", "set") and len(expr) == 3:
            left, right = expr[1:]
            is_type = [isinstance(each, Text) and not self.of(each) for each in (right, left)]
            sorts = [self.of(right), self.of(left)]
            for side, sort, other_is_type in zip((left, right), sorts, is_type, strict=True):
                if not self.agrees(side, Sort.TYPE if other_is_type and not self.of(side) else sort):
                    first = "what it matches is a value" if str(left).startswith(ROOT) else self.what(left)
                    raise self.rule.error(f"{first}, but {self.what(right)}, so they cannot be equal", expr)
