"""Rule files as records. Only rules and declarations pass, so a file can neither read nor write another."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

from eggfold.ir.errors import InputError, suggestion
from eggfold.ir.files import read_text
from eggfold.rules.language.syntax import REPEAT, Expr, Form, Text, form, parse, rebuilt, show, subforms, substitute
from eggfold.rules.language.version1 import as_of_today

FOLDER = Path(__file__).parents[1]
ROOT = "root#"  # the variable for what a rewrite matched
MAX_RULE_LENGTH = 10_000
RULES = ("rewrite", "birewrite", "rule")
DECLARATIONS = ("relation", "function", "constructor", "sort")
SWITCHES = (":subsume", ":fast-math", ":regroups", ":any-type")
OPTIONS = (":name", ":when", ":ruleset", *SWITCHES)


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    name: str
    file: str
    line: int
    identity: str  # the comment above it
    query: tuple[Expr, ...]
    actions: tuple[Expr, ...]
    subsumes: bool = False
    built_in: bool = False
    ruleset: str = ""  # if built in, when it runs: see rule_set.py
    fast_math: bool = False  # it holds only for real, finite numbers
    any_type: bool = False  # if built in, it is argued for the types that its proof leaves out
    sets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of ops, as its file declares them

    @property
    def topic(self) -> str:
        return self.file.removesuffix(".egg") if self.built_in else Path(self.file).stem

    @property
    def full_name(self) -> str:
        return f"{self.topic}/{self.name}"

    @property
    def is_commute(self) -> bool:
        """Ours stands for one rule for each commutative op."""
        return self.built_in and self.name == "commute"

    def error(self, cause: str, where: Expr | None = None) -> InputError:
        line = where.line if isinstance(where, Form) and where.line else self.line
        return InputError(f"{self.file}:{line}: error: {cause}")

    def patterns(self) -> dict[str, Expr]:
        """The variables that the query binds to a term."""
        bindings = [fact for fact in self.query if isinstance(fact, Form) and fact.head == "=" and len(fact) == 3]
        pairs = (pair for fact in bindings for pair in (fact[1:], fact[:0:-1]))
        terms = ((a, b) for a, b in pairs if isinstance(b, Form) and ("." in b.head or b.head[:1].isupper()))
        return {a: b for a, b in terms if isinstance(a, str)}

    def expand(self, expr: Expr) -> Expr:
        """With each such variable replaced by its term."""
        patterns = self.patterns()
        for name in (*patterns, *reversed(patterns)):
            expr = substitute(expr, {name: patterns[name]}) if len(show(expr)) < MAX_RULE_LENGTH else expr
        return expr

    def equations(self) -> Iterator[tuple[str, Form, Expr]]:
        """For each union with something that the query matched: its variable, its pattern and the other side."""
        patterns = self.patterns()
        for action in self.actions:
            if isinstance(action, Form) and action.head == "union" and len(action) == 3:
                for root, other in (action[1:], action[:0:-1]):
                    if isinstance(root, str) and isinstance(pattern := patterns.get(root), Form):
                        yield root, pattern, other
                        break


@dataclass(frozen=True, slots=True, eq=False)
class RuleFile:
    name: str
    declarations: tuple[Form, ...]
    rules: tuple[Rule, ...]
    tested_by: str  # what its `; Tested by` line names

    @property
    def folder(self) -> str:
        return self.name.partition("/")[0]


def parse_rules(source: str, file: str, *, built_in: bool = False) -> RuleFile:
    lines = source.split("\n")
    declarations, rules, ruleset = [], [], ""
    sets: dict[str, tuple[str, ...]] = {}
    commands = parse(source, file)
    for command in commands if built_in else as_of_today(commands):
        if command.head == "ops":
            sets |= read_set(command, file)
        elif command.head == "ruleset":  # in a file of ours, it holds for the rules below it
            ruleset = str(command[1]) if built_in else ""
        elif command.head in DECLARATIONS:
            declarations.append(command)
        elif command.head in RULES:
            if not built_in and len(show(command)) > MAX_RULE_LENGTH:
                raise InputError(f"{file}:{command.line}: error: longer than the limit of {MAX_RULE_LENGTH} characters")
            above = lines[command.line - 2].strip() if command.line > 1 else ""
            identity = above.lstrip("; ") if above.startswith(";") else ""
            blank = Rule(f"line-{command.line}", file, command.line, identity, (), (), built_in=built_in, sets=sets)
            rules += read_rule(command, replace(blank, ruleset=ruleset))
        else:
            allowed = (*RULES, *DECLARATIONS[:2], "ops")
            cause = f"'{command.head}' has no place in a rule file, which holds only {', '.join(allowed)}"
            raise InputError(f"{file}:{command.line}: error: {cause}{suggestion(command.head, allowed)}")
    first: dict[str, Rule] = {}
    for rule in rules:
        if first.setdefault(rule.name, rule) is not rule:
            raise rule.error(f"line {first[rule.name].line} already has a rule named '{rule.name}'")
    tests = re.search(r"^; Tested by (\S+)\.$", source, re.MULTILINE)
    return RuleFile(file, tuple(declarations), tuple(rules), tests[1] if tests else "")


def read_set(command: Form, file: str) -> dict[str, tuple[str, ...]]:
    match command:
        case (_, str(name), Form() as members) if "." not in name and all(isinstance(each, str) for each in members):
            return {name: tuple(map(str, members))}
    cause = "'ops' takes a name and a list of ops, as in (ops shifts (arith.shli arith.shrui))"
    raise InputError(f"{file}:{command.line}: error: {cause}")


def read_rule(command: Form, rule: Rule) -> list[Rule]:
    if len(command) < 3 or any(side in OPTIONS for side in command[1:3]):
        raise rule.error(f"'{command.head}' takes two parts")
    _, left, right, *rest = command
    options: dict[Expr, Expr] = {}
    while rest:
        if (key := rest.pop(0)) not in OPTIONS:
            raise rule.error(f"unknown option '{key}'{suggestion(str(key), OPTIONS)}")
        if key not in SWITCHES and not rest:
            raise rule.error(f"'{key}' needs a value")
        options[key] = "true" if key in SWITCHES else rest.pop(0)
    name, conditions = options.get(":name", Text(rule.name)), options.get(":when", form())
    if not isinstance(name, Text):
        raise rule.error("a rule's name goes in double quotes")
    rule = replace(
        rule,
        name=name.value or rule.name,
        subsumes=":subsume" in options,
        ruleset=str(options.get(":ruleset", rule.ruleset)),
    )
    rule = replace(rule, fast_math=":fast-math" in options, any_type=":any-type" in options)
    lists = (conditions, left, right) if command.head == "rule" else (conditions,)
    if not all(isinstance(each, Form) and all(isinstance(x, Form) or x == REPEAT for x in each) for each in lists):
        raise rule.error("conditions and actions go in a list of their own, as in ((> n 0))")
    assert isinstance(conditions, Form)

    def finished(plain: Rule) -> Rule:
        return regrouping(plain) if ":regroups" in options else plain

    if isinstance(left, Form) and isinstance(right, Form) and command.head == "rule":
        return [finished(replace(rule, query=(*left, *conditions), actions=without_lets(right)))]

    def rewrite(name: str, before: Expr, after: Expr) -> Rule:
        if not isinstance(before, Form):
            raise rule.error("what a rewrite matches must be an op, not a bare variable")
        query = (form("=", ROOT, before), *conditions)
        return finished(replace(rule, name=name, query=query, actions=(form("union", ROOT, after),)))

    back = [rewrite(f"{rule.name}-back", right, left)] if command.head == "birewrite" else []
    return [rewrite(rule.name, left, right), *back]


def regrouping(rule: Rule) -> Rule:
    """It is exact on integers, and holds for floats only under fast math."""
    united = {side for action in subforms(*rule.actions) if action.head == "union" for side in action[1:]}
    bindings = (pair for fact in subforms(*rule.query) if fact.head == "=" for pair in (fact[1:], fact[:0:-1]))
    types = (
        term[1] if term[1:2] not in ((), ("_",)) else form("type-of", root)
        for root, term in (pair for pair in bindings if len(pair) == 2)
        if isinstance(root, str) and root in united and isinstance(term, Form)
    )
    return replace(rule, query=(*rule.query, *(form("reassociable", each) for each in dict.fromkeys(types))))


def without_lets(actions: Form) -> tuple[Expr, ...]:
    meanings: dict[str, Expr] = {}
    kept = []
    for action in actions:
        match action:
            case ("let", str(name), value):
                meanings[name] = substitute(value, meanings)
            case _:
                kept.append(substitute(action, meanings))
    return tuple(kept)


@cache
def _built_in(path: Path) -> RuleFile:
    return parse_rules(read_text(path), path.relative_to(FOLDER).as_posix().removeprefix("optional/"), built_in=True)


def core() -> RuleFile:
    return _built_in(FOLDER / "core.egg")


@cache
def files_in(*folders: str) -> list[RuleFile]:
    paths = (path for folder in folders for path in sorted((FOLDER / folder).glob("*.egg")))
    return [_built_in(path) for path in paths if path != FOLDER / "core.egg"]


def default_files() -> list[RuleFile]:
    return files_in(".", "stablehlo")


def optional_files() -> list[RuleFile]:
    return files_in("optional", "tensor")


def read_rules(name: str | Path) -> RuleFile:
    """A user's file or, where there is none of that name, an optional file of ours."""
    return named_files(name)[0]


def named_files(name: str | Path) -> list[RuleFile]:
    """As `read_rules`, but the name may also be that of a folder of ours."""
    ours = [] if Path(name).is_file() else our_files(str(name))
    return ours or [parse_rules(read_text(Path(name)), str(name))]


def our_files(name: str) -> list[RuleFile]:
    """The optional file of this name, or those of this folder."""
    files = (*files_in("stablehlo"), *optional_files())
    return [each for each in files if name in (each.name, each.name.removesuffix(".egg"), each.folder)]


@cache
def declared_in(*files: RuleFile) -> dict[str, Form]:
    return {str(each[1]): each for file in files for each in file.declarations}


def helper_term(name: str) -> Form | None:
    """The declaration of a term of ours that has the fields of an op, but is never written."""
    found = declared_in(*default_files(), *optional_files()).get(name) if name[:1].isupper() else None
    return found if found and is_helper(found) else None


def is_helper(declaration: Form) -> bool:
    match declaration:
        case ("constructor", name, ("Type", *_), "Value"):
            return name not in ("Int", "Float", "Const")
    return False


def exact(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """What is left of them without fast math."""
    return tuple(map(on_integers, (rule for rule in rules if not rule.fast_math)))


@lru_cache(maxsize=4096)
def on_integers(rule: Rule) -> Rule:
    def narrowed(each: Form) -> Form:
        return Form(("integral", *each[1:]), each.line) if each.head == "reassociable" else each

    if not any(each.head == "reassociable" for each in subforms(*rule.query)):
        return rule
    return replace(rule, query=tuple(rebuilt(fact, narrowed) for fact in rule.query))


def select(files: Sequence[RuleFile], disabled: Collection[str], known: Sequence[RuleFile]) -> tuple[Rule, ...]:
    def names(rule: Rule) -> set[str]:
        folder = [rule.topic.split("/")[0]] if rule.built_in else [Path(rule.file).name]
        return {rule.name, rule.full_name, rule.topic, rule.file, f"rules/{rule.file}", *folder}

    if disabled:
        offered = {name for file in (*files, *known) for rule in file.rules for name in names(rule)}
        for name in disabled:
            if name not in offered:
                raise InputError(f"error: no rule or rule file is named '{name}'{suggestion(name, offered)}")
    return tuple(rule for file in files for rule in file.rules if not disabled or names(rule).isdisjoint(disabled))
