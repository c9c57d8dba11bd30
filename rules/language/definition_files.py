"""Reads the definitions that tables name."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from eggfold.ir.errors import suggestion
from eggfold.ir.tables import Tables
from eggfold.rules.language import expand
from eggfold.rules.language.definition_mistakes import check_alone, check_together
from eggfold.rules.language.definition_syntax import from_models, in_file, in_users_files
from eggfold.rules.language.definitions import ByOp, Definition, Definitions, Source, is_for_algebra
from eggfold.rules.language.rule import ROOT, Rule
from eggfold.rules.language.syntax import Form
from eggfold.rules.language.vocabulary import FEW, Signature, Vocabulary

MAX_OPERANDS = 7  # of an op that takes any number, for a definition of ours


@lru_cache(maxsize=16)
def definitions_of(tables: Tables) -> Definitions:
    """All definitions that the tables name. Raises InputError at a mistake in a user's; a test checks ours."""
    vocabulary, by_op = Vocabulary(tables, {}), ByOp(dict(unread(tables)))
    by_op.add(Definition(*each, "model") for rule in from_models(tables) for each in spelt_out(rule, vocabulary))
    rules = in_users_files(tables)
    by_op.add(written := [Definition(*each, "user") for rule in rules for each in spelt_out(rule, vocabulary)])
    definitions = Definitions(tables, by_op)
    for each in written:
        check_alone(each, definitions)
    check_together(written, definitions)
    return definitions


def unread(tables: Tables) -> Iterator[tuple[str, Callable[[], list[Definition]]]]:
    """Each op with a built-in definition, and a function that reads its file. A built-in table defines every op whose
    fields it has, and is skipped if a user's table has fields for any of them."""

    def read(path: Path, ops: Collection[str]) -> list[Definition]:
        seen = [Signature(op, count, ()) for op in ops for count in range(FEW, MAX_OPERANDS + 1)]
        vocabulary, rules = Vocabulary(tables, {}, seen=seen), (replace(rule, built_in=True) for rule in in_file(path))
        source: Source = "ours" if any(map(is_for_algebra, ops)) else "user"
        return [Definition(*each, source) for rule in rules for each in spelt_out(rule, vocabulary)]

    for path, table in tables.ours.items():
        if table.semantics and all(entry is tables.fields[op] for op, entry in table.fields.items()):
            yield from dict.fromkeys(table.fields, partial(read, path.parent / table.semantics, table.fields)).items()


def spelt_out(rule: Rule, vocabulary: Vocabulary) -> Iterator[tuple[Rule, Signature]]:
    """A definition as plain rules: one for each number of operands, with all fields and types filled in, and named
    numbers as numbers."""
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
