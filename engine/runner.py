"""Runs rules until nothing changes or a limit is reached."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from eggfold.engine.egraph import EGraph
from eggfold.engine.encode.constants import Constants
from eggfold.engine.folding import Folder
from eggfold.rules.language.loader import Rule
from eggfold.rules.language.rule_set import FOLD, MAIN, RuleSet

Stop = Literal["saturated", "iteration limit", "node limit", "time limit"]
FOLD_EVERY = 16  # iterations, if the other rules do not settle sooner
LONG_RUN = 64  # iterations; from here on, at each power of two, we look for chains of constants
LEAST_ALLOWANCE = 1000  # matches of a user's rule, before it rests
WAKINGS = 2  # how often a rule that rests gets its allowance doubled


@dataclass(frozen=True, slots=True)
class Limits:
    iterations: int
    nodes: int
    deadline: float


@dataclass(slots=True)
class Record:
    """What happened, summed over every e-graph of a run."""

    matches: Counter[Rule] = field(default_factory=Counter)
    growth: list[int] = field(default_factory=list)  # e-nodes after each iteration
    backed_off: dict[Rule, None] = field(default_factory=dict)
    stop: Stop = "saturated"
    nodes: int = 0
    classes: int = 0
    optimistic_rounds: int = 0


class Runner:
    def __init__(self, egraph: EGraph, rule_set: RuleSet, constants: Constants, limits: Limits, record: Record) -> None:
        self.egraph, self.rule_set, self.limits, self.record = egraph, rule_set, limits, record
        self.terms, self.folder = constants.terms, Folder(rule_set, constants)
        self.constructors = [name for name, each in rule_set.declarations.items() if each.head == "constructor"]
        self.allowance = LEAST_ALLOWANCE + 2 * len(self.terms.keys)
        self.spent: Counter[str] = Counter()
        self.wakings = 0

    def run(self) -> None:
        self.egraph.load(self.terms.rows)
        for iteration in range(1, self.limits.iterations + 1):
            changed = self.step(MAIN)
            for ruleset in self.rule_set.users_rules:
                changed |= self.step_users(ruleset)
            if not changed or iteration % FOLD_EVERY == 0:
                changed |= self.fold()
            if changed and iteration >= LONG_RUN and iteration.bit_count() == 1:
                self.record.matches += self.folder.answer_ahead(self.egraph)
                self.egraph.load(self.terms.rows)
            sizes = self.egraph.sizes()
            self.record.growth.append(sum(sizes[name] for name in self.constructors))
            if not changed and not self.wake():
                return
            if self.record.growth[-1] > self.limits.nodes or time.monotonic() > self.limits.deadline:
                self.record.stop = "node limit" if self.record.growth[-1] > self.limits.nodes else "time limit"
                return
        self.record.stop = "iteration limit"

    def step(self, ruleset: str, place: str = "") -> bool:
        changed, matches = self.egraph.step(ruleset, place)
        for number, count in matches.items():
            self.record.matches[self.rule_set.rules[number]] += count
        self.spent[ruleset] += matches.total()
        return changed

    def step_users(self, ruleset: str) -> bool:
        """A rule that grows without end rests, so that the others can finish."""
        rule = self.rule_set.users_rules[ruleset]
        return self.spent[ruleset] <= self.allowance and self.step(ruleset, f"{rule.file}:{rule.line}")

    def wake(self) -> bool:
        resting = [rule for ruleset, rule in self.rule_set.users_rules.items() if self.spent[ruleset] > self.allowance]
        if resting and self.wakings < WAKINGS:
            self.wakings, self.allowance = self.wakings + 1, 2 * self.allowance
            return True
        self.record.backed_off.update(dict.fromkeys(resting))
        return False

    def fold(self) -> bool:
        if not self.step(FOLD):
            return False
        for question in self.egraph.numbers("Ask", self.egraph.sizes()["Ask"]):
            self.folder.answer(question)
        answered = bool(self.terms.rows)
        self.egraph.load(self.terms.rows)
        self.egraph.run("answered")
        return answered
