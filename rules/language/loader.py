"""Reads a rule file. Only rules and declarations pass, so a file can neither read nor write another."""

import re
from dataclasses import replace
from functools import partial

from eggfold.ir.errors import InputError, suggestion
from eggfold.rules.language.flag_syntax import with_flags_apart
from eggfold.rules.language.meanings import read_meanings
from eggfold.rules.language.own_names import with_own_names
from eggfold.rules.language.rule import MAX_RULE_LENGTH, ROOT, Rule, RuleFile
from eggfold.rules.language.skeleton import with_results
from eggfold.rules.language.syntax import REPEAT, Expr, Form, Text, form, parse, show, subforms, substitute

RULES = ("rewrite", "birewrite", "rule")
DECLARATIONS = ("relation", "function", "constructor", "sort")
SWITCHES = (":subsume", ":fast-math", ":regroups", ":any-type")
OPTIONS = (":name", ":when", ":ruleset", *SWITCHES)


def parse_rules(source: str, file: str, *, built_in: bool = False) -> RuleFile:
    lines = source.split("\n")
    declarations, rules, ruleset = [], [], ""
    sets: dict[str, tuple[str, ...]] = {}
    commands = parse(source, file)
    commands = commands if built_in else with_own_names(commands)
    meanings = read_meanings(commands, file)
    for command in (each for each in commands if each.head != "meaning"):
        if command.head == "ops":
            sets |= read_set(command, file)
        elif command.head == "ruleset":  # in a file of ours, it holds for the rules below it
            ruleset = str(command[1]) if built_in else ""
        elif command.head in DECLARATIONS:
            declarations.append(command)
        elif command.head in RULES:
            if not built_in and len(show(command)) > MAX_RULE_LENGTH:
                raise InputError(f"{file}:{command.line}: error: longer than the limit of {MAX_RULE_LENGTH} characters")
            identity = comment_above(command, lines)
            in_file = partial(Rule, built_in=built_in, ruleset=ruleset, sets=sets, meanings=meanings)
            rules += read_rule(command, in_file(f"line-{command.line}", file, command.line, identity, (), ()))
        else:
            allowed = (*RULES, *DECLARATIONS[:2], "meaning", "ops")
            cause = f"'{command.head}' has no place in a rule file, which holds only {', '.join(allowed)}"
            raise InputError(f"{file}:{command.line}: error: {cause}{suggestion(command.head, allowed)}")
    first: dict[str, Rule] = {}
    for rule in rules:
        if first.setdefault(rule.name, rule) is not rule:
            raise rule.error(f"line {first[rule.name].line} already has a rule named '{rule.name}'")
    tests = re.search(r"^; Tested by (\S+)\.$", source, re.MULTILINE)
    return RuleFile(file, tuple(declarations), tuple(rules), tests[1] if tests else "")


def comment_above(command: Form, lines: list[str]) -> str:
    above = lines[command.line - 2].strip() if command.line > 1 else ""
    return above.lstrip("; ") if above.startswith(";") else ""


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
    title = name.value or rule.name
    made = partial(
        replace,
        rule,
        subsumes=":subsume" in options,
        both_ways=command.head == "birewrite",
        ruleset=str(options.get(":ruleset", rule.ruleset)),
        fast_math=":fast-math" in options,
        any_type=":any-type" in options,
    )
    lists = (conditions, left, right) if command.head == "rule" else (conditions,)
    if not all(isinstance(each, Form) and all(isinstance(x, Form) or x == REPEAT for x in each) for each in lists):
        raise rule.error("conditions and actions go in a list of their own, as in ((> n 0))")
    assert isinstance(conditions, Form)

    def finished(plain: Rule) -> Rule:
        plain = with_flags_apart(with_results(plain))
        return regrouping(plain) if ":regroups" in options else plain

    if isinstance(left, Form) and isinstance(right, Form) and command.head == "rule":
        return [finished(made(name=title, query=(*left, *conditions), actions=without_lets(right)))]

    def rewrite(name: str, before: Expr, after: Expr) -> Rule:
        if not isinstance(before, Form):
            raise rule.error("what a rewrite matches must be an op, not a bare variable")
        query = (form("=", ROOT, before), *conditions)
        return finished(made(name=name, query=query, actions=(form("union", ROOT, after),)))

    back = [rewrite(f"{title}-back", right, left)] if command.head == "birewrite" else []
    return [rewrite(title, left, right), *back]


def regrouping(rule: Rule) -> Rule:
    """Adds the conditions of `:regroups`: the rule is exact on integers, and holds for floats only under fast math."""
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
