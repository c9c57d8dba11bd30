"""The verdict on one equation between scalars, over each choice of types."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import product

from eggfold.ir.flags import NO_FLAGS, Flag
from eggfold.rules.language.rule import Place, Rule
from eggfold.rules.language.scalar_types import width_of
from eggfold.rules.language.syntax import Expr, Form, is_op, show, subforms, substitute, variables
from eggfold.rules.language.translate import EVALUATE
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.rules.model import MODELLED
from eggfold.verify.prove import random_values, search
from eggfold.verify.prove.claims import Application, Claim
from eggfold.verify.prove.reads import without_reads
from eggfold.verify.prove.search import Tree
from eggfold.verify.prove.types import Typer
from eggfold.verify.prove.verdict import WORST_FIRST, Finding, Kind, RuleVerdict, Unmodelled, Vacuous

MAX_LISTED = 24  # choices of types, in a verdict


def with_flags(tree: Tree, flags: Mapping[Place, Flag], place: Place = ()) -> Tree:
    if not flags or not isinstance(tree, Application):
        return tree
    is_result = "#" in tree.op  # its operands are those of the op inside it
    places = [(*place, *[0] * is_result, position) for position in range(len(tree.operands))]
    operands = tuple(with_flags(each, flags, inner) for each, inner in zip(tree.operands, places, strict=True))
    return replace(tree, operands=operands, flags=flags.get(place, NO_FLAGS))


def judge_exactly(rule: Rule, before: Expr, after: Expr, vocabulary: Vocabulary) -> RuleVerdict:
    if not isinstance(before, Form) or not (is_op(before) or before.head in ("Int", "Float")):
        raise Unmodelled("it is about the structure of programs, which has no model")
    if after == EVALUATE and vocabulary.tables[before.head].meaning in MODELLED:
        return RuleVerdict("proved", "at every type, by construction: it computes with the model that the proofs use")
    found: dict[Kind, dict[str, None]] = {kind: {} for kind in WORST_FIRST}
    for label, claim, old, new in claims(rule, before, after, vocabulary):
        kind, finding = settle(claim, old, new, everywhere=rule.built_in)
        if finding.holds is False and claim.ignored:
            raise Unmodelled(f"it rests on {show(claim.ignored[0])}, which has no model")
        if finding.holds is False:
            return RuleVerdict("refuted", finding.counterexample)
        found[kind if finding.holds else "unchecked"][label] = None
    worst = next((kind for kind in WORST_FIRST if found[kind]), None)
    if not worst:
        raise Vacuous
    parts = []
    for kind in (kind for kind in WORST_FIRST if found[kind]):
        words = "no values that were tried met its conditions at" if kind == "unchecked" else "for"
        parts.append(f"{'' if kind == worst else f'{kind} '}{words} {listed(found[kind])}")
    if worst == "tested":
        ops = (vocabulary.tables[each.head].meaning for each in subforms(before, after) if is_op(each))
        unmodelled = next((op for op in ops if op.startswith("math.") and op not in MODELLED), None)
        parts.append(f"Z3 has no model of '{unmodelled}'" if unmodelled else "Z3 did not decide it")
    return RuleVerdict(worst, "; ".join(parts))


def listed(labels: Collection[str]) -> str:
    if len(labels) <= MAX_LISTED:
        return ", ".join(labels)
    types = sorted({each for label in labels for each in label.split("/")}, key=lambda each: (width_of(each), each))
    return f"{len(labels)} choices of types among {', '.join(types)}"


def settle(claim: Claim, before: Tree, after: Tree, *, everywhere: bool) -> tuple[Kind, Finding]:
    if claim.invalid:
        types = " and ".join(claim.types[each] for each in claim.typer.operands(claim.invalid))
        cause = (
            f"it can build '{claim.invalid.head}' from {types} to {claim.types[claim.invalid]}, which is no valid op"
        )
        return "refuted", Finding(False, cause)
    try:
        finding = search.prove(claim, before, after, everywhere=everywhere)
    except search.SeveralResults:
        raise
    except Unmodelled:
        finding = Finding(None)
    return ("tested", random_values.test(claim, before, after)) if finding.holds is None else ("proved", finding)


def claims(rule: Rule, before: Expr, after: Expr, vocabulary: Vocabulary) -> Iterator[tuple[str, Claim, Tree, Tree]]:
    for label, claim, left, right in cases(rule, before, after, vocabulary):
        old = with_flags(claim.term(left, matched=True), rule.matched_flags)
        new = with_flags(claim.term(right, matched=False), rule.built_flags)
        if claim.can_hold():
            yield label, claim, old, new


def cases(rule: Rule, before: Expr, after: Expr, vocabulary: Vocabulary) -> Iterator[tuple[str, Claim, Expr, Expr]]:
    """The rule's conditions at each choice of types and predicates, and both sides with their names spelt out."""
    patterns = rule.patterns()
    facts = [fact for fact in rule.query if not any(binds(fact, name, term) for name, term in patterns.items())]
    before, after, *facts = (rule.expand(each) for each in (before, after, *facts))
    facts = [fact for fact in facts if not (isinstance(fact, Form) and fact.head == "!=" and is_op(fact[-1]))]
    for position in range(len(facts)):  # `(= k (log2 n))` only names something
        if isinstance(fact := facts[position], Form) and fact.head == "=":
            for name, value in (fact[1:], fact[:0:-1]):
                if isinstance(name, str) and name not in variables(before, value) and isinstance(value, Form):
                    after, *facts = (substitute(each, {name: value}) for each in (after, *facts))
    written, (before, after, *facts) = before, without_reads(before, after, facts, vocabulary)
    typer = Typer([before, *facts], after, vocabulary)
    constants = {fact[1] for fact in facts if isinstance(fact, Form) and fact.head == "constant"}
    choices = attribute_cases(before, vocabulary)
    for typing, numbers in product(typer.typings(thorough=not rule.built_in), product(*choices.values())):
        claim = Claim(typer, typing, dict(zip(choices, numbers, strict=True)), constants)
        claim.is_local = rule.has_flags or before != written
        for constant in (each for each in subforms(before) if each.head in ("Int", "Float")):
            claim.term(constant, matched=True)  # it binds its number
        for fact in facts:
            claim.require(fact)
        yield typing.label, claim, before, after


def binds(fact: Expr, name: str, term: Expr) -> bool:
    return fact in (("=", name, term), ("=", term, name))


def attribute_cases(pattern: Expr, vocabulary: Vocabulary) -> dict[str, range]:
    """The variables that stand for a predicate or the like, and what each may be."""
    cases = {}
    for op in filter(is_op, subforms(pattern)):
        signature, fields = vocabulary.signature(op.head, len(op) - 1), vocabulary.tables[op.head].fields
        for name, field in zip(signature.attributes, op[2 + signature.operands :], strict=True):
            if isinstance(field, str) and fields and name in fields.names:
                cases[field] = range(len(fields.names[name]))
    return cases
