"""Plant one fault at a time in a copy of the source, and see that the tests, at their CI settings, catch each.

Words on the command line choose the faults whose names have them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

ROOT = Path(__file__).parent.parent
# Only tests that run programs before and after, or verify them, count: not those that compare sizes or text.
TESTS = ["tests/api/test_cases.py", "tests/api/test_properties.py", "-k", "keep_ or generated_calls or behaves"]
FAULTS = {
    "operands are bound to parameters that are assumed equal": (
        "engine/saturate.py",
        "encoding.operands_passed.keys() - withheld",
        "set(encoding.operands_passed)",
    ),
    "a phi keeps its definition while it is assumed": (
        "engine/encode/phis.py",
        "            else:\n                self.terms.fact(UNION",
        "            if True:\n                self.terms.fact(UNION",
    ),
    "loads have no epoch": ("engine/encode/globals.py", 'self.terms.node("At", epoch,', 'self.terms.node("At", 0,'),
    "a column has no positions": ("engine/encode/terms.py", 'self.node("Sel", start + half,', 'self.node("Sel", 0,'),
    "a public function learns from its callers": (
        "ir/analysis/flows.py",
        "not analysis.symbols.is_closed(function) or ",
        "",
    ),
    "a result is the same at every call, constant or not": (
        "rules/columns.egg",
        "(rewrite (At site x) x :when ((fixed x))",
        "(rewrite (At site x) x",
    ),
    "a loop's result is what it yields, whether it runs or not": (
        "engine/encode/program.py",
        "self.meet(carried.targets[1], carried.sources, [((runs, 0),), ((runs, -1),)])",
        "self.meet(carried.targets[1], carried.sources[1:], [()])",
    ),
    "a fused global is read between the stores of a run": (
        "extract/emit/conclusions.py",
        "edits.before[first_store or load]",
        "edits.before[load]",
    ),
    "a division is hoisted past its guard": (
        "ir/analysis/speculation.py",
        "return not traits.divides or is_total(op)",
        "return True",
    ),
    "a merged op keeps its flags": ("extract/emit/promises.py", "op.drop(lost) if lost else None", "pass"),
    "a store that a call can see is dropped as overwritten": ("passes/liveness.py", "overwritten.clear()", "pass"),
    "x + 0.0 = x": ("rules/floats.egg", "(arith.addf t x (Float t -0.0))", "(arith.addf t x (Float t 0.0))"),
}


def plant(scratch, file, old, new):
    """Copies the package into `scratch`, with one fault."""
    package = shutil.copytree(ROOT / "api", Path(scratch, "eggfold"))
    for folder in {path.parent for path in ROOT.glob("*/__init__.py")} - {ROOT / "api"}:
        shutil.copytree(folder, package / folder.name)
    source = (package / file).read_text()
    if source.count(old) != 1:
        raise SystemExit(f"{file} no longer has exactly one {old!r}")
    (package / file).write_text(source.replace(old, new))


def is_caught(*fault):
    with tempfile.TemporaryDirectory() as scratch:
        plant(scratch, *fault)
        command = [sys.executable, "-m", "pytest", "-x", "--tb=no", "-p", "no:cacheprovider", *TESTS]
        done = subprocess.run(command, cwd=ROOT, env={**os.environ, "PYTHONPATH": scratch}, capture_output=True)
    failed = [line for line in done.stdout.decode().splitlines() if line.startswith("FAILED")]
    return failed[0].split()[1] if failed else None


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
def main(words):
    missed = 0
    for name, fault in FAULTS.items():
        if not all(word in name for word in words):
            continue
        test = is_caught(*fault)
        missed += not test
        print(f"{name}: {f'caught by {test}' if test else 'MISSED'}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
