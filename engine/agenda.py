"""Which rules an iteration has. A rule takes time even if it cannot match, so those are left out."""

from collections import defaultdict
from collections.abc import Iterable, Set

from eggfold.rules.language.rule_set import ASKS_IN, Part, PendingRule


class Agenda:
    def __init__(self, rules: Iterable[PendingRule]) -> None:
        self.rules: dict[str, list[PendingRule]] = defaultdict(list)  # by each ruleset in which it may have a part
        self.reads: dict[str, set[str]] = defaultdict(set)
        for rule in rules:
            for ruleset in filter(None, (rule.ruleset, ASKS_IN.get(rule.ruleset))):
                self.rules[ruleset].append(rule)
                self.reads[ruleset] |= rule.reads
        self.latest: dict[str, tuple[set[str], list[Part]]] = {}  # tables that had rows, and the parts that they woke
        self.answered: set[int] = set()  # the questions that have had an answer
        self.woken: set[str] = set()  # by facts; a rule waits for these as for tables

    def awake(self, ruleset: str, filled: Set[str]) -> list[Part]:
        """The parts of a ruleset's rules that can match when only the tables in `filled` have rows."""
        read = self.reads[ruleset] & {*filled, *self.woken}
        if ruleset not in self.latest or self.latest[ruleset][0] != read:
            parts = (part for rule in self.rules[ruleset] if rule.reads <= read for part in rule.parts())
            self.latest[ruleset] = read, [part for part in parts if part.ruleset == ruleset]
        return [part for part in self.latest[ruleset][1] if part.question is None or part.question in self.answered]
