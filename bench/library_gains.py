"""What programs from libraries gain on XLA: python bench/library_gains.py [FOLDER] [-k NAME]...

FOLDER is ../shared/libraries, or one that library_programs.py wrote. Times and errors are by ../shared/tensor/run.py.
"""

import runpy
import statistics
import sys
from pathlib import Path

import click
from measure import SHARED, heading, row

import eggfold


@click.command(help=__doc__)
@click.argument("folder", default=SHARED / "libraries", type=click.Path(exists=True, path_type=Path))
@click.option("-k", "names", multiple=True, help="Only this program.")
@click.option("--fast-math/--no-fast-math", default=True)
def main(folder, names, fast_math):
    judge = runpy.run_path(str(SHARED / "tensor/run.py"))
    sys.stdout.reconfigure(line_buffering=True)
    heading("program", "input, ms", "estimate, ms", "eggfold", "reference")
    gains, with_reference = [], []
    for path in sorted(folder.glob("programs/*.mlir")):
        if names and path.stem not in names:
            continue
        result = eggfold.optimize(text := path.read_text(), cost="tensor", fast_math=fast_math)
        texts = [text, result.text, *(each.read_text() for each in folder.glob(f"reference/{path.name}"))]
        given, ours, *references = judge["compare"](texts, inputs=folder / "inputs" / f"{path.stem}.npz")
        gain = f"{ours['speedup']:.2f}" if ours["error"] < judge["TOLERANCE"] else f"wrong by {ours['error']:.0e}"
        times = f"{given['ms']:.1f}", f"{result.report.before.cost / 1e6:.1f}"
        row(f"`{path.stem}`", *times, gain, "".join(f"{each['speedup']:.2f}" for each in references))
        gains.append(ours["speedup"])
        with_reference += [(ours["speedup"], each["speedup"]) for each in references]
    row("median", "", "", f"{statistics.median(gains):.2f}", "")
    row("geometric mean", "", "", f"{statistics.geometric_mean(gains):.2f}", "")
    if with_reference:
        means = (f"{statistics.geometric_mean(column):.2f}" for column in zip(*with_reference, strict=True))
        row("geometric mean, with a reference", "", "", *means)


if __name__ == "__main__":
    main()
