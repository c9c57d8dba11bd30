"""Definitions as they are written: in a file of their own, or as a table's `model`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product
from pathlib import Path

from eggfold.ir.errors import suggestion
from eggfold.ir.fields import Fields, Syntax
from eggfold.ir.files import read_text
from eggfold.ir.tables import Tables
from eggfold.rules.language.definitions import is_reference
from eggfold.rules.language.loader import comment_above, read_rule
from eggfold.rules.language.rule import MAX_RULE_LENGTH, ROOT, Rule
from eggfold.rules.language.syntax import REPEAT, Expr, Form, Text, form, is_op, parse, show


@lru_cache(maxsize=16)
def in_users_files(tables: Tables) -> list[Rule]:
    return [rule for path, is_ours in tables.semantics.items() if not is_ours for rule in in_file(path)]


def in_file(path: Path) -> Iterator[Rule]:
    """The definitions in a file, each as a rewrite from the op to what it equals."""
    source = read_text(path)
    for command in parse(source, str(path)):
        blank = Rule("", str(path), command.line, comment_above(command, source.split("\n")), (), ())
        if command.head != "define":
            raise blank.error(f"'{command.head}' has no place in a file of definitions, which holds only 'define'")
        if len(show(command)) > MAX_RULE_LENGTH:
            raise blank.error(f"longer than the limit of {MAX_RULE_LENGTH} characters")
        match command:
            case (_, Form() as op, _) | (_, Form() as op, _, ":when", _) if is_op(op):
                yield from read_rule(command, replace(blank, name=op.head))
            case _:
                raise blank.error("write a definition as (define (dialect.op type field...) term :when (condition...))")


def from_models(tables: Tables) -> Iterator[Rule]:
    """The definitions that the `model` keys of users' tables imply. Where both ops name an attribute's cases, they
    correspond by name."""
    for path, table in tables.of_users.items():
        for name, fields in table.fields.items():
            if not fields.model or fields is not tables.fields[name] or model_misfit(name, tables):
                continue
            model = tables.fields[fields.model]
            count = fields.operands if model.operands is None else model.operands
            operands = ["xs", REPEAT] if count is None else [f"x{place}" for place in range(count)]
            for attributes in product(*(shared_cases(fields, model, place) for place in range(len(fields.data)))):
                head, body = (form(op, "t", *operands, *attributes) for op in (name, fields.model))
                yield Rule(name, str(path), 1, "", (form("=", ROOT, head),), (form("union", ROOT, body),))


def shared_cases(fields: Fields, model: Fields, place: int) -> list[Expr]:
    """What the attribute at this place can be in both ops: each name that both have, or else anything."""

    def names(entry: Fields) -> list[str]:
        kind = entry.kinds.get(entry.data[place])
        return kind.words if isinstance(kind, Syntax) else entry.names.get(entry.data[place], [])

    if not (names(fields) and names(model)):
        return [f"attribute{place}"]
    return [Text(name) for name in names(fields) if name in names(model)]


def model_misfit(name: str, tables: Tables) -> str | None:
    """Why the op's `model` cannot define it, or None if it can."""
    fields = tables.fields[name]
    model = tables.fields.get(fields.model or "")
    if not model or not is_reference(str(fields.model), tables):
        known = [each for each in tables.fields if is_reference(each, tables)]
        return f"'{fields.model}' is no op of arith, math or StableHLO{suggestion(str(fields.model), known)}"
    if fields.operands not in (None, model.operands) and model.operands is not None:
        return f"'{fields.model}' has {model.operands} operands, not {fields.operands}"
    if not len(model.data) - len(model.optional) <= len(fields.data) <= len(model.data):
        return f"'{fields.model}' has the attributes [{', '.join(model.data)}], and each needs one in its place"
    return None
