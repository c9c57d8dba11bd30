"""`eggfold calibrate`: a cost file for this machine."""

import sys
from pathlib import Path
from typing import Literal

import click

from eggfold.cli import shared

STEPS = 10_000


@click.command()
@click.option("-o", "--output", metavar="FILE.toml", type=shared.FILE, help="Write here instead of to standard output.")
@shared.backend_option
def calibrate(output: Path | None, backend: Literal["xla", "iree"] | None) -> None:
    """Time small kernels, and write a cost file for this machine.

    It takes under a minute, and is best run with nothing else at work. Give the file to --cost in place of `tensor`.
    """
    from eggfold.ir.errors import InputError
    from eggfold.report import calibration
    from eggfold.verify.measure.backends import CannotRun, pick_backend

    backend = pick_backend(backend)
    bar = click.progressbar(length=STEPS, label=f"Timing kernels on {backend}", file=sys.stderr, show_eta=False)
    with shared.writing(output) as file, bar:  # a file that cannot be written is refused before the wait
        try:
            file.write(calibration.calibrate(backend, lambda share: bar.update(int(share * STEPS) + 1)).encode())
        except CannotRun as cause:
            raise InputError(f"error: a kernel was not run: {cause}") from None
