"""`eggfold opt`: MLIR in, smaller MLIR out."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eggfold.cli import shared
from eggfold.cli.commands.check import EXIT_STATUS
from eggfold.options import MAX_BEST

if TYPE_CHECKING:
    from eggfold.optimizer import Result
    from eggfold.report.watching import Watcher


@click.command()
@click.argument("path", metavar="[IN|-]", default="-")
@click.option("-o", "--output", metavar="OUT", type=shared.FILE, help="Write here instead of to standard output.")
@click.option("--split-input-file", is_flag=True, help="Optimize each part between `// -----` lines on its own.")
@shared.reading_options
@shared.rule_options
@shared.cost_options
@click.option(
    "--best",
    metavar="N",
    type=click.IntRange(1, MAX_BEST),
    default=1,
    help="Write the N cheapest different programs, with `// -----` lines between them.",
)
@shared.pass_options
@shared.limit_options
@click.option("--check", is_flag=True, help="Test the result and try to prove it. Write nothing if it differs.")
@click.option("--stats", is_flag=True, help="Print counts, matches and times on standard error.")
@click.option("--stats-json", metavar="FILE", type=shared.FILE, help="Write the same as JSON.")
@shared.report_option
@click.option("--dump-egraph", metavar="FILE", type=shared.FILE, help="Write the first e-graph, as egg's JSON.")
@click.option("--emit-bytecode", is_flag=True, help="Write MLIR bytecode.")
@click.option("--mlir-print-op-generic", "generic", is_flag=True, help="Print ops in generic form.")
@click.option("--mlir-print-debuginfo", "debuginfo", is_flag=True, help="Print locations.")
def opt(
    path: str,
    output: Path | None,
    split_input_file: bool,
    check: bool,
    stats: bool,
    stats_json: Path | None,
    page: Path | None,
    dump_egraph: Path | None,
    emit_bytecode: bool,
    generic: bool,
    debuginfo: bool,
    **settings: Any,
) -> None:
    """Optimize a module.

    Exits with 0 on success, 2 on bad input and 70 on a fault of eggfold's own. With --check, 1 means that the result
    differs, and 3 that the check could not tell.
    """
    shared.import_mlir_alone()
    from eggfold.ir.io.lift import lift
    from eggfold.ir.io.reading import SEPARATOR, chunks, read_source
    from eggfold.ir.io.writing import write_program
    from eggfold.ir.model import Program
    from eggfold.options import Settings
    from eggfold.passes.twins import lift_without_twins
    from eggfold.report.watching import Watcher
    from eggfold.runs import best_modules, run_on, warnings_of
    from eggfold.setup import Setup

    if split_input_file and (emit_bytecode or dump_egraph):
        raise click.UsageError("--emit-bytecode and --dump-egraph need one module, so not --split-input-file.")
    if (is_ranked := settings["best"] > 1) and (split_input_file or emit_bytecode):
        raise click.UsageError(
            "--best writes several modules of one input, so not with --split-input-file or --emit-bytecode."
        )
    setup = Setup.of(Settings(**settings))
    source, name = read_source(path)
    parts = chunks(source) if split_input_file else [source]
    modules: list[tuple[Program, Any]] = []
    runs, results, status = [], [], 0
    # Counting takes time and needs every op of the input. Without it, twins can be dropped as they are read.
    counts = bool(check or stats or stats_json or page or is_ranked)
    skims = not counts and "merge-twins" in setup.passes(setup.cost)
    with Watcher(setup, keeps_graph=bool(dump_egraph)) as watcher:
        for part in parts:
            program = setup.parse(part, name, lift_without_twins if skims else lift)
            if page and not modules:
                watcher.follow(program, part)
            runs.append(run_on(program, setup, watcher))
            for module in best_modules(runs[-1]):
                modules.append((runs[-1].program, module))
                if counts:
                    from eggfold.optimizer import result_of

                    results.append(result_of(runs[-1], module))
                if check:
                    status = max(status, checked(results[-1], watcher))
    del source, parts, part

    for warning in (warnings := warnings_of(runs)):
        click.echo(warning, err=True)
    if results:
        from eggfold.statistics import combined

        report = combined([result.report for result in results[: len(runs)]], warnings)
    if stats:
        click.echo(report.table(), err=True)
    if stats_json:
        shared.write(stats_json, report.model_dump_json(indent=2) + "\n")
    if dump_egraph:
        shared.write(dump_egraph, watcher.graph_json())
    if page:
        from eggfold.report.page import opt_page

        shared.write(page, opt_page(name, results[: len(runs)], report, watcher))
    with shared.writing(output) as file:
        for position, (program, module) in enumerate(modules):
            file.write(f"{SEPARATOR}\n".encode() if position else b"")
            if is_ranked:
                cost = report.spell_cost(results[position].report.after.cost)
                file.write(f"// program {position + 1} of {len(modules)}, cost {cost}\n".encode())
            write_program(program, module, file, bytecode=emit_bytecode, generic=generic, debuginfo=debuginfo)
    raise SystemExit(status)


def checked(result: "Result", watcher: "Watcher") -> int:
    """The exit status so far. A difference ends the command."""
    from eggfold.cli.blame import check_result

    watcher.phase("check", 0)
    with shared.cleaning_up():
        verdict = check_result(result, watcher.setup)
    watcher.clear()
    click.echo(f"{result._program.name}: {verdict.message}", err=True)
    if verdict.outcome == "different":
        raise SystemExit(EXIT_STATUS["different"])
    return EXIT_STATUS[verdict.outcome]
