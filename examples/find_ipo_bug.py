"""Point `programs()` at IREE's interprocedural pass, and print the smallest program that it miscompiles."""

import subprocess

from hypothesis import Phase, given, reject, settings
from iree.compiler.tools.binaries import find_tool

from eggfold.testing import assert_equivalent, programs


def ipo(program: str) -> str:
    try:
        command = [find_tool("iree-opt"), "--iree-util-ipo"]
        return subprocess.run(command, input=program, capture_output=True, text=True, timeout=10, check=True).stdout
    except subprocess.SubprocessError:
        reject()  # it also hangs or fails on some programs, but only a wrong answer is of interest here


@settings(
    max_examples=2000,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
)
@given(programs("util"))
def ipo_keeps_behaviour(program: str) -> None:
    optimized = ipo(program)
    try:
        assert_equivalent(program, optimized, examples=20)
    except AssertionError as difference:
        raise AssertionError(f"{program}\n// becomes\n{optimized}{difference}") from None


if __name__ == "__main__":
    try:
        ipo_keeps_behaviour()
    except AssertionError as miscompile:
        print(miscompile)
    else:
        raise SystemExit("no miscompile found")
