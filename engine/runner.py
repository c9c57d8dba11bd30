"""Runs rules until nothing changes or a limit is reached."""

from collections import Counter
from dataclasses import dataclass, field

from eggfold.engine.answers import Answers
from eggfold.engine.budget import Budget, Limits, Stop
from eggfold.engine.egraph import EGraph
from eggfold.engine.encode.constants import Constants
from eggfold.engine.folding import Folder
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.rule_set import ASKS_IN, FOLD, LATE, MAIN, RuleSet

FOLD_EVERY = 16  # iterations, if the other rules do not settle sooner
LONG_RUN = 64  # iterations; from here on, at each power of two, we look for chains of constants
LEAST_ALLOWANCE = 1000  # matches of a user's rule, before it is paused
WAKINGS = 2  # how often a paused rule gets its allowance doubled


@dataclass(slots=True)
class Record:
    """What happened, summed over every e-graph of a run."""

    matches: Counter[Rule] = field(default_factory=Counter)
    growth: list[int] = field(default_factory=list)  # e-nodes after each iteration
    backed_off: dict[Rule, None] = field(default_factory=dict)
    stop: Stop = "saturated"
    barred: set[Rule] = field(default_factory=set)  # one step of each would pass a limit
    curbed: Stop = "saturated"  # the limit at which some rules stopped, while the others went on
    nodes: int = 0
    classes: int = 0
    optimistic_rounds: int = 0

    @property
    def reason(self) -> Stop:
        return self.curbed if self.stop == "saturated" else self.stop


class Runner:
    def __init__(self, egraph: EGraph, rule_set: RuleSet, constants: Constants, limits: Limits, record: Record) -> None:
        self.egraph, self.rule_set, self.limits, self.record = egraph, rule_set, limits, record
        self.terms, self.folder = constants.terms, Folder(rule_set, constants)
        self.answers = Answers(rule_set, constants)
        constructors = {name for name, each in rule_set.declarations.items() if each.head == "constructor"}
        self.budget = Budget(limits, len(self.terms.keys), constructors)
        self.allowance = LEAST_ALLOWANCE + 2 * len(self.terms.keys)
        self.spent: Counter[str] = Counter()
        self.wakings = 0

    def run(self, *stages: str) -> None:
        """Runs the rules until nothing changes, or the run's limits are reached.

        `stages` names rulesets of the tensor algebra that join each iteration. As those may never settle, it then also
        stops when the e-graph outgrows its `Budget`.
        """
        self.egraph.load(self.terms.rows)
        for iteration in range(1, self.limits.iterations + 1):
            changed, matched = False, self.spent.total()
            for stage in stages:
                changed |= self.is_safe(stage) and self.step(stage)
            if not self.is_safe(MAIN):
                self.record.stop = self.record.curbed
                return
            changed |= self.step(MAIN)
            for ruleset in self.rule_set.users_rules:
                changed |= self.step_users(ruleset)
            sizes = self.egraph.sizes()
            if stages and not self.budget.has_room(sizes, self.spent.total() - matched):
                self.record.curbed = "node limit"
                return
            changed |= self.ask(MAIN, *stages)
            if not changed or iteration % FOLD_EVERY == 0:
                changed |= self.fold()
            changed = changed or (self.is_safe(LATE) and self.step(LATE))
            if changed and iteration >= LONG_RUN and iteration.bit_count() == 1:
                self.record.matches += self.folder.answer_ahead(self.egraph)
                self.egraph.load(self.terms.rows)
            self.budget.nodes = self.budget.count(sizes)
            self.record.growth.append(self.budget.nodes)
            if not changed and not self.wake() and not self.budget.is_late():
                return
            if stop := self.budget.reached():
                self.record.stop = stop
                return
        self.record.stop = "iteration limit"

    def ask(self, *rulesets: str) -> bool:
        """Collects the rules' questions for Python and answers them. Returns whether any had an answer."""
        if not self.rule_set.asks:
            return False
        if self.is_safe(*(asking := [ASKS_IN[ruleset] for ruleset in rulesets])):
            self.egraph.run(*asking)
        return self.answers.give(self.egraph, self.affords_request, self.budget.most_requests)

    def is_safe(self, *rulesets: str) -> bool:
        """Whether one step stays within the limits. Our own rules do, unless users' rules have fed them."""
        trial_process, budget = self.egraph.trial_process, self.budget
        if not trial_process:
            return True
        command, before = self.egraph.prepare(*rulesets), self.egraph.sizes()
        rows = sum(before.values())
        try:
            if budget.is_late():
                raise TimeoutError
            after = trial_process.attempt(command, self.limits.deadline, budget.memory(rows))
        except (TimeoutError, MemoryError) as error:
            self.record.curbed = "time limit" if isinstance(error, TimeoutError) else "node limit"
            return False
        added, is_users = sum(after.values()) - rows, rulesets[0] in self.rule_set.users_rules
        too_many = budget.count(after) > max(self.limits.nodes, budget.count(before))
        if (is_users and too_many) or added > budget.rows_left + (0 if is_users else rows):
            trial_process.stop()
            self.record.curbed = "node limit"
            return False
        budget.rows_left -= added if is_users else 0
        return True

    def affords_request(self) -> bool:
        if not (affords := self.budget.affords_request()):
            self.record.curbed = "time limit" if self.budget.is_late() else "node limit"
        return affords

    def step(self, ruleset: str, place: str = "") -> bool:
        changed, matches = self.egraph.step(ruleset, place)
        for number, count in matches.items():
            self.record.matches[self.rule_set.rules[number]] += count
        self.spent[ruleset] += matches.total()
        return changed

    def step_users(self, ruleset: str) -> bool:
        """Runs one step of a user's rule, unless it has used up its allowance of matches, so that the others can
        finish. Returns whether anything changed."""
        rule = self.rule_set.users_rules[ruleset]
        if rule in self.record.barred or self.spent[ruleset] > self.allowance:
            return False
        if not self.is_safe(ruleset):
            if not self.budget.is_late():  # or it never had its turn
                self.record.barred.add(rule)
                self.record.backed_off[rule] = None
            return False
        return self.step(ruleset, f"{rule.file}:{rule.line}")

    def wake(self) -> bool:
        resting = [rule for ruleset, rule in self.rule_set.users_rules.items() if self.spent[ruleset] > self.allowance]
        if resting and self.wakings < WAKINGS:
            self.wakings, self.allowance = self.wakings + 1, 2 * self.allowance
            return True
        self.record.backed_off.update(dict.fromkeys(resting))
        return False

    def fold(self) -> bool:
        if not (self.is_safe(FOLD) and self.step(FOLD)):
            return False
        for question in self.egraph.numbers("Ask", self.egraph.sizes()["Ask"]):
            if not self.budget.is_late():
                self.folder.answer(question)
        answered = bool(self.terms.rows)
        self.egraph.load(self.terms.rows, "answered")
        return answered
