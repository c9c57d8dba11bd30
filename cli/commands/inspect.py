"""`eggfold rules`, `encode` and `explain`: seeing what the optimizer sees."""

from typing import TYPE_CHECKING, Any

import click

from eggfold.cli import shared

if TYPE_CHECKING:
    from eggfold.ir.model import Program, Value
    from eggfold.setup import Setup


@click.command()
@shared.rule_options
def rules(**settings: Any) -> None:
    """List each rule, with its file and its identity."""
    from eggfold.options import Settings
    from eggfold.rules.language.catalogue import BY_NAME_ONLY, optional_files
    from eggfold.rules.language.syntax import show
    from eggfold.setup import Setup

    active = Setup.of(Settings(**settings)).rules
    optional = [rule for file in optional_files() for rule in file.rules if rule not in active]
    for rule in (*active, *(optional if settings["default_rules"] else ())):
        identity = rule.identity or "; ".join(f"{show(a)} = {show(b)}" for _, a, b in rule.equations())
        switch = rule.topic if rule.file in BY_NAME_ONLY else rule.topic.partition("/")[0]
        note = f" (only with --rules {switch})" if rule in optional else ""
        click.echo(f"{rule.name:28} {f'{rule.file}:{rule.line}':22} {identity}{note}")


def read_with_names(path: str, settings: dict[str, Any]) -> "tuple[Setup, Program, dict[Value, str]]":
    from eggfold.ir.io.names import value_names
    from eggfold.ir.io.reading import read_source
    from eggfold.options import Settings
    from eggfold.setup import Setup

    setup = Setup.of(Settings(**settings))
    source, name = read_source(path)
    program = setup.parse(source, name)
    return setup, program, value_names(program, source)


@click.command()
@click.argument("path", metavar="[IN|-]", default="-")
@shared.reading_options
def encode(path: str, **settings: Any) -> None:
    """Print each function as terms of the rule language, ready to paste into a pattern."""
    from eggfold.ir.analysis.symbols import Symbols
    from eggfold.rules.language.printing import Printer
    from eggfold.rules.language.vocabulary import Vocabulary

    setup, program, names = read_with_names(path, settings)
    with program.inside():
        printer = Printer(Vocabulary(setup.tables, program.examples), names)
        click.echo("\n".join(printer.lines(Symbols(program))), nl=False)


@click.command()
@click.argument("path", metavar="IN")
@click.argument("name", required=False)
@click.option("--rule", metavar="RULE", help="Say where this rule came closest, and what stopped it.")
@shared.reading_options
@shared.rule_options
@shared.cost_options
@shared.pass_options
@shared.limit_options
def explain(path: str, name: str | None, rule: str | None, **settings: Any) -> None:
    """Say what changed and why: the source lines that IN's locations name, the rules, and the flops.

    With NAME, say what became of it and by which rules, or what stood in the way. NAME is @global, @function, %value,
    or @function:%value. For a value, this gives each step to the term that was chosen, and the prices of the others.
    """
    from eggfold.report import explanation, story
    from eggfold.report.why.closest import why_not

    if name and rule:
        raise click.UsageError("Give NAME or --rule, not both.")
    setup, program, names = read_with_names(path, settings)
    if rule is not None:
        lines = why_not(program, names, rule, setup)
    else:
        lines = story.story(program, names, setup) if name is None else explanation.explain(program, names, name, setup)
    click.echo("\n".join(lines))
