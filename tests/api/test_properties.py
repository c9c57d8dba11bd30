"""Seeded properties of the whole optimizer, on generated programs. They cover every structural rule."""

import os
import random
from collections import Counter
from dataclasses import replace

import pytest
from case_files import CASES
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from iree.compiler.passmanager import PassManager
from support import SCALE, assert_same, eggfold_command, read

import eggfold
from eggfold import testing
from eggfold.ir.model import walk
from eggfold.optimizer import optimize_program
from eggfold.options import Settings
from eggfold.rules.language.catalogue import default_files
from eggfold.setup import Setup
from eggfold.verify.generate.programs import generate

DIALECTS = ("util", "func", "llvm", "arith")


def programs(first, count):
    for seed in range(first, first + count):
        yield seed, generate(random.Random(seed), DIALECTS[seed % len(DIALECTS)])


def examples(count):
    return settings(
        max_examples=count * SCALE, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
    )


@pytest.mark.parametrize("options", [{}, {"inline": True, "cost": "latency"}], ids=["default", "inline"])
@pytest.mark.parametrize("dialects", DIALECTS)
@examples(25)
@given(data=st.data())
def test_the_result_behaves_as_the_input_and_costs_no_more(dialects, options, data):
    result = eggfold.optimize(text := data.draw(testing.programs(dialects)), **options)
    assert_same(text, result.text, 0)
    assert result.report.after.cost <= result.report.before.cost


@pytest.mark.parametrize("options", [{}, {"cost": "tensor"}], ids=["default", "tensor"])
@examples(25)
@given(text=testing.programs("stablehlo"))
def test_a_tensor_program_behaves_as_before(options, text):
    assert_same(text, eggfold.optimize(text, **options).text, 0)


@pytest.mark.parametrize("dialects", DIALECTS)
@examples(10)
@given(data=st.data())
def test_neither_a_second_run_nor_a_peers_cse_finds_more(dialects, data):
    result = eggfold.optimize(data.draw(testing.programs(dialects)))
    assert eggfold.optimize(result.text).text == result.text
    with result.module.context:
        PassManager.parse("builtin.module(cse)").run(result.module.operation)
    assert len(walk(read(str(result.module)).root)) == len(walk(read(result.text).root))


@pytest.mark.parametrize("batch", range(SCALE))
def test_the_order_of_the_rules_changes_no_count(batch):
    setup = Setup.of(Settings())
    shuffled = replace(setup, rules=tuple(random.Random(batch).sample(setup.rules, len(setup.rules))))
    for seed, text in programs(200_000 + batch * 20, 20):
        assert optimize_program(read(text), shuffled).report.after == eggfold.optimize(text).report.after, seed


@pytest.mark.parametrize("batch", range(SCALE))
def test_the_same_bytes_whatever_the_hash_seed(batch):
    source = "// -----\n".join(text for _, text in programs(300_000 + batch * 8, 8))
    runs = [
        eggfold_command("opt", "--split-input-file", stdin=source, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    ]
    assert runs[0].returncode == 0, runs[0].stderr
    assert runs[0].stdout == runs[1].stdout


@pytest.mark.parametrize("batch", range(SCALE))
def test_any_rules_may_be_left_out(batch):
    rng = random.Random(batch)
    structural = [rule.full_name for file in default_files() if file.tested_by for rule in file.rules]
    for disabled in (rng.sample(structural, 12), rng.sample(structural, 24)):
        for seed, text in programs(400_000 + rng.randrange(10_000) * 4, 2):
            assert_same(text, eggfold.optimize(text, disable=disabled).text, seed)
        for case in rng.sample(list(CASES.values()), 12):
            case.assert_behaves(eggfold.optimize(case.text, disable=disabled).text)


def test_every_structural_rule_matches_in_programs_that_are_checked():
    claimed = {rule.full_name for f in default_files() if f.tested_by.endswith("properties.py") for rule in f.rules}
    texts = [case.text for case in CASES.values()] + [text for seed, text in programs(0, 240) if seed % 4 < 2]
    matches = Counter()
    for text in texts:
        if claimed <= set(+matches):
            break
        matches.update(eggfold.optimize(text).report.matches)
    assert claimed - set(+matches) == set()
