"""`eggfold check-rules`: a proof, a test or a counterexample for each rule."""

from collections import Counter
from pathlib import Path

import click

from eggfold.cli import shared


@click.command("check-rules")
@click.argument("paths", metavar="[FILE]...", type=shared.FILE, nargs=-1)
@shared.dialect_option
def check_rules(paths: tuple[Path, ...], dialects: tuple[Path, ...]) -> None:
    """Prove, test or refute each rule. With no file, check the built-in rules.

    FILE may also name built-in ones on tensors: `stablehlo`, `tensor`, or one of their files, as in `tensor/sums`.

    Exits with 0 if all are proved, tested or argued, 1 if any is refuted, 2 on bad input, and 3 if any is unchecked.
    """
    from eggfold.ir.tables import load_tables
    from eggfold.rules.language.catalogue import default_files, named_files, optional_files
    from eggfold.rules.language.idle_entries import idle_entries
    from eggfold.rules.language.vocabulary import Vocabulary
    from eggfold.verify.prove.verdicts import judge_rule, valid_rules

    files = [file for path in paths for file in named_files(path)] or [*default_files(), *optional_files()]
    kinds: Counter[str] = Counter()
    vocabulary = Vocabulary(load_tables(dialects), {})
    for warning in idle_entries(vocabulary.tables, foreign=True):
        click.echo(warning, err=True)
    for rule in valid_rules(list(dict.fromkeys(files)), vocabulary):
        verdict = judge_rule(rule, vocabulary)
        kinds[verdict.kind] += 1
        click.echo(f"{rule.file}:{rule.line}: {rule.name}: {verdict.kind}: {verdict.detail}")
    click.echo(", ".join(f"{count} {kind}" for kind, count in kinds.items()) or "no rules")
    raise SystemExit(1 if kinds["refuted"] else 3 if kinds["unchecked"] else 0)
