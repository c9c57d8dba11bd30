"""`eggfold check`: whether one module behaves as another does."""

from typing import Any

import click

from eggfold.cli import shared

EXIT_STATUS = {"same": 0, "different": 1, "unknown": 3}


@click.command()
@click.argument("before")
@click.argument("after")
@shared.count_option("--examples", 200, "How many sequences of calls to try.")
@click.option("--seed", metavar="N", type=int, default=0, show_default=True, help="The same seed tries the same calls.")
@click.option("--fast-math", is_flag=True, help="Try finite inputs only, and let floats differ by rounding.")
@click.option("--prove", is_flag=True, help="Let Z3 work longer, and exit with 3 short of a proof for all inputs.")
@shared.reading_options
def check(before: str, after: str, examples: int, seed: int, fast_math: bool, prove: bool, **reading: Any) -> None:
    """Search for calls on which AFTER differs from BEFORE, and for a proof that there are none.

    Either file may be "-", for standard input. Exits with 0 if no difference is found, 1 on a difference, 2 on bad
    input, and 3 if it cannot tell. With 0, a second line says whether that is proved for all inputs, proved up to a
    bound, or only tested.
    """
    from eggfold.ir.io.reading import read_source
    from eggfold.verify.check.equivalence import check as check_programs

    if before == after == "-":
        raise click.UsageError("Only one of BEFORE and AFTER can be standard input.")
    read = shared.reader(**reading)
    old, new = read(*read_source(before)), read(*read_source(after))
    verdict = check_programs(old, new, examples=examples, seed=seed, fast_math=fast_math, prove=prove)
    click.echo(verdict.message)
    raise SystemExit(EXIT_STATUS[verdict.outcome])
