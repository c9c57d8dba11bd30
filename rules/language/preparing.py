"""What is added to a plain rule before it is translated."""

from collections.abc import Iterator
from dataclasses import replace

from eggfold.rules.language.registry import is_on_tensors
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_op, subforms
from eggfold.rules.language.translate import EVALUATE
from eggfold.rules.language.vocabulary import Vocabulary


def prepared(rule: Rule, vocabulary: Vocabulary) -> Rule:
    guards = type_guards(rule, vocabulary) if rule.built_in and not (rule.any_type or rule.is_commute) else ()
    on_tensors = any(is_op(op) and is_on_tensors(op.head) for op in subforms(*rule.query))
    actions = tuple(with_fold(action, rule) for action in rule.actions) if on_tensors else rule.actions
    return replace(rule, query=(*rule.query, *dict.fromkeys(guards)), actions=actions)


def type_guards(rule: Rule, vocabulary: Vocabulary) -> Iterator[Expr]:
    """The conditions that keep a built-in rule to the kinds of type for which it is proved."""
    with_constants = {each[1] for each in subforms(*rule.query) if each.head in ("Int", "Float")}
    for op in filter(is_op, subforms(*rule.query)):
        traits, operands = vocabulary.tables[op.head], op[2 : 2 + vocabulary.signature(op.head, len(op) - 1).operands]
        types = [op[1], *(form("type-of", each) for each in operands if isinstance(each, str) and not traits.same_type)]
        if is_on_tensors(op.head):
            yield from (form("Static", each) for each in types)
        elif traits.meaning.startswith("arith.") and EVALUATE not in subforms(*rule.actions):
            yield from (form("Modelled", each) for each in types if each not in with_constants)


def with_fold(action: Expr, rule: Rule) -> Expr:
    """Turns a union with `(evaluate)` into one with a call of `fold`, the function that evaluates ops on tensors."""
    match action:
        case ("union", str(root), after) if after == EVALUATE and (op := rule.patterns().get(root)):
            assert isinstance(op, Form)
            return form("union", root, form("fold", Text(op.head), *op[1:]))
    return action
