"""What is added to a plain rule before it is translated."""

from dataclasses import replace

from eggfold.rules.language.loader import Rule
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_op, subforms
from eggfold.rules.language.translate import EVALUATE
from eggfold.rules.language.vocabulary import Vocabulary

STATIC = "Static"


def prepared(rule: Rule, vocabulary: Vocabulary) -> Rule:
    ops = [op for op in subforms(*rule.query) if is_op(op) and vocabulary.tables[op.head].poison_free]
    if not ops:
        return rule
    guards = (
        [guard for op in ops for guard in type_guards(op, vocabulary)] if rule.built_in and not rule.is_commute else []
    )
    actions = tuple(with_fold(action, rule) for action in rule.actions)
    return replace(rule, query=(*rule.query, *dict.fromkeys(guards)), actions=actions)


def type_guards(op: Form, vocabulary: Vocabulary) -> list[Expr]:
    """A built-in rule fires only on the kinds of type for which it is proved."""
    operands = op[2 : 2 + vocabulary.signature(op.head, len(op) - 1).operands]
    types = [op[1], *(form("type-of", each) for each in operands if isinstance(each, str))]
    return [form(STATIC, each) for each in types]


def with_fold(action: Expr, rule: Rule) -> Expr:
    """On tensors, `(evaluate)` is a function like any other."""
    match action:
        case ("union", str(root), after) if after == EVALUATE and (op := rule.patterns().get(root)):
            assert isinstance(op, Form)
            return form("union", root, form("fold", Text(op.head), *op[1:]))
    return action
