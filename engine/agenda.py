"""Which rules an iteration has. A rule takes time even if it finds nothing, so it runs only when a table that it reads
has new rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from eggfold.rules.language.rule_set import ASKS_IN, PendingRule, RulePart

Source = str | int  # a table, the name of what facts have woken, or the number of a question that has answers


class Agenda:
    def __init__(self, rules: Iterable[PendingRule]) -> None:
        self.rules: dict[str, list[PendingRule]] = defaultdict(list)  # by each ruleset in which it may have a part
        self.reads: dict[str, set[Source]] = defaultdict(set)
        for rule in rules:
            for ruleset in filter(None, (rule.ruleset, ASKS_IN.get(rule.ruleset))):
                self.rules[ruleset].append(rule)
                self.reads[ruleset] |= rule.reads
        self.awake: dict[str, tuple[set[Source], list[RulePart]]] = {}  # filled tables, and what they woke
        self.filled: set[Source] = set()
        self.fresh: dict[str, set[Source]] = {ruleset: set() for ruleset in self.rules}  # since it last ran
        self.ignored: Collection[Source] = ()  # new rows in these alone are no reason to run a rule

    def is_fresh(self, table: str, ruleset: str) -> bool:
        return table in self.fresh.get(ruleset, ())

    def clear(self) -> None:
        self.filled, self.ignored = set(), ()

    def note(self, sources: Iterable[Source]) -> None:
        """Records that these have new rows."""
        self.filled.update(changed := set(sources))
        heeded = changed.difference(self.ignored)
        for ruleset, fresh in self.fresh.items():
            fresh |= changed if ruleset == "erase" else heeded

    def ran(self, *rulesets: str) -> None:
        self.fresh.update((ruleset, set()) for ruleset in rulesets)

    def due(self, ruleset: str) -> list[RulePart]:
        """The parts of a ruleset's rules that may have new matches."""
        if not (fresh := self.fresh.get(ruleset)):
            return []
        read = self.reads[ruleset] & self.filled
        if ruleset not in self.awake or self.awake[ruleset][0] != read:
            parts = (part for rule in self.rules[ruleset] if rule.reads <= read for part in rule.parts())
            self.awake[ruleset] = read, [part for part in parts if part.ruleset == ruleset]
        parts = (part for part in self.awake[ruleset][1] if not fresh.isdisjoint(part.reads))
        return [part for part in parts if part.question is None or part.question in self.filled]
