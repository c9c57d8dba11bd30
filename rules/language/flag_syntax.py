"""Reads the flags in a rule's terms, such as the last field of `(arith.addi t x y :nsw)`."""

from collections.abc import Iterator
from dataclasses import replace

from eggfold.ir.errors import suggestion
from eggfold.ir.flags import NO_FLAGS, Flag
from eggfold.rules.language.rule import Place, Rule
from eggfold.rules.language.syntax import REPEAT, Expr, Form, rebuilt, subforms


def is_flag(item: Expr) -> bool:
    return isinstance(item, str) and item.startswith(":")


def without_flags(expr: Expr) -> Expr:
    return rebuilt(expr, lambda each: Form((item for item in each if not is_flag(item)), each.line))


def with_flags_apart(rule: Rule) -> Rule:
    """Takes the flags out of a rule's terms, and notes where each stood."""
    flagged = [each for each in rule.forms() if any(map(is_flag, each))]
    if not flagged:
        return rule
    equations = list(rule.equations())
    if len(equations) != 1 or len(rule.actions) != 1:
        raise rule.error("a rule with a flag can only make one op equal to something; write it as a rewrite")
    sides = [rule.expand(side) for side in equations[0][1:]]
    for each in flagged:
        if rule.expand(each) not in subforms(*sides):
            cause = "a flag must be on the op that the rule replaces, or on one that it is computed from"
            raise rule.error(cause, each)
    matched, built = (dict(flags_in(side, (), rule)) for side in sides)
    query, actions = (tuple(map(without_flags, part)) for part in (rule.query, rule.actions))
    return replace(rule, query=query, actions=actions, matched_flags=matched, built_flags=built)


def flags_in(term: Expr, place: Place, rule: Rule) -> Iterator[tuple[Place, Flag]]:
    if not isinstance(term, Form):
        return
    flags, known = NO_FLAGS, [f":{name}" for name in Flag.__members__]
    for word in map(str, filter(is_flag, term)):
        if word not in known:
            raise rule.error(f"unknown flag '{word}'{suggestion(word, known)}", term)
        flags |= Flag[word[1:]]
    yield from [(place, flags)] if flags else ()
    for position, field in enumerate([item for item in term if not is_flag(item)][2:]):
        inner = list(flags_in(field, (*place, position), rule))
        if inner and REPEAT in term:
            raise rule.error(f"the operands of an op with '{REPEAT}' can have no flags; write each one out", term)
        yield from inner
