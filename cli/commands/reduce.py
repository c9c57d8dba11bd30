"""`eggfold reduce`: a small module on which a command still goes wrong."""

import gc
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from eggfold.cli import shared

CLEAR_LINE = "\r\033[K"
LONGEST = 1e6  # seconds; the system cannot wait for ever


def words_of(context: click.Context, parameter: click.Parameter, command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None
    if not words:
        raise click.BadParameter("The command is empty.")
    return words


def show(status: str) -> None:
    if sys.stderr.isatty():
        click.echo(CLEAR_LINE + status, err=True, nl=False)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """The command runs in a session of its own, so a signal that ended this process at once would leave it running."""
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    previous = {number: handler for number in numbers if (handler := signal.getsignal(number)) != signal.SIG_IGN}
    try:
        for number in previous:
            signal.signal(number, signal.default_int_handler)
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@click.command()
@click.argument("file")
@click.option(
    "--pass",
    "words",
    metavar="COMMAND",
    required=True,
    callback=words_of,
    help="Reads a module from standard input and writes one to standard output. No shell runs it.",
)
@click.option("-o", "--output", metavar="FILE", type=shared.FILE, help="Write here, not to standard output.")
@shared.seconds_option("--timeout", 10, "A command that takes longer hangs.")
@click.option("--seed", metavar="N", type=int, default=0, show_default=True, help="As for check.")
@click.option("--fast-math", is_flag=True, help="As for check.")
@shared.reading_options
def reduce(
    file: str, words: list[str], output: Path | None, timeout: float, seed: int, fast_math: bool, **reading: Any
) -> None:
    """Shrink a module on which a command miscompiles, crashes or hangs.

    FILE may be "-", for standard input. Exits with 2 if it shows no fault.
    """
    from eggfold.ir.io.reading import read_source
    from eggfold.verify.reduce import reduction
    from eggfold.verify.reduce.faults import Command

    gc.enable()  # thousands of modules come and go
    command = Command(words, shared.reader(**reading), min(timeout, LONGEST), fast_math, seed)
    source, name = read_source(file)
    # The output is opened first, so that a path that cannot be written is known before the long search.
    with stopping_cleanly(), shared.writing(output) as out:
        try:
            show("running the command")
            reduced = reduction.reduce(
                source, name, command, lambda lines, tried: show(f"{lines} lines, {tried} modules tried")
            )
        finally:
            show("")
        out.write(reduced.source)
    lines = len(reduced.source.splitlines())
    click.echo(f"reduced to {lines} lines, where the command {reduced.fault.kind}:\n{reduced.fault.report}", err=True)
