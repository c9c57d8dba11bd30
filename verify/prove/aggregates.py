"""The verdict on a rule about aggregates, sizes or affine maps: each small case is proved for all values."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import z3

from eggfold.rules.language.compute import Bindings, Computer
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Expr, Form, is_op, rebuilt, show, subforms, variables
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.tensor.types import NoMatch
from eggfold.verify.prove import aggregate_ops as ops
from eggfold.verify.prove.aggregate_ops import MODELS, Instance, Outcome, Type, as_seen
from eggfold.verify.prove.solver import EFFORT, Solver
from eggfold.verify.prove.verdict import Kind, RuleVerdict, Unmodelled, Vacuous

INDICES = range(-1, 4)
NUMBERS = (-7, 0, 3, 1 << 62)  # for an affine map
ONLY_WHERE_DEFINED = (
    "it holds only where its left side is defined, so in code that never runs it may merge two constants"
)


class Tree(NamedTuple):
    """A term with all its types and attributes chosen."""

    head: str  # an op, or the name of a value or of an open constant
    instance: Instance
    operands: tuple["Tree", ...] = ()
    number: Any = None  # of a constant: its number, or its name


class Invalid(Exception):
    """The right side is no valid term."""


def is_on_aggregates(rules: Sequence[Rule], defined: Container[str]) -> bool:
    """False for a user's rule whose ops are all `defined`: a proof through their definitions covers more shapes."""
    heads = {each.head for rule in rules for each in rule.forms() if is_op(each)}
    if not heads or not heads <= MODELS.keys():
        return False
    only_unites = all(len(list(rule.equations())) == len(rule.actions) for rule in rules)
    return only_unites and (rules[0].built_in or not all(head in defined for head in heads))


def judge_aggregate_rule(rules: Sequence[Rule], vocabulary: Vocabulary) -> RuleVerdict:
    count, doubt = 0, ""
    for rule in rules:
        for _, before, after in rule.equations():
            claim = Claim(rule, rule.expand(before), rule.expand(after), vocabulary)
            for bindings, left in claim.cases():
                try:
                    verdict = claim.judge(bindings, left)
                except NoMatch:  # a function on the right has no answer
                    continue
                if not verdict:
                    count += 1
                elif verdict.kind == "refuted":
                    return verdict
                else:
                    doubt = verdict.detail
    if doubt or not count:
        raise Unmodelled(doubt) if doubt else Vacuous()
    heads = {each.head for each in subforms(*rules[0].query)}
    if not any(head.startswith("affine.") for head in heads):
        return RuleVerdict("proved", f"for all values, in {count} cases with {ops.BOUND}")
    if "Int" in heads:
        return RuleVerdict("tested", f"in {count} cases, with maps and constants from a list")
    return RuleVerdict("proved", f"for all values, in {count} cases from a list of {len(ops.MAPS)} maps")


@cache
def instances(op: str) -> dict[tuple[int, Type | None], list[Instance]]:
    """By the number of operands and the result's type, or None for any."""
    found = defaultdict(list)
    for each in MODELS[op].instances():
        for result in (each.result, None):
            found[len(each.operands), result].append(each)
    return found


class Claim:
    def __init__(self, rule: Rule, before: Expr, after: Expr, vocabulary: Vocabulary) -> None:
        self.rule, self.vocabulary, self.computer = rule, vocabulary, Computer(vocabulary.functions)
        self.before, self.after = before, rebuilt(after, named_type)
        patterns = rule.patterns()
        facts = [fact for fact in rule.query if not (isinstance(fact, Form) and patterns.get(str(fact[1])) in fact[2:])]
        self.conditions = [rebuilt(fact, named_type) for fact in facts]
        calls = [each for each in subforms(*self.conditions, self.after) if not is_term(each)]
        if unknown := [each for each in subforms(*self.conditions, *calls) if is_term(each) or each.head[:1].isupper()]:
            raise Unmodelled(f"it rests on {show(unknown[0])}, which has no model")
        self.computed = set(variables(*calls))  # constants whose numbers matter
        self.numbers = NUMBERS if any(each.head.startswith("affine.") for each in subforms(before)) else INDICES
        self.types: dict[Any, Type] = {}

    def cases(self) -> Iterator[tuple[Bindings, Tree]]:
        for bindings, left in self.match(self.before, None, {}):
            try:
                if self.computer.solve(self.conditions, bindings := dict(bindings)):
                    yield bindings, left
            except KeyError as error:
                raise Unmodelled(f"it rests on {error}, which has no model") from None

    def bound(self, patterns: Sequence[Expr], values: Sequence[Any], bindings: Bindings) -> Bindings | None:
        bindings = dict(bindings)
        try:
            return bindings if all(map(self.computer.match, patterns, values, [bindings] * len(values))) else None
        except KeyError as error:
            raise Unmodelled(f"its pattern computes with {error}") from None

    def seen(self, type_: Type) -> Any:
        self.types[as_seen(type_)] = type_
        return as_seen(type_)

    def fields(self, op: Form) -> tuple[Sequence[Expr], Sequence[Expr]]:
        count = self.vocabulary.signature(op.head, len(op) - 1).operands
        return op[2 : 2 + count], op[2 + count :]

    def match(self, term: Expr, type_: Type | None, bindings: Bindings) -> Iterator[tuple[Bindings, Tree]]:
        if isinstance(term, Form) and is_op(term):
            operands, attributes = self.fields(term)
            for each in instances(term.head).get((len(operands), type_), ()):
                found = self.bound([term[1], *attributes], [self.seen(each.result), *each.attributes], bindings)
                for more, trees in () if found is None else self.match_all(operands, each.operands, found):
                    yield more, Tree(term.head, each, trees)
        elif type_ and isinstance(term, str):
            if (found := self.bound([f"{term}:"], [self.seen(type_)], bindings)) is not None:
                yield found, Tree(term, Instance(type_, ()))
        elif type_ and isinstance(term, Form) and is_term(term):
            is_open = isinstance(term[2], str) and term[2] not in self.computed
            for number in [term[2]] if is_open or not isinstance(term[2], str) else self.numbers:
                found = self.bound(term[1:], [self.seen(type_), number], bindings)
                if found is not None and type_.kind in ("", "tensor", "vector") and -1 not in type_.shape:
                    yield found, Tree(term.head, Instance(type_, ()), number=number)
        else:
            raise Unmodelled(f"{show(term)} has no model")

    def match_all(
        self, terms: Sequence[Expr], types: Sequence[Type], bindings: Bindings
    ) -> Iterator[tuple[Bindings, tuple[Tree, ...]]]:
        if not terms:
            yield bindings, ()
            return
        for found, first in self.match(terms[0], types[0], bindings):
            yield from ((more, (first, *rest)) for more, rest in self.match_all(terms[1:], types[1:], found))

    def build(self, term: Expr, bindings: Bindings) -> Tree:
        if isinstance(term, str) and f"{term}:" in bindings:
            return Tree(term, Instance(self.types[bindings[f"{term}:"]], ()))
        if not isinstance(term, Form) or not is_term(term):
            raise Unmodelled(f"{show(term)} has no model")
        if (type_ := self.types.get(self.computer.value(term[1], bindings))) is None:
            raise Unmodelled("it builds a type that has no model")
        if not is_op(term):
            return Tree(term.head, Instance(type_, ()), number=self.computer.value(term[2], bindings))
        operands, attributes = self.fields(term)
        trees = tuple(self.build(each, bindings) for each in operands)
        values = tuple(self.computer.value(each, bindings) for each in attributes)
        built = Instance(type_, tuple(tree.instance.result for tree in trees), values)
        if not term.head.startswith("affine.") and built not in instances(term.head).get((len(trees), type_), ()):
            raise Invalid(
                f"it can build '{term.head}' from {', '.join(t.text for t in built.operands)} to {type_.text}"
            )
        return Tree(term.head, built, trees)

    def judge(self, bindings: Bindings, left: Tree) -> RuleVerdict | None:
        """None if the case holds."""
        where = ", ".join(f"{name.partition('#')[0]} = {value}" for name, value in bindings.items() if name[-1] != ":")
        try:
            right = self.build(self.after, bindings)
        except Invalid as error:
            return RuleVerdict("refuted", f"with {where}, {error}, which is no valid op")
        if (type_ := left.instance.result) != right.instance.result:
            return RuleVerdict("refuted", f"with {where}, {type_.text} would become {right.instance.result.text}")
        old, new = meaning(left), meaning(right)
        place = tuple(z3.Ints([f"place{k}" for k in range(2 if type_.sizes is None else len(type_.sizes))]))
        rank = old.value.rank  # if the type has none, the elements are compared at rank 2
        sizes = (z3.Implies(k < rank, old.value.size(k) == new.value.size(k)) for k in range(len(place)))
        alike = z3.And(rank == new.value.rank, *sizes)
        equal = z3.Implies(rank == len(place), old.value.at(place) == new.value.at(place))
        inside = z3.Implies(ops.is_inside(place, old.value), equal)
        claims: list[tuple[Any, Kind, str]] = [
            (z3.Implies(old.defined, z3.And(new.defined, alike, inside)), "refuted", "the two sides may differ"),
            (z3.And(alike, inside if self.is_of_slices() else equal), "unchecked", ONLY_WHERE_DEFINED),
        ]
        if self.holds_both_ways():
            claims.append((z3.Implies(new.defined, old.defined), "refuted", "only the left side may be undefined"))
        if is_valid(z3.And([claim for claim, _, _ in claims])):
            return None
        for claim, kind, cause in claims:
            if (holds := is_valid(claim)) is False:
                return RuleVerdict(kind, f"with {where}, {cause}")
            if holds is None:
                break
        return RuleVerdict("unchecked", f"Z3 gave up with {where}")

    def is_of_slices(self) -> bool:
        """A slice has only its own elements, so nothing is said of the places outside it."""
        return any(each.head.endswith("_slice") for each in subforms(self.before))

    def holds_both_ways(self) -> bool:
        """Whether either side may replace the other. A built-in rule's may if it builds an op and drops no value."""
        if self.rule.both_ways or not self.rule.built_in or not is_op(self.after):
            return self.rule.both_ways
        before, after = (
            {each for op in subforms(side) if is_op(op) for each in self.fields(op)[0] if isinstance(each, str)}
            for side in (self.before, self.after)
        )
        return before <= after


def is_term(expr: Form) -> bool:
    return is_op(expr) or expr.head in ("Int", "Float")


def named_type(each: Form) -> Expr:
    """The type of `x` is bound to the name `x:`."""
    return f"{each[1]}:" if each.head == "type-of" and isinstance(each[1], str) else each


def meaning(tree: Tree) -> Outcome:
    type_ = tree.instance.result
    if tree.number is not None:
        number = z3.Int(f"{tree.head} {tree.number}") if isinstance(tree.number, str | float) else tree.number
        return Outcome(ops.shaped(type_.shape, lambda _: z3.IntVal(0) + number))
    if tree.head not in MODELS:
        return Outcome(ops.unknown(tree.head, type_))
    operands = [meaning(each) for each in tree.operands]
    value, defined = MODELS[tree.head].meaning(tree.instance, *(each.value for each in operands))
    return Outcome(value, z3.And(defined, *(each.defined for each in operands)))


def is_valid(claim: Any) -> bool | None:
    if z3.is_true(z3.simplify(claim)):
        return True
    result = Solver(EFFORT // 30, z3.Not(claim), new=z3.SimpleSolver).check()
    return None if result == z3.unknown else bool(result == z3.unsat)
