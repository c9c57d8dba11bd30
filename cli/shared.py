"""Options and habits that several commands have in common."""

import io
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import click

from eggfold.options import MAX_ITERATIONS, MAX_NODES, MAX_SECONDS, TIME_LIMIT

if TYPE_CHECKING:
    from eggfold.ir.model import Program

Command = TypeVar("Command", bound=Callable[..., Any])
FILE = click.Path(path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def positive(context: click.Context, parameter: click.Parameter, seconds: float) -> float:
    if not seconds > 0:  # click's FloatRange lets NaN through
        raise click.BadParameter(f"{seconds} is not a positive number of seconds.")
    return seconds


def seconds_option(name: str, default: float, help: str) -> Callable[[Command], Command]:
    return click.option(
        name, metavar="SECONDS", type=float, default=default, show_default=True, callback=positive, help=help
    )


def count_option(name: str, default: int, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="N", type=click.IntRange(min=1), default=default, show_default=True, help=help)


dialect_option = click.option(
    "--dialect", "dialects", metavar="FILE.toml", type=FILE, multiple=True, help="Describe a dialect's ops. Repeatable."
)
reading_options = together(
    click.option("--allow-unregistered-dialect", is_flag=True, help="Accept ops of dialects that MLIR does not know."),
    click.option(
        "--foreign", is_flag=True, help="Read generic form from any MLIR version, with no dialect registered."
    ),
    dialect_option,
)
fast_math_option = click.option("--fast-math", is_flag=True, help="Take floats for real, finite numbers.")
rule_options = together(
    fast_math_option,
    click.option("--rules", metavar="FILE.egg", type=FILE, multiple=True, help="Add these rules. Repeatable."),
    click.option("--no-default-rules", "default_rules", flag_value=False, default=True, help="Leave ours out."),
    click.option("--disable", metavar="NAME", multiple=True, help="Leave out a rule or a rule file. Repeatable."),
)
pass_options = together(
    click.option("--inline", is_flag=True, help="Inline private functions where that costs no more."),
    click.option("--no-hoist", "hoist", flag_value=False, default=True, help="Merge ops only where one dominates."),
)
limit_options = together(
    count_option("--max-iterations", MAX_ITERATIONS, "Stop saturating after this many iterations."),
    count_option("--max-nodes", MAX_NODES, "Stop saturating past this many e-nodes."),
    seconds_option("--max-seconds", MAX_SECONDS, "Stop saturating after this long."),
    seconds_option("--time-limit", TIME_LIMIT, "Stop searching for a cheaper extraction after this long."),
)
extractor_option = click.option(
    "--extractor",
    type=click.Choice(["greedy", "ilp"], case_sensitive=False),
    default="greedy",
    show_default=True,
    help="greedy is quick; ilp searches for a proven optimum.",
)
cost_options = together(
    click.option("--cost", metavar="NAME|FILE.toml", default="size", show_default=True, help="What to minimize."),
    extractor_option,
)
backend_option = click.option(
    "--backend",
    type=click.Choice(["xla", "iree"], case_sensitive=False),
    help="XLA, or IREE's llvm-cpu.  [default: the first that is installed]",
)
report_option = click.option("--report", "page", metavar="FILE.html", type=FILE, help="Write a page about the run.")


def reader(
    *, allow_unregistered_dialect: bool, foreign: bool, dialects: tuple[Path, ...]
) -> "Callable[[bytes, str], Program]":
    """Parses a source, given with its name, as `reading_options` say."""
    from eggfold.ir.io.reading import parse_program
    from eggfold.ir.tables import load_tables

    allowed = allow_unregistered_dialect or bool(dialects)
    return partial(parse_program, allow_unregistered=allowed, foreign=foreign, tables=load_tables(dialects))


def import_mlir_alone() -> None:
    """The bindings do without NumPy if its import fails, and that import takes longer than their own."""
    if "numpy" not in sys.modules:
        sys.modules["numpy"] = None  # type: ignore[assignment]
        try:
            import_module("iree.compiler.ir")
        finally:
            del sys.modules["numpy"]


@contextmanager
def cleaning_up() -> Iterator[None]:
    """Ctrl-C raises here instead of ending the process, so that drafts and child processes do not outlive it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def writing(path: Path | None) -> Iterator[BinaryIO]:
    from eggfold.ir.files import replacing

    if path is None or str(path) == "-":
        stream = io.BufferedWriter(sys.stdout.buffer)  # PYTHONUNBUFFERED leaves it raw
        try:
            yield stream
        finally:
            stream.detach()  # or it would close standard output
    else:
        with cleaning_up(), replacing(path) as file:
            yield file


def write(path: Path | None, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())
