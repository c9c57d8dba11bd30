"""`eggfold compare`: what each cost model, extractor and rule file buys."""

from pathlib import Path
from typing import Any, Literal

import click

from eggfold.cli import shared


@click.command()
@click.argument("paths", metavar="IN...", nargs=-1, required=True)
@shared.reading_options
@shared.rule_options
@click.option(
    "--cost",
    "cost_names",
    metavar="NAME|FILE.toml",
    multiple=True,
    help="A cost to minimize, and to measure every result by. Repeatable.  [default: size, or tensor with --run]",
)
@click.option(
    "--extractor",
    "extractors",
    type=click.Choice(["greedy", "ilp"], case_sensitive=False),
    multiple=True,
    default=["greedy", "ilp"],
    show_default=True,
    help="An extractor to try beside tree-cost extraction. Repeatable.",
)
@shared.pass_options
@shared.limit_options
@click.option("--ablate", is_flag=True, help="Add a row for each rule file left out.")
@click.option("--run", is_flag=True, help="Compile and run each row, and add its time and its error.")
@shared.backend_option
@click.option("--json", "wants_json", is_flag=True, help="Print JSON instead of a table.")
@click.option("--csv", "wants_csv", is_flag=True, help="Print CSV instead of a table.")
@shared.report_option
def compare(
    paths: tuple[str, ...],
    cost_names: tuple[str, ...],
    extractors: tuple[Literal["greedy", "ilp"], ...],
    ablate: bool,
    run: bool,
    backend: Literal["xla", "iree"] | None,
    wants_json: bool,
    wants_csv: bool,
    page: Path | None,
    **settings: Any,
) -> None:
    """Compare cost models, extractors and rule files.

    Optimizes each input under each cost model with each extractor. The rows of --ablate, and the
    program that --report shows, use the first cost model and the first extractor. With --run, an input that cannot be
    run keeps its other columns, and the exit status is 2.
    """
    from eggfold.extract.cost import load_cost
    from eggfold.ir.errors import InputError
    from eggfold.ir.io.reading import read_source
    from eggfold.options import Settings
    from eggfold.report.comparison import compare_program, with_measurements
    from eggfold.report.comparison_formats import as_csv, as_json, as_table
    from eggfold.report.page import compare_page, section_of
    from eggfold.report.watching import Watcher
    from eggfold.setup import Setup
    from eggfold.verify.measure.backends import CannotRun, pick_backend

    if wants_json and wants_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    if backend and not run:
        raise click.UsageError("--backend needs --run.")
    backend, cost_names = pick_backend(backend) if run else None, cost_names or ("tensor" if run else "size",)
    setup = Setup.of(Settings(**settings, cost=cost_names[0], extractor=extractors[0]))
    costs = list({cost.name: cost for cost in map(load_cost, cost_names)}.values())
    inputs, sections, failures = {}, [], []
    with Watcher(setup, keeps_graph=False) as watcher:
        for path in dict.fromkeys(paths):
            source, name = read_source(path)
            watcher.subject, program = f"{name}, ", setup.parse(source, name)
            if page:
                watcher.follow(program, source)
            comparison = compare_program(program, setup, costs, extractors, watcher, ablate=ablate)
            rows, (first, *_), warnings = comparison
            if backend:
                watcher.phase("run", 0)
                try:
                    rows = with_measurements(comparison, program, backend)
                except CannotRun as cause:
                    failures.append(f"{name}: error: not run: {cause}")
            if page:
                sections.append(section_of(name, [first], first.report, watcher, rows))
            inputs[name] = rows
            watcher.clear()
            for warning in warnings:
                click.echo(f"{name}: {warning}" if len(paths) > 1 else warning, err=True)
    if page:
        shared.write(page, compare_page(sections))
    shared.write(None, (as_json if wants_json else as_csv if wants_csv else as_table)(inputs))
    if failures:
        raise InputError("\n".join(failures))
