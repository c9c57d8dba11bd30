"""The bounds and sizes in docs/cgra.md: python bench/cgra_sizes.py FOLDER

The folder holds NAME.df_bad.mlir for each kernel, and NAME.df_best.mlir from Neura's best pass order.
"""

from pathlib import Path

import click

import eggfold


def measured(path: Path, *rules: str, after: bool = True) -> tuple[int, int]:
    """The least cycles between iterations, and the ops inside the function."""
    report = eggfold.optimize(path.read_text(), cost="cgra", rules=rules).report
    assert report.longest_path
    longest, counts = report.longest_path[after], report.after if after else report.before
    return int(max(longest.length, longest.per_tile or 0)), counts.ops - 1


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    rows = {}
    for late in sorted(folder.glob("*.df_bad.mlir")):
        name = late.name.partition(".")[0]
        best = measured(folder / f"{name}.df_best.mlir", after=False)
        bounds, ops = zip(best, measured(late), measured(late, "cgra-aggressive"), strict=True)
        rows[name] = [*bounds, *ops]
    rows["**total**"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    print("| kernel | bound: Neura | eggfold | aggressive | ops: Neura | eggfold | aggressive |")
    print("|---|" + "--:|" * 6)
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(map(str, row))} |")


if __name__ == "__main__":
    main()
