"""Our own TOML files are read without being checked, so they are checked here."""

import subprocess
import sys

import pytest
from support import ROOT

from eggfold.extract.cost import CostFile
from eggfold.ir.files import read_own_toml, read_toml
from eggfold.ir.schema import Table

FILES = [(path, Table) for path in sorted(ROOT.glob("dialects/**/*.toml"))]
FILES += [(path, CostFile) for path in sorted(ROOT.glob("extract/costs/*.toml"))]


@pytest.mark.parametrize(("path", "model"), FILES, ids=[path.name for path, _ in FILES])
def test_a_built_in_file_is_valid(path, model):
    assert repr(read_own_toml(path, model)) == repr(read_toml(path, model))


def test_a_plain_run_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "eggfold", "opt", ROOT / "examples/lstm.flow.mlir"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    packages = {line.rpartition("| ")[2].strip().partition(".")[0] for line in lines if "." in line}
    assert "eggfold" in packages and packages.isdisjoint({"pydantic", "numpy", "z3", "jinja2", "jax", "hypothesis"})
