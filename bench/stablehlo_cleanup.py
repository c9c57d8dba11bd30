"""Ops left by eggfold and by IREE's cleanup: stablehlo_cleanup.py [--behind] FILE_OR_FOLDER...

A file is split at `// -----`. Only chunks that IREE handles count. `--behind` shows those where it leaves fewer ops.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import IREE_OPT

import eggfold

ROUND = "func.func(iree-stablehlo-canonicalize),canonicalize,cse,symbol-dce"


def iree(text: str, passes: str = "") -> str | None:
    """In generic form; None if IREE refuses the text or crashes."""
    command = [IREE_OPT, f"--pass-pipeline=builtin.module({passes})", "--mlir-print-op-generic"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    return None if done.returncode else done.stdout


def ops_in(generic: str) -> int:
    """Below the outermost module."""
    return len(re.findall(r'^ +(?:%[^=\n]*= )?"\w+\.[\w.]+"\(', generic, re.MULTILINE))


def chunks(path: Path) -> Iterator[str]:
    for file in sorted(path.glob("*.mlir")) if path.is_dir() else [path]:
        yield from re.split(r"^// -----.*$", file.read_text(), flags=re.MULTILINE)


def main(paths: list[Path], shows_behind: bool) -> None:
    print("| input | chunks | ops | after IREE | after eggfold |\n|---|--:|--:|--:|--:|")
    for path in paths:
        rows = []
        for text in chunks(path):
            if (before := iree(text)) and (theirs := iree(text, ",".join([ROUND] * 3))):
                ours = eggfold.optimize(text).module.operation.get_asm(print_generic_op_form=True)
                rows.append([1, *map(ops_in, (before, theirs, ours))])
                if shows_behind and ops_in(ours) > ops_in(theirs):
                    print(f"// IREE leaves {ops_in(theirs)}, eggfold {ops_in(ours)}\n{theirs}{ours}", file=sys.stderr)
        print(f"| `{path.name}` | {' | '.join(f'{sum(column):,}' for column in zip(*rows, strict=True))} |")


if __name__ == "__main__":
    main([Path(each) for each in sys.argv[1:] if each != "--behind"], "--behind" in sys.argv)
