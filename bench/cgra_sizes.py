"""The table of sizes in docs/cgra.md: python bench/cgra_sizes.py FOLDER

The folder holds NAME.cfg.mlir and NAME.df_bad.mlir for each kernel, and Neura's own counts in baseline.json.
"""

import json
from pathlib import Path

import click

import eggfold


def size(path: Path, *rules: str) -> int:
    return eggfold.optimize(path.read_text(), cost="cgra", rules=rules).report.after.ops - 1  # less the function


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    rows = {}
    for name, neura in json.loads((folder / "baseline.json").read_text()).items():
        cfg, graph = folder / f"{name}.cfg.mlir", folder / f"{name}.df_bad.mlir"
        rows[name] = [neura["cfg"], neura["cfg_best"], size(cfg)]
        rows[name] += [neura["df_bad"], neura["df_best"], size(graph), size(graph, "cgra-aggressive")]
    rows["**total**"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    print("| kernel | CFG | Neura | eggfold | dataflow | Neura | eggfold | aggressive |")
    print("|---|" + "--:|" * 7)
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(map(str, row))} |")


if __name__ == "__main__":
    main()
