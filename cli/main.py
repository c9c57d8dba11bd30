"""The `eggfold` command, and what its exit codes mean."""

import io
import os
import signal
import sys
from typing import NoReturn

import click

from eggfold.cli.commands.calibrate import calibrate
from eggfold.cli.commands.check import check
from eggfold.cli.commands.check_rules import check_rules
from eggfold.cli.commands.compare import compare
from eggfold.cli.commands.extract import extract
from eggfold.cli.commands.inspect import encode, explain, rules
from eggfold.cli.commands.opt import opt
from eggfold.cli.commands.reduce import reduce
from eggfold.ir.errors import InputError, InternalError
from eggfold.ir.process import working

MLIR_VERSION = "24.0.0git"  # of the pinned iree-base-compiler; a test holds it to that
BAD_INPUT, OWN_FAULT, INTERRUPTED, CLOSED_PIPE = 2, 70, 130, 141


@click.group(
    commands=[opt, calibrate, check, check_rules, compare, encode, explain, extract, reduce, rules],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="eggfold", message=f"eggfold %(version)s, with MLIR {MLIR_VERSION} (IREE 3.14)")
def eggfold() -> None:
    """A whole-program optimizer for MLIR, built on equality saturation."""


def run(arguments: list[str]) -> int:
    try:
        try:
            with eggfold.make_context("eggfold", arguments) as context:
                eggfold.invoke(context)
        finally:
            sys.stdout.flush()
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except SystemExit as stop:
        return int(stop.code or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return CLOSED_PIPE
    except InputError as error:
        return complain(str(error), BAD_INPUT)
    except OSError as error:
        return complain(f"{error.filename or 'eggfold'}: error: {error.strerror or error}", BAD_INPUT)
    except MemoryError:
        return complain("eggfold: error: out of memory", BAD_INPUT)
    except Exception as error:
        if os.environ.get("EGGFOLD_TRACEBACK"):
            raise
        cause = str(error) if isinstance(error, InternalError) else f"{type(error).__name__}: {error}"
        advice = "This is a fault in eggfold, not in your input. The output was not written."
        return complain(f"eggfold: internal error: {cause}\n{advice}", OWN_FAULT)
    return 0


def complain(message: str, status: int) -> int:
    click.echo(message, err=True)
    return status


def main() -> NoReturn:
    # Python cannot act on Ctrl-C while MLIR or egglog is at work. `shared.cleaning_up` brings its handler back.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread for each core
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as on standard error: an encoding may lack a character
    with working():
        status = run(sys.argv[1:])
        sys.stderr.flush()
        if "_lsprof" in sys.modules or sys.gettrace():  # cProfile and tracers write their findings on the way out
            sys.exit(status)
        os._exit(status)  # freeing a large program record by record can take longer than optimizing it
