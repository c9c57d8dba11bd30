"""Where a rule came closest to changing a program, and what stopped it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from eggfold.engine.classes import Reader
from eggfold.engine.egraph import Class
from eggfold.extract.emit.placement import Placer
from eggfold.ir.errors import InputError, suggestion
from eggfold.ir.model import Program, Value
from eggfold.report.why.derivations import Derivations
from eggfold.report.why.probes import Probe, Prober
from eggfold.report.why.rewrites import Rewrites
from eggfold.rules.language import expand
from eggfold.rules.language.catalogue import default_files, optional_files
from eggfold.rules.language.compute import CallError, Computer
from eggfold.rules.language.definition_files import definitions_of
from eggfold.rules.language.definition_rules import HAS_MEANING, guarded
from eggfold.rules.language.literals import float_of
from eggfold.rules.language.preparing import prepared
from eggfold.rules.language.rule import Rule, RuleFile
from eggfold.rules.language.rule_set import for_dialects
from eggfold.rules.language.sorts import Grammar, Sort
from eggfold.rules.language.syntax import Expr, Form, is_literal, is_op, literal, show, subforms
from eggfold.rules.language.vocabulary import Vocabulary, own_signature
from eggfold.runs import run_on
from eggfold.setup import Setup
from eggfold.tensor.types import NoMatch, type_value

MAX_VARIANTS = 40  # plain rules that one rule stands for
MAX_PLACES = 3
# Conditions that the language adds, in words.
ADDED = {
    HAS_MEANING: "an op that it matches or builds has no meaning there, by your definitions",
    "Modelled": "it is proved for signless integers and the usual floats only",
    "Static": "it is proved for tensors of a fixed shape and the usual elements only",
    "integral": "it is exact on integers only, and runs on floats under --fast-math",
}


class Finding(NamedTuple):
    progress: float
    lines: list[str]
    value: Value | None = None  # what it matched, if it matched whole


def why_not(program: Program, names: dict[Value, str], name: str, setup: Setup) -> list[str]:
    known = [rule for file in (*setup.files, *default_files(), *optional_files()) for rule in file.rules]
    if not (named := [rule for rule in (*setup.rules, *known) if name in (rule.name, rule.full_name)]):
        raise InputError(f"error: no rule is named '{name}'{suggestion(name, {rule.name for rule in known})}")
    rule = min(named, key=lambda each: (each.built_in, each not in setup.rules))
    heading = f"{rule.file}:{rule.line}: the rule '{rule.name}'"
    if rule not in setup.rules:
        return [f"{heading} does not run: {why_off(rule, setup)}"]
    with program.inside():
        probes = probes_of(rule, program, setup)
        file = RuleFile("<probes>", tuple(each.declaration for each in probes), tuple(each.rule for each in probes), "")
        closest = ClosestMatches(rule, probes, names, setup)
        run = run_on(program, replace(setup, files=(*setup.files, file), rules=(*setup.rules, *file.rules)), closest)
        matches = run.tally.record.matches[rule]
        return [f"{heading} {closest.outcome(matches)}", *(f"  {line}" for line in closest.lines())]


def why_off(rule: Rule, setup: Setup) -> str:
    if rule.fast_math and not setup.options.fast_math:
        return "it needs --fast-math"
    if any(rule in file.rules for file in setup.files):
        return "--disable leaves it out"
    if not setup.options.default_rules:
        return "--no-default-rules leaves it out"
    return f"it needs {'--cost tensor or --fast-math' if rule.ruleset else f'--rules {rule.topic}'}"


def probes_of(rule: Rule, program: Program, setup: Setup) -> list[Probe]:
    rule_set, tables = setup.rule_set(program), setup.tables
    vocabulary = Vocabulary(
        tables, program.examples, setup.options.functions, set(map(own_signature, program.examples.values()))
    )
    declared = {str(each[1]): each for file in setup.files for each in file.declarations} | rule_set.declarations
    prober = Prober(Grammar(vocabulary, declared))
    dialects = {each.op.partition(".")[0] for each in rule_set.signatures}
    plain = [each for one in for_dialects(rule, tables, dialects) for each in expand.instances(one, vocabulary)]
    plain.sort(key=lambda each: sum(is_op(op) and op.head not in program.examples for op in subforms(*each.query)))
    whole = (prepared(each if each.built_in else guarded(each, definitions_of(tables)), vocabulary) for each in plain)
    return [probe for each in islice(whole, MAX_VARIANTS) for probe in prober.probes(each)]


class ClosestMatches(Derivations):
    """Keeps what the longest probes matched, in the first round in which any got so far."""

    def __init__(self, rule: Rule, probes: list[Probe], names: dict[Value, str], setup: Setup) -> None:
        super().__init__(names, setup.cost, ())
        self.rule, self.probes = rule, sorted(probes, key=lambda each: -each.progress)
        self.computer = Computer(Vocabulary(setup.tables, {}, setup.options.functions).functions)
        self.findings: list[Finding] = []
        self.losses: dict[Value | None, list[str]] = {}

    def read(self, reader: Reader) -> None:
        self.is_open = True  # so that members get their prices
        super().read(reader)
        self.is_open, best = False, self.findings[0].progress if self.findings else -1
        rows = [
            (probe, row.inputs)
            for probe in self.probes
            if probe.progress > best
            for row in reader.rows(probe.rule.name)
        ]
        closest = {
            reader.number(row[0]): (probe, row) for probe, row in rows[::-1] if probe.progress == rows[0][0].progress
        }
        if closest:
            self.findings = [self.finding(eclass, *closest[eclass], reader) for eclass in sorted(closest)]
            self.followed |= {each.value for each in self.findings[:MAX_PLACES] if each.value}

    def finding(self, eclass: int, probe: Probe, row: list[Class], reader: Reader) -> Finding:
        graph, pattern = self.graph, next(iter(probe.rule.patterns().values()))
        members = (value for value in graph.encoding.handles if graph.classes.of(value) == eclass)
        value = next((each for each in members if each.op and each.op.name == getattr(pattern, "head", "")), None)
        term = graph.written(value, {value}) if value else graph.any_term(eclass)
        first = f"{self.located(value) if value else 'a term that other rules made'}: {graph.text(term)}"
        if probe.obstacle is None:
            self.losses[value] = list(self.prices_against(eclass))
            return Finding(probe.progress, [first], value)
        values = {
            name: self.datum(sort, each, reader) for (name, sort), each in zip(probe.columns.items(), row, strict=True)
        }
        texts = {
            name: each if probe.columns[name] is Sort.VALUE else show(literal(each)) for name, each in values.items()
        }
        if probe.place:
            cause = f"{probe.place} is {[*texts.values()][-1]}, where the pattern has {spelt(probe.obstacle)}"
            return Finding(probe.progress, [first, f"  {cause}"])
        assert isinstance(fact := probe.obstacle, Form)
        given = [f"{spelt(name)} = {text}" for name, text in list(texts.items())[1:]]
        given += self.computed(
            fact, {name: each for name, each in values.items() if probe.columns[name] is not Sort.VALUE}
        )
        cause = ADDED.get(fact.head) or f"the condition {spelt(fact)} fails"
        return Finding(probe.progress, [first, f"  {cause}{', with ' * bool(given)}{', '.join(given)}"])

    def datum(self, sort: Sort, column: Class, reader: Reader) -> Any:
        """What a column of a probe's row holds, as Python data. For a value, that is the text of a term."""
        graph = self.graph
        if sort is Sort.VALUE:
            term = graph.any_term(reader.number(column))
            opened = graph.written(term.value, {term.value}) if term.value else term
            return graph.text(term) + f" = {graph.text(opened)}" * (opened != term)
        if sort is Sort.TYPE:
            return type_value(reader.types[column]) if column in reader.types else "a type"
        number = reader.integer(column)
        if sort is Sort.FLOAT:
            return float_of(number)
        return number if sort is Sort.INTEGER else graph.encoding.constants.datum(number)

    def computed(self, fact: Form, values: dict[str, Any]) -> Iterator[str]:
        """What the sides of a condition come to, as far as that depends on no e-graph."""
        for side in (each for each in fact[1:] if isinstance(each, Form) and not is_literal(each)):
            with suppress(KeyError, CallError):
                try:
                    yield f"{spelt(side)} = {show(literal(self.computer.value(side, values)))}"
                except NoMatch:
                    yield f"no value for {spelt(side)}"

    def prices_against(self, eclass: int) -> Iterator[str]:
        assert self.prices
        built = {each.after.node for each in Rewrites(self.graph).matches(self.rule, eclass)}
        members = self.prices.of(eclass)
        ours, chosen = (
            next(filter(test, members), None) for test in (lambda m: m.node in built, lambda m: m.is_chosen)
        )
        if ours and chosen and ours is not chosen:
            verb = "is cheaper" if chosen.price < ours.price else "is not clearly dearer, so it stays"
            yield f"it gives {ours.text}, at {self.prices.spelt(ours.price)}"
            yield f"but {chosen.text}, at {self.prices.spelt(chosen.price)}, {verb}"

    def emitted(self, placer: Placer) -> None:
        if self.followed:
            super().emitted(placer)

    def outcome(self, matches: int) -> str:
        if not self.findings:
            wanted = dict.fromkeys(
                getattr(next(iter(each.rule.patterns().values())), "head", "") for each in self.probes
            )
            cause = f": the program has no {' or '.join(list(wanted)[:4])} that a rule can see" * bool(wanted)
            return f"matched {matches} times" if matches else f"never matched{cause}"
        count = len(self.findings)
        places = f"{count} place{'s' * (count > 1)}"
        return f"{'matched' if self.findings[0].progress == 1 else 'never matched; it came closest'} at {places}"

    def fate(self, value: Value | None) -> str:
        if value in self.present:
            return "the op stayed: what the rule gives is no cheaper, or cannot be built from the values in reach there"
        return "the op is gone from the result" if value else "no op of the program stands for that term"

    def lines(self, value: Value | None = None) -> Iterator[str]:
        for finding in self.findings[:MAX_PLACES]:
            yield from finding.lines
            if finding.progress == 1:
                told = self.losses.get(finding.value) or (finding.value and [*super().lines(finding.value)])
                yield from (f"  {line}" for line in told or [self.fate(finding.value)])


def spelt(expr: Expr) -> str:
    """As the rule has it, without what was added to its names."""
    return re.sub(r"(?<=[\w-])#[\w-]*", "", show(expr))
