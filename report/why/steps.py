"""A chain of rewrites from one term to another of its class, each at one place in the whole term."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from eggfold.ir.model import Value
from eggfold.report.why.rewrites import Rewrite, Rewrites
from eggfold.report.why.terms import Term
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.rule_set import NARROW, SEARCH

MAX_WORK = 3000  # goals that are tried for one chain
MAX_NESTING = 40
FAR = 100  # the distance from a rewrite that leaves, after which the chain may go on anywhere


class Step(NamedTuple):
    reason: str
    term: Term


class Prover:
    def __init__(self, rewrites: Rewrites) -> None:
        self.rewrites, self.graph, self.work = rewrites, rewrites.graph, 0
        self.opened: set[Value] = set()  # the values that some step looked into
        self.order = 1  # in which operands are visited
        self.goals: list[tuple[int, object, object]] = []

    def chain(self, value: Value, goal: Term) -> list[Step]:
        """The first step is the value as written, spelt out as far as the later ones need."""
        chains = []
        for order in (1, -1):  # a variable that stands twice takes the term that it meets first
            self.opened, self.order = {value}, order
            for _ in range(2):
                self.work, start = 0, self.graph.written(value, self.opened)
                steps = self.steps(start, goal, {}) or []
            chains.append([Step("as written", start), *steps])
        return min(chains, key=lambda chain: (sum(step.reason.endswith("backwards") for step in chain), len(chain)))

    def steps(self, term: Term, goal: Term, bound: dict[str, Term]) -> list[Step] | None:
        """The steps from a term to the goal, or None if the search came round to itself. Binds the goal's variables."""
        if goal.variable:
            goal = bound.setdefault(goal.variable, term)
        if term == goal or (term.value and term.value is goal.value):
            return []
        term, self.work = self.inside(term), self.work + 1
        key: tuple[int, object, object]
        if goal.value and (key := (term.eclass, term.top, goal.value)) not in self.goals and term.node:
            self.goals.append(key)
            found = self.through(self.collapsing(term), term, goal, bound)
            self.goals.pop()
            if found is not None:
                return found
        if term.top == self.inside(goal, note=False).top:
            return self.in_operands(term, self.inside(goal), bound)
        if (key := (term.eclass, term.top, goal.top)) in self.goals:
            return None
        self.goals.append(key)
        found = self.through(self.towards(term, self.inside(goal, note=False)), term, goal, bound)
        self.goals.pop()
        fired = self.graph.classes.fired.get(term.eclass, ())
        return [Step(by(fired), self.graph.filled(goal, bound))] if found is None else found

    def inside(self, term: Term, *, note: bool = True) -> Term:
        """The op behind a name."""
        if term.node or not term.value or not self.graph.own(term.value.op):
            return term
        self.opened |= {term.value} if note else set()
        return self.graph.written(term.value, {*self.opened, term.value})

    def in_operands(self, term: Term, goal: Term, bound: dict[str, Term]) -> list[Step] | None:
        found = []
        for place, wanted in list(enumerate(goal.operands))[:: self.order]:
            if (steps := self.steps(term.operands[place], wanted, bound)) is None:
                return None
            for reason, operand in steps:
                operands = (*term.operands[:place], operand, *term.operands[place + 1 :])
                found.append(Step(reason, term := replace(term, operands=operands, value=None)))
        return found

    def through(self, rewrites: Iterable[Rewrite], term: Term, goal: Term, bound: dict[str, Term]) -> list[Step] | None:
        for rewrite in rewrites:
            own, tried = dict[str, Term](), dict(bound)
            if self.work > MAX_WORK or len(self.goals) > MAX_NESTING:
                break
            if (first := self.steps(term, rewrite.before, own)) is None:
                continue
            step = Step(rewrite.reason, self.graph.filled(rewrite.after, own))
            if (rest := self.steps(step.term, goal, tried)) is not None:
                bound |= tried
                return [*first, step, *rest]
        return None

    def collapsing(self, term: Term) -> list[Rewrite]:
        return [each for each in self.rewrites.of(term.eclass) if each.before.top == term.top and each.after.variable]

    def towards(self, term: Term, goal: Term) -> list[Rewrite]:
        """The rewrites that apply to the term's top and can lead to the goal's, the nearest first."""
        rewrites, into = self.rewrites.of(term.eclass), defaultdict(list)
        for each in rewrites:
            into[each.leaves, None if each.leaves else each.after.top].append(each)
        distances: dict[Rewrite, float] = {}
        for ends, distance in (([(False, goal.top)], 0), ([(True, None)], FAR)):
            while reached := [each for end in ends for each in into.pop(end, ())]:
                distance += 1
                distances |= {each: distance + 1.5 * each.is_backwards for each in reached}
                ends = [(False, each.before.top) for each in reached if not each.before.variable]
        applying = (each for each in distances if each.before.variable or each.before.top == term.top)
        return sorted(applying, key=distances.__getitem__)


def by(rules: Iterable[Rule]) -> str:
    """Names the rules. If some are steps of the tensor algebra, the bookkeeping rules around them are left out."""
    every = list(rules)
    every = [rule for rule in every if not rule.is_definition] or every
    steps = [rule for rule in every if rule.ruleset in (SEARCH, NARROW) or not rule.built_in]
    rest = [rule for rule in every if rule.topic not in ("tensor/lift", "tensor/lower")]
    names = list(dict.fromkeys(rule.name for rule in (steps if any(rule.ruleset for rule in steps) else rest or every)))
    return f"by the rule{'s' * (len(names) > 1)} {', '.join(names)}" if names else "by congruence"
