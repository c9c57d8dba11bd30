"""Reads the definitions that tables name."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

from eggfold.ir.errors import suggestion
from eggfold.ir.fields import Fields, Syntax
from eggfold.ir.files import read_text
from eggfold.ir.tables import Tables
from eggfold.rules.language import expand
from eggfold.rules.language.definition_mistakes import check_alone, check_together
from eggfold.rules.language.definitions import ByOp, Definition, Definitions, is_reference
from eggfold.rules.language.loader import comment_above, read_rule
from eggfold.rules.language.rule import MAX_RULE_LENGTH, ROOT, Rule
from eggfold.rules.language.syntax import REPEAT, Expr, Form, Text, form, is_op, parse, show
from eggfold.rules.language.vocabulary import FEW, Signature, Vocabulary

MAX_OPERANDS = 7  # of an op that takes any number, for a definition of ours


@lru_cache(maxsize=16)
def definitions_of(tables: Tables) -> Definitions:
    """Raises InputError at a mistake in a user's. Ours are held to the same checks by a test."""
    vocabulary, by_op = Vocabulary(tables, {}), ByOp(dict(unread(tables)))
    by_op.add(Definition(*each, "model") for rule in from_models(tables) for each in spelt_out(rule, vocabulary))
    rules = (rule for path, is_ours in tables.semantics.items() if not is_ours for rule in in_file(path))
    by_op.add(written := [Definition(*each, "user") for rule in rules for each in spelt_out(rule, vocabulary)])
    definitions = Definitions(tables, by_op)
    for each in written:
        check_alone(each, definitions)
    check_together(written, definitions)
    return definitions


def unread(tables: Tables) -> Iterator[tuple[str, Callable[[], list[Definition]]]]:
    """A table of ours defines each op whose fields it has. It gives way to a user's that has fields for any."""

    def read(path: Path, ops: Collection[str]) -> list[Definition]:
        seen = [Signature(op, count, ()) for op in ops for count in range(FEW, MAX_OPERANDS + 1)]
        vocabulary, rules = Vocabulary(tables, {}, seen=seen), (replace(rule, built_in=True) for rule in in_file(path))
        return [Definition(*each, "ours") for rule in rules for each in spelt_out(rule, vocabulary)]

    for path, table in tables.ours.items():
        if table.semantics and all(entry is tables.fields[op] for op, entry in table.fields.items()):
            yield from dict.fromkeys(table.fields, partial(read, path.parent / table.semantics, table.fields)).items()


def in_file(path: Path) -> Iterator[Rule]:
    """A definition is read as a rewrite from the op to what it equals."""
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


def spelt_out(rule: Rule, vocabulary: Vocabulary) -> Iterator[tuple[Rule, Signature]]:
    """One for each number of operands, with every field and type filled in, and named numbers as numbers."""
    tables = vocabulary.tables
    if not vocabulary.declared(rule.name):
        raise rule.error(f"'{rule.name}' needs an entry under [fields]{suggestion(rule.name, tables.fields)}")
    for plain in expand.instances(rule, vocabulary):
        head = plain.patterns()[ROOT]
        assert isinstance(head, Form)
        try:
            signature = vocabulary.signature(head.head, len(head) - 1)
        except ValueError as error:
            raise rule.error(str(error), head) from None
        yield expand.with_numbers(plain, tables), signature


def from_models(tables: Tables) -> Iterator[Rule]:
    """`model` is the shortest definition. Where both ops name an attribute's cases, they correspond by name."""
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
    """Why the op's `model` gives it no meaning."""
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
