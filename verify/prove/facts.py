"""Facts that have a meaning: a rule may assume those that it reads, and must show those that it concludes.

A fact is said of a class, whose members may be poison in different runs. So it has to hold of the value that the model
gives a term even where that is poison or undefined: the value on which all members agree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import z3
from z3.z3util import get_vars

from eggfold.rules.language.catalogue import facts_file
from eggfold.rules.language.meanings import Meaning
from eggfold.rules.language.own_names import OWN
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Expr, Form, Text, form, rebuilt, show
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.rules.model import Term
from eggfold.verify.prove import search
from eggfold.verify.prove.claims import FACT, Claim
from eggfold.verify.prove.inlining import ANY_INTEGER
from eggfold.verify.prove.integers import is_impossible
from eggfold.verify.prove.scalar import cases, listed
from eggfold.verify.prove.solver import EFFORT, Solver
from eggfold.verify.prove.verdict import RuleVerdict, Unmodelled, Vacuous

SELECTING = ("old", "new", *((head, *pair) for head in ("min", "max") for pair in (("old", "new"), ("new", "old"))))


def meanings_for(rule: Rule) -> Mapping[str, Meaning]:
    return {**facts_file().rules[0].meanings, **rule.meanings}


def assuming(rule: Rule) -> Rule:
    """With each fact that it reads replaced by what that means. A function's value is any number that it allows."""
    meanings, premises = meanings_for(rule), dict[Expr, None]()

    def read(each: Form) -> Expr:
        if not (meaning := meanings.get(each.head)) or meaning.declaration.head != "function":
            return each
        value = form(FACT, Text(each.head.removesuffix(OWN)), *each[1:])
        premises.update(dict.fromkeys(meaning.of(*each[1:], value)))
        return value

    def condition(fact: Expr) -> list[Expr]:
        if not isinstance(fact := rebuilt(fact, read), Form) or not (meaning := meanings.get(fact.head)):
            return [fact]
        fields = zip(fact[1:], meaning.sorts, strict=True)
        numbers = [form(ANY_INTEGER, x) for x, sort in fields if sort == "i64" and isinstance(x, str)]
        return [*numbers, *meaning.of(*fact[1:])]

    def action(each: Expr) -> Expr:
        if isinstance(each, Form) and each.head == "set" and isinstance(target := each[1], Form):
            return form("set", Form([rebuilt(x, read) for x in target]), rebuilt(each[2], read))
        return rebuilt(each, read)

    if not any(each.head in meanings for each in rule.forms()):
        return rule
    query, actions = [each for fact in rule.query for each in condition(fact)], tuple(map(action, rule.actions))
    return replace(rule, query=(*query, *premises), actions=actions)


def conclusions(rule: Rule) -> Iterator[tuple[Meaning, Form, list[Expr]]]:
    """Each action that states a fact with a meaning, and that fact's fields."""
    meanings = meanings_for(rule)
    for action in rule.actions:
        match action:
            case ("set", Form() as target, value) if target.head in meanings:
                yield meanings[target.head], target, [*target[1:], value]
            case Form() if action.head in meanings:
                yield meanings[action.head], action, [*action[1:]]


def judge_conclusions(rule: Rule, vocabulary: Vocabulary) -> Iterator[RuleVerdict]:
    """A verdict on the facts that a rule concludes, and on each `:merge` of theirs. `rule` comes from `assuming`."""
    found = list(conclusions(rule))
    if found:
        goals = [(spoken(fact), meaning.of(*fields), fields) for meaning, fact, fields in found]
        yield judge_goals(rule, goals, vocabulary)
    for meaning in {meaning: None for meaning, _, _ in found if meaning.merge not in SELECTING and not rule.built_in}:
        yield judge_merge(meaning, rule, vocabulary)


def judge_merge(meaning: Meaning, rule: Rule, vocabulary: Vocabulary) -> RuleVerdict:
    """Checks that if the meaning holds of the old value and of the new, it holds of what `:merge` makes of them."""
    fields = [f"{name}'" if name in ("old", "new") else name for name in meaning.parameters[:-1]]
    sorts = zip(fields, meaning.sorts, strict=True)
    numbers = [form(ANY_INTEGER, name) for name in ("old", "new", *(name for name, sort in sorts if sort == "i64"))]
    merging = replace(rule, query=(*numbers, *meaning.of(*fields, "old"), *meaning.of(*fields, "new")), actions=())
    name = f"the :merge of '{meaning.declaration[1]}'".replace(OWN, "")
    return judge_goals(merging, [(name, meaning.of(*fields, meaning.merge), [meaning.merge])], vocabulary)


def judge_goals(rule: Rule, goals: list[tuple[str, list[Expr], list[Expr]]], vocabulary: Vocabulary) -> RuleVerdict:
    """Each goal has a name, the conditions to show, and the fields that the rule computes for it."""
    stated = form("", *(form("", *part) for _, *parts in goals for part in parts))
    labels: dict[str, None] = {}
    for label, claim, _, spelt in cases(rule, form("", *rule.patterns()), stated, vocabulary):
        parts = [each[1:] for each in spelt if isinstance(each, Form)] if isinstance(spelt, Form) else []
        for field in (each for fields in parts[1::2] for each in fields if each not in claim.types):
            claim.number(field)  # where it has no answer, the rule does not match
        if not claim.can_hold():
            continue
        shown = [claim.goal(conditions) for conditions in parts[::2]]
        broken = z3.And(True, *claim.conditions, z3.Not(z3.And(shown)))
        answer = z3.unsat if is_impossible(broken) else (solver := Solver(EFFORT, broken)).check()
        if answer == z3.unknown:  # a fault often shows on small numbers, where products are easy
            solver.add(*(z3.ULE(each, 1) for each in get_vars(broken) if z3.is_bv(each)))
            answer = z3.sat if solver.check() == z3.sat else z3.unknown
        if answer == z3.unknown:
            raise Unmodelled(f"Z3 gave up at {label}")
        if answer == z3.sat and claim.ignored:
            raise Unmodelled(f"it rests on {spoken(claim.ignored[0])}, which has no model")
        if answer == z3.sat:
            return refutation(claim, solver, {goal[0]: holds for goal, holds in zip(goals, shown, strict=True)})
        labels[label] = None
    if not labels:
        raise Vacuous
    return RuleVerdict("proved", f"for {listed(labels)}")


def refutation(claim: Claim, solver: Solver, goals: dict[str, Term]) -> RuleVerdict:
    outcomes = [search.outcome_of(tree) for tree in claim.valued]
    model, sound = solver.model(), [z3.Not(z3.Or(each.poison, each.undefined)) for each in outcomes]
    if is_sound := solver.check(*sound) == z3.sat:
        model = solver.model()
    leaves = claim.unknowns.items()
    values = {name: search.datum(model.eval(leaf.value, model_completion=True), leaf.type) for name, leaf in leaves}
    given = ", ".join(f"{name} = {search.spelt(values[name], leaf.type)}" for name, leaf in leaves)
    false = [name for name, holds in goals.items() if not z3.is_true(model.eval(holds, model_completion=True))]
    why = "; an op is then poison or undefined, but an equal term may not be, so rule that out" * (not is_sound)
    return RuleVerdict("refuted", f"{f'with {given}, ' if given else ''}{(false or [*goals])[0]} does not hold{why}")


def spoken(expr: Expr) -> str:
    return show(expr).replace(OWN, "")
