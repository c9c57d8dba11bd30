"""Rule files of format 1 keep their meaning. Each `.expected` file is what the release of that format wrote."""

import pytest
from support import ROOT
from tensor_text import ops_by_function

import eggfold
from eggfold.rules.language.syntax import parse, show

FOLDER = ROOT / "tests/rules/version1"


@pytest.mark.parametrize("name", ["mixed", "linalg", "stablehlo"])
def test_a_stored_rule_file_does_what_it_did(name):
    text, expected = ((FOLDER / f"{name}.{suffix}").read_text() for suffix in ("mlir", "expected"))
    result = eggfold.optimize(text, rules=[FOLDER / f"{name}.egg"], default_rules=False, cost=FOLDER / "cost.toml")
    assert ops_by_function(result.text) != ops_by_function(text)
    assert result.text.split() == expected.split()


def test_a_rule_may_read_any_table_that_was_declared_then():
    tables = [each for each in parse((FOLDER / "core.egg").read_text(), "") if each.head not in ("sort", "rule")]
    rows = [f"({name} {' '.join(f'x{i}' for i in range(len(fields)))})" for _, name, fields, *_ in tables]
    facts = (row if each.head == "relation" else f"(= y {row})" for each, row in zip(tables, rows, strict=True))
    rules = "(relation Seen ())" + "".join(f"\n(rule ({fact}) ((Seen)))" for fact in facts)
    for declarations in ("", "\n".join(map(show, tables))):
        assert len(eggfold.optimize("", rules=[declarations + rules], default_rules=False).report.matches) == len(rows)
