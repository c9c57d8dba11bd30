"""Real models, and other projects' tests of the passes that eggfold replaces."""

import json
import re
import subprocess
import sys

import pytest
from support import LONG, SHARED, needs_shared, read, sizes

import eggfold

pytestmark = needs_shared
CORPUS, UPSTREAM = SHARED / "corpus", SHARED / "iree-tests"
QUICK_TO_COMPILE = ("lstm_calls.flow.mlir", "lstm_calls.stream.mlir", "mlp_adam.stream.mlir")


def baseline(folder):
    return json.loads((folder / "baseline.json").read_text()) if folder.is_dir() else {}


@pytest.mark.parametrize(("name", "figures"), baseline(CORPUS).items())
def test_a_model_is_no_larger_than_iree_leaves_it(name, figures, tmp_path):
    result = eggfold.optimize((CORPUS / name).read_text())
    bounds = figures["iree"] | {"signature": figures.get("sunk_signature", figures["iree"]["signature"])}
    before, after = sizes(result.report.before), sizes(result.report.after)
    assert {key: before[key] for key in bounds} == figures["input"]
    assert {key: after[key] for key, bound in bounds.items() if after[key] > bound} == {}
    if LONG or name in QUICK_TO_COMPILE:
        assert eggfold.optimize(result.text).text == result.text
        (tmp_path / name).write_text(result.text)
        command = [sys.executable, "-B", CORPUS / "run.py", CORPUS / name, tmp_path / name]
        assert subprocess.run(command, capture_output=True, text=True).stdout.startswith("same")


@pytest.mark.parametrize(("name", "figures"), baseline(UPSTREAM).items())
def test_each_upstream_chunk_gives_valid_ir(name, figures):
    chunks = re.split(r"^// -----$", (UPSTREAM / name).read_text(), flags=re.MULTILINE)
    for chunk in figures["chunks"]:
        result = eggfold.optimize(chunks[chunk["index"]], allow_unregistered_dialect=True)
        assert read(result.text, allow_unregistered=True).module.operation.verify()
        # IREE merges public executables, and drops the stores to one public global.
        if "executable public" not in result.text and "@uniformConstants" not in result.text:
            assert result.report.after.ops <= chunk["output"]["ops"], chunk["index"]
