"""Each file in cases/ is a test: it runs before and after, and meets the bounds in its header."""

import re

import pytest
from case_files import CASES
from support import read, sizes

import eggfold
from eggfold.ir.io.text import print_module
from eggfold.testing import assert_equivalent

UPSTREAM_ONLY = [name for name, case in CASES.items() if not re.search(r"\b(util|ml_program)\.", case.text)]


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case, result = CASES[name], eggfold.optimize(CASES[name].text)
    case.assert_behaves(result.text)
    after = sizes(result.report.after)
    assert {key: after[key] for key, bound in case.at_most.items() if after[key] > bound} == {}
    assert eggfold.optimize(result.text).text == result.text


@pytest.mark.parametrize("name", CASES)
def test_case_on_generated_calls(name):
    assert_equivalent(CASES[name].text, eggfold.optimize(CASES[name].text).text, examples=30)


@pytest.mark.parametrize("name", UPSTREAM_ONLY)
def test_case_with_no_dialect_registered(name):
    case = CASES[name]
    result = eggfold.optimize(print_module(read(case.text).module, generic=True), foreign=True)
    assert result.report.after == eggfold.optimize(case.text).report.after
    case.assert_behaves(result.text)


@pytest.mark.parametrize("limit", [{"max_iterations": 1}, {"max_nodes": 1}, {"max_seconds": 1e-9}])
def test_a_limit_gives_a_correct_program_and_says_so(limit):
    case = CASES["global_set_once_by_an_initializer"]
    result = eggfold.optimize(case.text, **limit)
    case.assert_behaves(result.text)
    assert result.report.stop_reason.endswith("limit")
    assert result.report.stop_reason in result.report.warnings[0]
    assert result.report.after.ops > case.at_most["ops"]
