"""One verdict for each rule."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import count

from eggfold.engine.egraph import EGraph
from eggfold.ir.flags import NO_FLAGS, Flag, flags_taken, spelt
from eggfold.rules.language import expand
from eggfold.rules.language.compute import CallError
from eggfold.rules.language.definition_files import definitions_of
from eggfold.rules.language.definition_rules import type_of
from eggfold.rules.language.rule import Place, Rule, RuleFile, on_integers
from eggfold.rules.language.rule_set import compile_rules, for_dialects
from eggfold.rules.language.scalar_types import FLOATS
from eggfold.rules.language.skeleton import EXTENDED, has_epoch, with_results
from eggfold.rules.language.syntax import Expr, Form, form, is_op, subforms, variables
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.tensor.operations import operation
from eggfold.verify.prove.aggregates import is_on_aggregates, judge_aggregate_rule
from eggfold.verify.prove.facts import assuming, conclusions, judge_conclusions
from eggfold.verify.prove.flags import REWRITING
from eggfold.verify.prove.folds import wrong_fold
from eggfold.verify.prove.inlining import inlined
from eggfold.verify.prove.reals import on_tensors
from eggfold.verify.prove.scalar import judge_exactly
from eggfold.verify.prove.tensor.verdicts import judge_tensor_rule
from eggfold.verify.prove.types import is_on_floats
from eggfold.verify.prove.verdict import WORST_FIRST, RuleVerdict, Unmodelled, Vacuous

COMPUTING = ("arith.", "math.", "Commutative")
ON_SWEEPS = ("Sampled", "Invariant")  # a rule that reads these says when an op fires, and not what it computes
STRUCTURAL = "not checked here, as it is about the structure of programs; see docs/rules.md"
STEERING = "it makes nothing equal, and only steers the search: the rules that read its facts are proved without them"
NO_EQUATION = "it states something other than that two terms are equal, or a fact that has a meaning"


def valid_rules(files: Sequence[RuleFile], vocabulary: Vocabulary) -> list[Rule]:
    """Raises InputError at a mistake in any of them."""
    rules = [rule for file in files for rule in file.rules]
    EGraph(compile_rules(files, [rule for rule in rules if not rule.built_in], vocabulary, (), traced=False)).close()
    return rules


def judge_rule(rule: Rule, vocabulary: Vocabulary) -> RuleVerdict:
    verdict = judge(rule, vocabulary)
    is_about_floats = verdict.kind == "refuted" and any(each in verdict.detail for each in FLOATS)
    if is_about_floats and not rule.fast_math and judge(replace(rule, fast_math=True), vocabulary).kind == "proved":
        return RuleVerdict("refuted", f"{verdict.detail}; it holds for real numbers, so you may mark it :fast-math")
    return verdict


def judge(rule: Rule, vocabulary: Vocabulary) -> RuleVerdict:
    forms = commuting(rule, vocabulary) if rule.is_commute else [with_wildcards_named(rule)]
    written = [each for one in forms for each in expand.instances(one, vocabulary)]
    if rule.built_in and any(each.head in ON_SWEEPS for each in subforms(*rule.query)):
        return RuleVerdict("argued", STRUCTURAL)
    try:
        return judge_instances(rule, written, vocabulary)
    except (Unmodelled, CallError) as error:
        return RuleVerdict("unchecked", str(error))


def judge_instances(rule: Rule, written: list[Rule], vocabulary: Vocabulary) -> RuleVerdict:
    definitions = definitions_of(vocabulary.tables)
    if is_on_aggregates(written, definitions.by_op.unread):
        return judge_aggregate_rule(written, vocabulary)
    plain = [each for one in written for each in inlined(one, definitions)]
    if not plain:
        return RuleVerdict("unchecked", "no definition gives its ops a meaning")
    if rule.has_flags and plain != written:
        return RuleVerdict("unchecked", "flags have no model beside an op that a definition gives its meaning")
    heads = {each.head for one in plain for each in subforms(*one.query)}
    is_on_tensors, equations = any(map(operation, heads)), len(list(plain[0].equations()))
    reads = any(has_epoch(vocabulary.tables[head]) for head in heads if "." in head)
    claims = [each.head for each in plain[0].actions if isinstance(each, Form) and each.head != "subsume"]
    facts = 0 if is_on_tensors else len(list(conclusions(plain[0])))
    if rule.built_in and rule.topic == "math":
        return judge_folds(plain)
    if rule.built_in and rule.topic.startswith("tensor/"):
        if not (claims := [each for each in claims if each == "union"]):
            return RuleVerdict("argued", STEERING)
    elif rule.built_in and not (is_on_tensors or reads or facts or any(head.startswith(COMPUTING) for head in heads)):
        return RuleVerdict("argued", STRUCTURAL)
    if not equations and not facts:
        return RuleVerdict("unchecked", NO_EQUATION)
    if is_on_tensors or "stablehlo.if" in heads:
        verdict = judge_tensor_rule(list(map(with_selects, plain)), vocabulary)
    else:
        verdict = judge_scalar_rule(plain, vocabulary, by_cases=len(plain) > len(written))
    claims_more = equations + facts < len(claims)
    return RuleVerdict("unchecked", NO_EQUATION) if claims_more and verdict.kind != "refuted" else verdict


def commuting(rule: Rule, vocabulary: Vocabulary) -> Iterator[Rule]:
    """The rule for each commutative op of `arith`, and for each result of one that has two."""

    def result(position: int, each: Form) -> Form:
        return form("result", position, each) if each.head in EXTENDED else each

    for one in for_dialects(rule, vocabulary.tables, ["arith"]):
        if any(each.head in EXTENDED for each in subforms(*one.query)):
            yield from (with_results(expand.changed(one, partial(result, position))) for position in range(2))
        else:
            yield one


def with_selects(rule: Rule) -> Rule:
    """No op on tensors traps, so a choice between two of them is a select on one condition."""

    def selecting(each: Form) -> Form:
        return Form(("stablehlo.select", *each[1:]), each.line) if each.head == "stablehlo.if" else each

    conditions = (each[2] for each in subforms(*rule.query) if each.head == "stablehlo.if")
    facts = [form("=", form("rank", type_of(each)), 0) for each in conditions]
    return expand.changed(replace(rule, query=(*rule.query, *facts)), selecting) if facts else rule


def judge_scalar_rule(plain: Sequence[Rule], vocabulary: Vocabulary, *, by_cases: bool = False) -> RuleVerdict:
    verdicts: list[RuleVerdict] = []
    for rule in map(assuming, plain):
        exact = on_integers(rule)
        verdicts += judge_conclusions(exact, vocabulary)
        ops = (vocabulary.tables[each.head].meaning for each in subforms(*rule.query) if is_op(each))
        if (exact is rule and not rule.fast_math) or not any(map(is_on_floats, ops)):
            for _, old, new in exact.equations():
                # Of the ways in which definitions can apply together, some exclude each other.
                with suppress(*[Vacuous] * by_cases):
                    verdicts.append(judge_equation(exact, old, new, vocabulary))
        elif moved := on_tensors(rule, vocabulary):
            verdicts.append(judge_tensor_rule([moved], vocabulary))
        else:
            raise Unmodelled("one of its ops has no model over real numbers")
    if not verdicts:
        raise Vacuous
    return min(verdicts, key=lambda verdict: WORST_FIRST.index(verdict.kind))


def judge_equation(rule: Rule, before: Expr, after: Expr, vocabulary: Vocabulary) -> RuleVerdict:
    if not rule.has_flags:
        return judge_exactly(rule, before, after, vocabulary)
    granted, asked = Flag.fast, reduce(operator.or_, rule.matched_flags.values(), NO_FLAGS)
    for place, op in placed_ops(rule.expand(before)):
        if flags_taken(vocabulary.tables[op.head]) & Flag.fast:
            granted &= rule.matched_flags.get(place, NO_FLAGS)
    for flags in rule.built_flags.values():
        if extra := flags & (REWRITING | Flag.nsz) & ~(granted & asked):
            return RuleVerdict("refuted", f"it sets :{spelt(extra)[0]}, which not every op of its left side has")
    moved = on_tensors(replace(rule, fast_math=True), vocabulary) if asked & REWRITING else None
    if moved and granted == Flag.fast:
        return judge_tensor_rule([moved], vocabulary)
    verdict = judge_exactly(rule, before, after, vocabulary)
    has_inner_zeros = any(place and Flag.nsz in flags for place, flags in rule.matched_flags.items())
    if verdict.kind != "refuted" or not (asked & REWRITING or has_inner_zeros):
        return verdict
    if moved and (real := judge_tensor_rule([moved], vocabulary)).kind == "refuted":
        return real
    raise Unmodelled("it is not exact, and what its flags allow has a model only if each op on its left has :fast")


def placed_ops(term: Expr, place: Place = ()) -> Iterator[tuple[Place, Form]]:
    if isinstance(term, Form) and is_op(term):
        yield place, term
        for position, field in enumerate(term[2:]):
            yield from placed_ops(field, (*place, position))


def judge_folds(plain: Sequence[Rule]) -> RuleVerdict:
    ops = [op for rule in plain for _, op, _ in rule.equations()]
    if wrong := next(filter(None, (wrong_fold(op.head, len(op) - 2) for op in ops)), None):
        return RuleVerdict("refuted", wrong)
    return RuleVerdict("tested", f"for {len(ops)} ops, on edge values, against the interpreter")


def with_wildcards_named(rule: Rule) -> Rule:
    """Each `_` matches on its own."""
    names = (name for name in map("_{}".format, count(1)) if name not in variables(*rule.query))

    def named(expr: Expr) -> Expr:
        return Form(map(named, expr), expr.line) if isinstance(expr, Form) else next(names) if expr == "_" else expr

    return replace(rule, query=tuple(map(named, rule.query)))
