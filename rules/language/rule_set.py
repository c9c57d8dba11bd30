"""A set of rules as one egglog program."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import count

from eggfold.ir.errors import InputError
from eggfold.ir.tables import HELPER_DIALECT, Tables
from eggfold.rules.language.literals import Literals
from eggfold.rules.language.loader import Rule, RuleFile, core, default_files
from eggfold.rules.language.syntax import Expr, Form, Text, form, show, subforms
from eggfold.rules.language.translate import EVALUATE, SUBSUMED, Translator, is_op
from eggfold.rules.language.vocabulary import Signature, Vocabulary

MAIN, FOLD, LATE = "main", "fold", "late"
OURS = (MAIN, FOLD, LATE)


@dataclass(frozen=True, slots=True)
class Command:
    text: str
    place: str = ""  # `file:line`, where a user wrote it


@dataclass(frozen=True, slots=True, eq=False)
class Dormant:
    """A rule cannot match while a table that it reads is empty. Most never can, so none is compiled before that."""

    ruleset: str
    reads: frozenset[str]
    text: Callable[[], str]


@dataclass(frozen=True, eq=False)
class RuleSet:
    rules: tuple[Rule, ...]
    declarations: dict[str, Form]  # of ours, the ops too
    commands: list[Command]
    dormant: list[Dormant]
    signatures: list[Signature]
    literals: Literals
    evaluated: dict[str, Rule]  # by constructor
    users_rules: dict[str, Rule]  # by egglog's ruleset: each has its own, so that it can be rested

    @cached_property
    def conclusions(self) -> list[str]:
        """The relations that tell of an op and hold no terms, and so can be read back as they are."""
        declarations = (each for file in default_files() for each in file.declarations if each.head == "relation")
        return [str(name) for _, name, fields in declarations if isinstance(fields, Form) and set(fields) == {"i64"}]


def instances(rule: Rule, tables: Tables, dialects: Collection[str]) -> Iterator[Rule]:
    """A built-in rule also serves each dialect whose table models its ops on the rule's."""
    used = {each.head for each in subforms(*rule.query, *rule.actions)}
    if "Commutative" in used:
        names = sorted(name for name in tables.names() if name.partition(".")[0] in dialects)
        yield from (renamed(rule, {"Commutative": name}) for name in names if tables[name].commutative)
        return
    ops = {head for head in used if "." in head}
    if not rule.built_in or all(op.partition(".")[0] in dialects for op in ops):
        yield rule
    for dialect, models in sorted(tables.models.items()) if rule.built_in and ops else ():
        if dialect in dialects and ops <= models.keys():
            yield renamed(rule, {op: models[op] for op in ops})


def renamed(rule: Rule, heads: dict[str, str]) -> Rule:
    def rename(expr: Expr) -> Expr:
        if not isinstance(expr, Form):
            return expr
        return Form((heads.get(expr.head, expr.head), *map(rename, expr[1:])), expr.line)

    return replace(rule, query=tuple(map(rename, rule.query)), actions=tuple(map(rename, rule.actions)))


def users_declarations(files: Sequence[RuleFile], ours: dict[str, Form]) -> Iterator[tuple[Form, str]]:
    """What egglog's Python API prints declares our own names again; those are dropped."""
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
    ours = {str(each[1]): each for file in (core(), *default_files()) for each in file.declarations}
    theirs = {str(each[1]): (each, place) for each, place in users_declarations(files, ours)}
    translator = Translator(vocabulary, ours | {name: each for name, (each, _) in theirs.items()})
    rules = (*core().rules, *rules)
    named = {op.head for rule in rules if not rule.built_in for op in subforms(*rule.actions) if is_op(op)}
    dialects = {*dialects, HELPER_DIALECT, *(name.partition(".")[0] for name in named)}

    def text(rule: Rule, number: int, ruleset: str, instance: int) -> str:
        ways = copy(translator).translate(rule, number, traced or not rule.built_in)
        names = (Text(f"{number}#{instance}.{position}") for position in count())
        return "".join(show(form("rule", *map(Form, way), ":ruleset", ruleset, ":name", next(names))) for way in ways)

    commands = [Command(show(each), place) for each, place in theirs.values()]
    dormant: list[Dormant] = []
    rulesets: dict[str, Rule] = {}
    evaluated: dict[str, Rule] = {}
    for number, rule in enumerate(rules):
        own = f"user{number}" if not rule.built_in else LATE if rule.late else MAIN
        ruleset = FOLD if EVALUATE in subforms(*rule.actions) else own
        if ruleset not in OURS:
            rulesets[ruleset] = rule
            commands.append(Command(f"(ruleset {ruleset})"))
        for instance, each in enumerate(instances(rule, vocabulary.tables, dialects)):
            translated = partial(text, each, number, ruleset, instance)
            if not rule.built_in:  # its mistakes are reported whatever the program
                commands.append(Command(translated(), f"{rule.file}:{rule.line}"))
                continue
            dormant.append(Dormant(ruleset, translator.survey(each), cache(translated)))
            if ruleset == FOLD:
                evaluated |= {translator.signature(op).constructor: rule for _, op, _ in each.equations()}

    for signature in translator.signatures:
        fields = Form(["Type", *["Value"] * signature.operands, *["i64"] * len(signature.attributes)])
        ours[signature.constructor] = form("constructor", signature.constructor, fields, "Value")
        ours[signature.constructor + SUBSUMED] = form("relation", signature.constructor + SUBSUMED, fields)
        pattern = f"({signature.constructor} {' '.join(f'f{position}' for position in range(len(fields)))})"
        typing = f"(rule ((= e {pattern})) ((set (type-of e) f0)) :ruleset {MAIN})"
        dormant.append(Dormant(MAIN, frozenset([signature.constructor]), partial(str, typing)))
    opening = [Command(show(each)) for each in ours.values()] + [Command(f"(ruleset {name})") for name in OURS]
    signatures = list(translator.signatures)
    return RuleSet(
        tuple(rules), ours, opening + commands, dormant, signatures, translator.literals, evaluated, rulesets
    )
