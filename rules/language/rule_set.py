"""A set of rules as one egglog program."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import count
from typing import NamedTuple

from eggfold.ir.errors import InputError
from eggfold.ir.tables import HELPER_DIALECT, Tables
from eggfold.rules.language import expand
from eggfold.rules.language.catalogue import (
    core,
    declared_in,
    default_files,
    dialect_of,
    facts_file,
    files_in,
    is_helper,
)
from eggfold.rules.language.deferred import Instances, deferred, is_deferred
from eggfold.rules.language.definition_files import definitions_of
from eggfold.rules.language.definition_rules import APPLIES, HAS_MEANING, Writable, brought_in, guarded, rules_for
from eggfold.rules.language.facts import ASKING, CONCLUDING, FactRules, asks_for_facts, fact_rules, ops_of, waking
from eggfold.rules.language.flags import FlagPattern, on_written_ops
from eggfold.rules.language.literals import Literals
from eggfold.rules.language.mistakes import check
from eggfold.rules.language.preparing import prepared
from eggfold.rules.language.questions import WIDTHS, Question, match_fields
from eggfold.rules.language.rule import Rule, RuleFile, exact
from eggfold.rules.language.sorts import Grammar, Sorts
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_op, show, subforms
from eggfold.rules.language.translate import EVALUATE, SUBSUMED, Translation, Translator
from eggfold.rules.language.vocabulary import Signature, Vocabulary

MAIN, FOLD, LATE = "main", "fold", "late"  # the last runs only once all other rules have settled
NORMALIZE, SEARCH, NARROW, LOWER = STAGES = ("normalize", "search", "narrow", "lower")  # see engine/algebra.py
# A ruleset's questions for Python are asked apart, so that the answers are there when its turn comes.
ASKS_IN = {MAIN: "ask", LATE: "ask", **{stage: f"ask-{stage}" for stage in STAGES}}
QUESTIONS = tuple(f"Question#{width}" for width in WIDTHS)
MATCHES = tuple(f"Match#{width}" for width in WIDTHS)
ANSWERS = tuple(f"Answer#{width}" for width in WIDTHS)


@dataclass(frozen=True, slots=True)
class Command:
    text: str
    place: str = ""  # `file:line`, where a user wrote it


class RulePart(NamedTuple):
    """egglog's rules in a ruleset of their own, `name`, so that an iteration can leave them out."""

    ruleset: str  # the one with which they run
    name: str
    text: str
    reads: frozenset[str | int] = frozenset()  # tables, and the number of the question whose answers they read
    question: int | None = None  # they cannot match before it has had an answer


@dataclass(frozen=True, slots=True, eq=False)
class PendingRule:
    """A rule that is translated only once all the tables that it reads have rows.
    Most never do, and so never can match."""

    ruleset: str
    reads: frozenset[str]
    parts: Callable[[], list[RulePart]]


def on_each_row(table: str, ruleset: str, query: str, actions: str) -> PendingRule:
    name = f"{ruleset}#{table}"
    part = RulePart(ruleset, name, f"(rule ({query}) ({actions}) :ruleset {name})", frozenset([table]))
    return PendingRule(ruleset, frozenset([table]), lambda: [part])


@dataclass(frozen=True, eq=False)
class RuleSet:
    rules: tuple[Rule, ...]
    declarations: dict[str, Form]  # of ours, the ops too
    commands: list[Command]  # users' declarations and rules
    pending: list[PendingRule]
    signatures: list[Signature]
    literals: Literals
    evaluated: dict[str, Rule]  # by constructor
    users_rules: dict[str, Rule]  # by egglog's ruleset: each has its own, so that it can be rested
    questions: dict[int, Question]  # of the rules that have been compiled
    writable: Writable
    flag_patterns: list[FlagPattern]
    facts: FactRules

    @cached_property
    def is_inexact(self) -> bool:
        return exact(self.rules) != self.rules

    @property
    def asks(self) -> bool:
        """Whether any rule may have a question for Python."""
        return QUESTIONS[0] in self.declarations

    @cached_property
    def conclusions(self) -> list[str]:
        """The relations that tell of an op and hold no terms, and so can be read back as they are."""
        declarations = (each for file in default_files() for each in file.declarations if each.head == "relation")
        return [str(name) for _, name, fields in declarations if isinstance(fields, Form) and set(fields) == {"i64"}]


def for_dialects(rule: Rule, tables: Tables, dialects: Collection[str]) -> Iterator[Rule]:
    """The rule's variants for these dialects.
    A built-in rule also serves each whose table models its ops on the rule's."""
    used = {each.head for each in rule.forms()}
    if rule.built_in and "Commutative" in used:
        names = sorted(name for name in tables.names() if name.partition(".")[0] in dialects)
        yield from (renamed(rule, {"Commutative": name}) for name in names if tables.is_commutative(name))
        return
    ops = {head for head in used if "." in head}
    if not rule.built_in or all(op.partition(".")[0] in dialects for op in ops):
        yield rule
    for dialect, models in sorted(tables.models.items()) if rule.built_in and ops else ():
        if dialect in dialects and ops <= models.keys():
            yield renamed(rule, {op: models[op] for op in ops})


def renamed(rule: Rule, heads: dict[str, str]) -> Rule:
    return expand.changed(rule, lambda each: Form((heads.get(each.head, each.head), *each[1:]), each.line))


def users_declarations(files: Sequence[RuleFile], ours: dict[str, Form]) -> Iterator[tuple[Form, str]]:
    """The relations and functions that users' files declare, checked, each with its place. Our own names, which
    egglog's Python API declares again, are dropped."""
    for file in files:
        for declaration in file.declarations:
            place = f"{file.name}:{declaration.line}"
            name = declaration[1] if len(declaration) > 1 else None
            typed = len(declaration) > 2 and isinstance(declaration[2], Form)
            if not isinstance(name, str) or (declaration.head != "sort" and not typed):
                raise InputError(f"{place}: error: '{declaration.head}' takes a name, then the sorts of its fields")
            if any(isinstance(item, Text) for each in subforms(declaration) for item in each):
                raise InputError(f"{place}: error: a declaration holds no strings")
            if declaration.head == "constructor" and "." not in name and name not in ours:
                raise InputError(f"{place}: error: a constructor must be an op; use a relation or a function")
            if declaration.head in ("relation", "function") and name not in ours:
                yield declaration, place


def compile_rules(
    files: Sequence[RuleFile], rules: Sequence[Rule], vocabulary: Vocabulary, dialects: Collection[str], traced: bool
) -> RuleSet:
    """Compiles the rules for a program of these dialects.
    `files` must include each rule's file, unless it is a default one."""
    optional = [file for file in files if any(rule.built_in for rule in file.rules)]
    siblings = files_in(*sorted({file.folder for file in optional if "/" in file.name}))  # they share their terms
    ours = dict(declared_in(core(), *default_files(), *optional, *siblings))
    theirs = {
        str(each[1]): (each, place) for each, place in users_declarations([f for f in files if f not in optional], ours)
    }
    compiler = Compiler(Translator(vocabulary, ours | {name: each for name, (each, _) in theirs.items()}), traced)
    compiler.commands += [Command(show(each), place) for each, place in theirs.values()]
    named = {op.head for rule in rules if not rule.built_in for op in subforms(*rule.actions) if is_op(op)}
    dialects = {*dialects, HELPER_DIALECT, *(name.partition(".")[0] for name in named)}
    defined = {op.partition(".")[0] for op in compiler.definitions.by_op.unread} & dialects
    rules = [rule for rule in rules if not rule.built_in or dialect_of(rule) in (None, *defined)]
    # Ours are of tensor ops, and gain nothing without the algebra.
    defining = rules_for(compiler.definitions, dialects, with_ours=any(rule.ruleset == NORMALIZE for rule in rules))
    heads = {op.head for rule in defining for op in subforms(*rule.actions) if is_op(op)}
    referenced = brought_in(compiler.definitions, defining)
    rules, dialects = (*core().rules, *rules, *defining), dialects | {head.partition(".")[0] for head in heads}
    if facts_file() not in files and asks_for_facts([rule for rule in rules if not rule.built_in]):
        rules = (*rules, *facts_file().rules)
    for number, rule in enumerate(rules):
        if rule.ruleset in (CONCLUDING, ASKING) and rule.built_in:
            compiler.add_on_facts(rule, number, dialects)
        else:
            (compiler.add_ours if rule.built_in else compiler.add_users)(rule, number, dialects)
    compiler.declare(ours)
    translator = compiler.translator
    return RuleSet(
        tuple(rules),
        ours,
        compiler.commands,
        compiler.pending,
        list(translator.signatures),
        translator.literals,
        compiler.evaluated,
        compiler.rulesets,
        translator.questions,
        Writable(frozenset(referenced), frozenset(named)),
        compiler.flag_patterns,
        fact_rules(rules, vocabulary.tables, dialects),
    )


class Compiler:
    def __init__(self, translator: Translator, traced: bool) -> None:
        self.translator, self.vocabulary, self.traced = translator, translator.vocabulary, traced
        self.commands: list[Command] = []
        self.pending: list[PendingRule] = []
        self.rulesets: dict[str, Rule] = {}
        self.evaluated: dict[str, Rule] = {}
        self.flag_patterns: list[FlagPattern] = []
        self.match_tables: dict[str, Form] = {}
        self.serials = count(0, expand.MAX_INSTANCES**2)  # a deferred rule's instances take the numbers between
        self.may_ask = False
        self.named: set[str] = set()  # the ops of the rules about facts
        self.definitions = definitions_of(self.vocabulary.tables)
        self.vocabulary.functions.bound |= {
            APPLIES: self.definitions.applies,
            HAS_MEANING: self.definitions.has_meaning,
        }

    def translations(self, rule: Rule, number: int, serial: int) -> list[Translation]:
        return copy(self.translator).translate(rule, number, serial, self.traced or not rule.built_in)

    def parts(self, rule: Rule, number: int, serial: int, ruleset: str) -> list[RulePart]:
        translations = self.translations(rule, number, serial)

        def part(into: str, members: list[Translation], question: int | None = None) -> RulePart:
            name, heads = f"{into}#{serial}", (each.head for member in members for each in subforms(*member.query))
            reads = frozenset(serial if head in ANSWERS else head for head in heads if head not in MATCHES)
            return RulePart(into, name, spelt(members, number, serial, name), reads, question)

        if not (asking := [translation for translation in translations if translation.asks]):
            return [part(ruleset, translations)]
        return [
            part(ASKS_IN[ruleset], asking),
            part(ruleset, [translation for translation in translations if not translation.asks], serial),
        ]

    def add_ours(self, rule: Rule, number: int, dialects: Collection[str]) -> None:
        translator, vocabulary = self.translator, self.vocabulary
        for variant in for_dialects(rule, vocabulary.tables, dialects):
            sets = expand.sets_in(variant, vocabulary).values()
            if not all(any(op.partition(".")[0] in dialects for op in ops) for ops in sets):
                continue
            for plain in expand.instances(variant, vocabulary):
                each = self.without_flags(prepared(plain, vocabulary), number)
                ruleset = FOLD if EVALUATE in subforms(*each.actions) else rule.ruleset or MAIN
                reads = translator.survey(each)
                self.may_ask = self.may_ask or any(map(translator.grammar.is_call, each.forms()))
                if ruleset == FOLD:
                    self.evaluated |= {translator.signature(op).constructor: rule for _, op, _ in each.equations()}
                elif is_deferred(variant, vocabulary):  # its instances differ only in their ops
                    self.defer(variant, number, ruleset, {table for table in reads if "." not in table})
                    break
                parts = cache(partial(self.parts, each, number, next(self.serials), ruleset))
                self.pending.append(PendingRule(ruleset, reads, parts))

    def defer(self, rule: Rule, number: int, ruleset: str, other_tables: set[str]) -> None:
        first = next(self.serials)

        def parts(instances: Instances) -> list[RulePart]:
            plain = ((first + place, prepared(each, self.vocabulary)) for place, each in instances())
            return [part for serial, each in plain for part in self.parts(each, number, serial, ruleset)]

        for reads, instances in deferred(rule, self.translator):
            self.pending.append(PendingRule(ruleset, reads | other_tables, cache(partial(parts, instances))))

    def add_on_facts(self, rule: Rule, number: int, dialects: Collection[str]) -> None:
        """Adds a built-in rule about facts. Few programs match one, so it is translated only for an op that does."""
        vocabulary = self.vocabulary

        def parts(op: str) -> list[RulePart]:
            plain = expand.instances(rule, vocabulary)
            variants = (each for one in plain for each in for_dialects(one, vocabulary.tables, dialects))
            found = (prepared(each, vocabulary) for each in variants if next(each.equations())[1].head == op)
            made = (part for each in found for part in self.parts(each, number, next(self.serials), MAIN))
            return [part._replace(reads=part.reads | {waking(rule, op)}) for part in made]

        for op in ops_of(rule, vocabulary.tables, dialects):
            if rule.ruleset == ASKING:
                self.pending.append(PendingRule(MAIN, frozenset([waking(rule, op)]), cache(partial(parts, op))))
        for op in sorted({*ops_of(rule, vocabulary.tables, dialects, all_terms=True)} - self.named):
            self.named.add(op)
            operands, attributes = vocabulary.declared(op) or (0, ())
            self.translator.signature(form(op, *"_" * (1 + (operands or 0) + len(attributes))))

    def add_users(self, rule: Rule, number: int, dialects: Collection[str]) -> None:
        """Checks and adds a user's rule. Its mistakes are reported whatever the program."""
        translator, own, self.may_ask = self.translator, f"user{number}", True
        self.rulesets[own] = rule
        self.commands.append(Command(f"(ruleset {own})"))
        variants = for_dialects(rule, self.vocabulary.tables, dialects)
        for plain in (each for variant in variants for each in expand.instances(variant, self.vocabulary)):
            check(plain, Grammar(self.vocabulary, translator.declared, lenient=True))
            if self.suits_program(plain):
                each, serial = prepared(guarded(plain, self.definitions), self.vocabulary), next(self.serials)
                each = self.without_flags(each, number)
                ruleset = FOLD if EVALUATE in subforms(*each.actions) else own
                text = spelt(self.translations(each, number, serial), number, serial, ruleset)
                self.commands.append(Command(text, f"{rule.file}:{rule.line}"))

    def without_flags(self, rule: Rule, number: int) -> Rule:
        """Turns a rule with flags into one that reads a table of its matches, which the encoder fills."""
        if not rule.has_flags:
            return rule
        self.translator.survey(rule)
        rule, pattern, declaration = on_written_ops(rule, len(self.flag_patterns), number, self.vocabulary)
        self.flag_patterns.append(pattern)
        self.match_tables[pattern.table] = self.translator.declared[pattern.table] = declaration
        return rule

    def suits_program(self, rule: Rule) -> bool:
        """Whether the rule's ops have the same fields as the program's.
        They may not, for an op that nothing declares."""
        ops = [op for op in rule.forms() if is_op(op)]
        wanted = [self.vocabulary.signature(op.head, len(op) - 1) for op in ops]
        signatures = {*wanted, *self.translator.signatures}
        try:
            Sorts(rule, self.translator.grammar)
        except InputError:
            return False
        return len({each.constructor for each in signatures}) == len(signatures)

    def declare(self, ours: dict[str, Form]) -> None:
        """Adds the tables that the rules turned out to need."""
        ours |= self.match_tables
        for signature in self.translator.signatures:
            fields = Form(["Type", *["Value"] * signature.operands, *["i64"] * len(signature.attributes)])
            ours[signature.constructor] = form("constructor", signature.constructor, fields, "Value")
            ours[signature.constructor + SUBSUMED] = form("relation", signature.constructor + SUBSUMED, fields)
        for _, name, sorts, _ in list(filter(is_helper, ours.values())):
            ours[f"{name}{SUBSUMED}"] = form("relation", f"{name}{SUBSUMED}", sorts)
        if not self.may_ask:
            return
        for table, answers, matches, width in zip(QUESTIONS, ANSWERS, MATCHES, WIDTHS, strict=True):
            fields = Form(["i64"] * width)
            ours |= {each: form("relation", each, fields) for each in (table, answers)}
            row = show(row_of(table, fields))
            self.pending.append(on_each_row(table, "answered", row, f"(delete {row})"))
            fields = Form(sort for sort, count in match_fields(width).items() for _ in range(count))
            ours[matches] = form("relation", matches, fields)
            row = show(row_of(matches, fields))
            self.pending.append(on_each_row(matches, ASKS_IN[MAIN], row, f"(delete {row})"))


def spelt(translations: list[Translation], number: int, serial: int, ruleset: str) -> str:
    """The translations as egglog's text.
    Each one's name starts with its rule's number, by which matches are counted."""
    names = (
        Text(f"{'ask' if translation.asks else number}#{serial}.{position}")
        for position, translation in enumerate(translations)
    )
    rules = (
        form("rule", Form(translation.query), Form(translation.actions), ":ruleset", ruleset, ":name", name)
        for translation, name in zip(translations, names, strict=True)
    )
    return "".join(map(show, rules))


def row_of(table: Expr, fields: Expr) -> Form:
    assert isinstance(fields, Form)
    return form(table, *(f"f{position}" for position in range(len(fields))))
