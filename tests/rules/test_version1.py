"""Rule files of format 1 keep their meaning. Each `.expected` file is what the release of that format wrote."""

import pytest
from support import ROOT
from tensor_text import ops_by_function

import eggfold

FOLDER = ROOT / "tests/rules/version1"


@pytest.mark.parametrize("name", ["mixed", "linalg", "stablehlo"])
def test_a_stored_rule_file_does_what_it_did(name):
    text, expected = ((FOLDER / f"{name}.{suffix}").read_text() for suffix in ("mlir", "expected"))
    result = eggfold.optimize(text, rules=[FOLDER / f"{name}.egg"], default_rules=False, cost=FOLDER / "cost.toml")
    assert ops_by_function(result.text) != ops_by_function(text)
    assert result.text.split() == expected.split()
