"""What is wrong with a user's rule, in the language's own terms. A pattern that can never match is wrong too."""

import inspect
import re
from collections.abc import Iterator
from itertools import chain

from eggfold.ir.errors import suggestion
from eggfold.ir.fields import Syntax
from eggfold.ir.flags import Flag
from eggfold.rules.language.attributes import misfit, read_spelt
from eggfold.rules.language.compute import PRIMITIVES
from eggfold.rules.language.expand import fields_in, syntaxes_in
from eggfold.rules.language.flags import flag_mistakes
from eggfold.rules.language.literals import type_spelt, value_of_literal
from eggfold.rules.language.never import Contradictions, no_term
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.skeleton import RESULT, mistakes
from eggfold.rules.language.sorts import ACTIONS, Grammar, Slot, Sort, Sorts, spoken
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_literal, is_op, show, subforms, variables
from eggfold.rules.language.vocabulary import result_count

UNARY = ("not-i64", "log2", "abs")


def check(rule: Rule, grammar: Grammar) -> None:
    forms, checker = rule.forms(), Checker(rule, grammar)
    for op in filter(is_op, forms):
        if cause := no_term(op.head, grammar.vocabulary) or misspelt_flag(op):
            raise rule.error(f"this can never match: {cause}" if op in subforms(*rule.query) else cause, op)
    for causes in (checker.of_form, checker.of_fields):
        for each in forms:
            try:
                cause = next(causes(each), None)
            except ValueError as error:
                cause = str(error)
            if cause:
                raise rule.error(cause, each)
    for cause, term in chain(mistakes(rule, grammar.vocabulary.tables), flag_mistakes(rule, grammar.vocabulary)):
        raise rule.error(cause, term)
    bound = variables(*rule.query)
    for each in subforms(*rule.actions):
        if "_" in each:
            raise rule.error("on the right, '_' can stand only for the type of an op", each)
        for name in (name for name in each[1:] if isinstance(name, str) and variables(name) and name not in bound):
            raise rule.error(f"unbound variable {spoken(name)}{suggestion(name, bound)}", each)
    Sorts(rule, grammar)
    contradictions = Contradictions(rule, grammar.vocabulary)
    for each in subforms(*rule.query):
        if cause := next(contradictions.of(each), None):
            raise rule.error(f"{cause}, so the pattern can never match", each)


def misspelt_flag(op: Form) -> str | None:
    """An error message if the op's last field is a flag written as a string, bare or as MLIR spells it."""
    words = re.findall(r"\w+", op[-1].value) if isinstance(op[-1], Text) else []
    if words and words[-1] in Flag.__members__ and (len(words) == 1 or {"overflow", "fastmath"} & {*words}):
        return f"a flag is no field; write :{words[-1]} after the fields, as in (arith.addi t x y :nsw)"
    return None


class Checker:
    def __init__(self, rule: Rule, grammar: Grammar) -> None:
        self.rule, self.grammar = rule, grammar
        self.vocabulary, self.tables = grammar.vocabulary, grammar.vocabulary.tables
        self.wholes = {each[2] for each in rule.forms() if each.head == RESULT}  # the ops inside a `result`
        entries = fields_in(rule.forms(), self.tables)
        self.words = {word for each in entries for words in (each.combiners, *each.names.values()) for word in words}
        self.words |= {"", *(word for each in syntaxes_in(rule, self.tables) for word in each.words)}
        if any(map(grammar.is_call, subforms(*rule.query))):
            self.words |= {"boolean", "signed", "unsigned", "float"}

    def of_form(self, each: Form) -> Iterator[str]:
        head, count, functions = each.head, len(each) - 1, self.vocabulary.functions
        if self.grammar.is_call(each) and head not in functions:
            own = [name.partition("#")[0] for name in (*self.grammar.declared, *functions)]
            names = (*own, *PRIMITIVES, *ACTIONS, "tensor", *self.rule.sets, *self.tables.sets)
            ops = [name for name in sorted(self.tables.names()) if name.endswith(f".{head}")]
            nearest = suggestion(ops[0], ops) if ops else suggestion(head, (*names, *self.tables.names()))
            yield f"unknown name '{head or show(each)}'{nearest}"
        elif self.grammar.is_call(each):
            try:
                inspect.signature(functions[head]).bind(*each[1:])
            except TypeError:
                names = tuple(name.strip("_") for name in inspect.signature(functions[head]).parameters)
                yield f"{spoken(head)} takes ({' '.join(names)}), but has {count} argument{'s' * (count != 1)} here"
        elif head in PRIMITIVES and head != "=" and count != (wanted := 1 if head in UNARY else 2):
            yield f"'{head}' takes {wanted} argument{'s' * (wanted != 1)}, but has {count} here"
        elif is_op(each) and (results := result_count(head)) > 1 and each not in self.wholes:
            yield f"'{head}' has {results} results; say which one, as in (result 0 {show(each)})"
        elif head == RESULT and isinstance(op := each[2], Form) and (results := result_count(op.head)):
            if results == 1 or each[3] not in range(results):
                instead = "leave 'result' out" if results == 1 else "they count from 0"
                yield f"'{op.head}' has {results} result{'s' * (results != 1)}; {instead}"
        elif each == form("tensor"):
            yield "'tensor' takes an element type, then sizes"
        elif len(self.grammar.slots(each)) != count:
            yield f"{spoken(head)} takes the fields {show(self.grammar.declared[head][2])}, but has {count} here"

    def of_fields(self, each: Form) -> Iterator[str]:
        if self.grammar.is_call(each) or each.head == "list":
            return
        for item, slot in zip(each[1:], self.grammar.slots(each), strict=True):
            if slot.fields and slot.name not in slot.fields.names and (wanted := self.misfit(item, slot)):
                nearest = suggestion(item.value, self.words) if isinstance(item, Text) else ""
                yield f"'{each.head}' takes {wanted} as '{slot.name}', not {show(item)}{nearest}"
            if isinstance(item, Text) and not type_spelt(item.value):
                if slot.sort is Sort.TYPE:
                    yield f"{show(item)} is not an MLIR type"
                if item.value not in self.words and read_spelt(item.value) is None:
                    yield f"{show(item)} is neither an MLIR type nor an attribute{suggestion(item.value, self.words)}"
            if isinstance(item, float) and slot.sort not in (None, Sort.FLOAT) and each.head not in PRIMITIVES:
                yield f"{spoken(each.head)} cannot take the float {show(item)} as {slot.name}"

    def misfit(self, item: Expr, slot: Slot) -> str | None:
        assert slot.fields
        if is_literal(item):
            return misfit(value_of_literal(item), slot.fields, slot.name)
        if not isinstance(item, Form) or item.head != "list":
            return None
        kind = slot.fields.kinds.get(slot.name)
        if isinstance(kind, Syntax):
            return None if len(kind.parts) == len(item) - 1 else misfit((), slot.fields, slot.name)
        return misfit((), slot.fields, slot.name) if kind == "integer" else None
