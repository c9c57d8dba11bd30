"""A rule on defined ops as rules on reference ops: one for each way in which their definitions can apply."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from eggfold.ir.graphs import reachable
from eggfold.rules.language.definition_rules import type_of
from eggfold.rules.language.definitions import CONSTANTS, Definition, Definitions
from eggfold.rules.language.expand import changed, with_numbers
from eggfold.rules.language.literals import value_of_literal
from eggfold.rules.language.registry import is_on_tensors
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import (
    Expr,
    Form,
    Text,
    form,
    is_literal,
    is_op,
    rebuilt,
    subforms,
    substitute,
    variables,
)
from eggfold.verify.prove.verdict import Unmodelled

MAX_CASES = 2000
TAKEN_APART = ("list", *CONSTANTS)
# What inlining tells the scalar prover: that a variable is any integer attribute, that a constant wraps to its type as
# a built one does, and that a term is taken to be valid, since the rule does not fire otherwise.
ANY_INTEGER, WRAPPED, WELL_TYPED = "any-integer#", "wrapped#", "well-typed#"


def inlined(rule: Rule, definitions: Definitions) -> list[Rule]:
    """The conditions of each definition join those of the rule."""
    if not any(op.head in definitions.by_op for op in rule.forms()):
        return [rule]
    pending, done, serials = [with_numbers(rule, definitions.tables)], [], count(1)
    for each in pending:
        if defined := [op for op in each.forms() if op.head in definitions.by_op]:
            op = defined[-1]  # it has no other inside it
            fitting = (one for one in definitions.by_op[op.head] if len(one.head) == len(op))
            pending += filter(None, (with_body(each, op, one, next(serials), definitions) for one in fitting))
        else:
            done.append(each)
        if len(pending) > MAX_CASES:
            raise Unmodelled(f"its definitions apply in more than {MAX_CASES} ways")
    return done


def with_body(rule: Rule, op: Form, definition: Definition, serial: int, definitions: Definitions) -> Rule | None:
    """None if the definition is for other attributes than the op has."""
    own: dict[str, Expr] = {name: f"{name}#{serial}" for name in variables(*definition.rule.query)}
    decided: dict[str, Expr] = {}  # the rule's variables, where the definition is for one value
    seen, facts = set[str](), list[Expr]()
    named = {name: term for name, term in rule.patterns().items() if name in op[2:]}
    for pattern, field in paired(definition.head, op, named):
        if isinstance(pattern, str) and pattern not in seen:
            own[pattern] = field
        elif differ(pattern, field):
            return None
        elif is_literal(pattern) and isinstance(field, str) and decided.setdefault(field, pattern) == pattern:
            continue
        elif not (is_literal(pattern) and is_literal(field)):
            facts.append(form("=", field, substitute(pattern, own)))
        seen.update(variables(pattern))
    body, is_scalar = definition.body, not definitions.takes_tensors(definition)
    if isinstance(body, str) and op in rule.patterns().values():  # what a rule matches must stay a term
        is_scalar, type_ = is_scalar and not has_tensors(rule, definitions), definition.head[1]
        always = form("Int", Text("i1"), -1)
        body = form("arith.select", type_, always, body, body) if is_scalar else form("stablehlo.reshape", type_, body)
    body = substitute(rebuilt(body, wrapping) if is_scalar else body, own)
    facts += [substitute(each, own) for each in definition.conditions]
    if any(
        each[0] == "!=" and is_literal(each[1]) and not differ(*each[1:]) and is_literal(each[2])
        for each in subforms(*facts)
    ):
        return None
    if is_scalar and op in subforms(*rule.query):
        attributes = op[2 + definition.signature.operands :]
        facts += [form(ANY_INTEGER, each) for each in attributes if isinstance(each, str) and each not in decided]
    elif is_scalar and is_op(body):
        facts.append(form(WELL_TYPED, body))

    def replaced(each: Form) -> Expr:
        return body if each == op else type_of(each[1]) if each.head == "type-of" else each

    rule = changed(replace(rule, query=(*rule.query, *facts)), replaced)
    query, actions = (tuple(substitute(each, decided) for each in part) for part in (rule.query, rule.actions))
    return without_idle_constants(replace(rule, query=query, actions=actions))


def paired(pattern: Form, term: Form, named: dict[str, Expr]) -> Iterator[tuple[Expr, Expr]]:
    """Field by field, and inside the lists and constants that both have. `named` has the terms of some variables."""
    for one, other in zip(pattern[1:], term[1:], strict=True):
        inner = named.get(other, other) if isinstance(other, str) else other
        if isinstance(one, Form) and isinstance(inner, Form) and one.head in TAKEN_APART and not differ(one, inner):
            yield from paired(one, inner, {}) if one.head == inner.head else [(one, other)]
        else:
            yield one, inner if differ(one, inner) else other


def differ(one: Expr, other: Expr) -> bool:
    """Whether the two cannot be equal, whatever their variables are."""
    if is_literal(one) and is_literal(other):
        return bool(value_of_literal(one) != value_of_literal(other))
    if not all(is_literal(each) or (isinstance(each, Form) and each.head in TAKEN_APART) for each in (one, other)):
        return False
    return not (isinstance(one, Form) and isinstance(other, Form) and (one.head, len(one)) == (other.head, len(other)))


def without_idle_constants(rule: Rule) -> Rule:
    """A definition that takes a constant apart may leave nothing that uses its name."""

    def is_idle(fact: Expr) -> bool:
        match fact:
            case ("=", str(name), (head, *_)) if head in CONSTANTS:
                return name not in variables(*(each for each in rule.query if each is not fact), *rule.actions)
        return False

    return replace(rule, query=tuple(fact for fact in rule.query if not is_idle(fact)))


def has_tensors(rule: Rule, definitions: Definitions) -> bool:
    ops = (each.head for each in rule.forms() if is_op(each))
    return any(map(is_on_tensors, reachable(ops, definitions.used_by)))


def wrapping(each: Form) -> Form:
    return form("Int", each[1], form(WRAPPED, each[2])) if each.head == "Int" else each
