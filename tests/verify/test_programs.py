import random

import pytest
from case_files import read
from hypothesis import Phase, find, given, settings
from iree.compiler.passmanager import PassManager
from support import SCALE

from eggfold.ir.io.text import print_module
from eggfold.ir.model import walk
from eggfold.testing import assert_equivalent, programs
from eggfold.verify.check.equivalence import quick_check
from eggfold.verify.check.inputs import Inputs
from eggfold.verify.check.runs import entries_of, run
from eggfold.verify.choices import Seeded
from eggfold.verify.generate.programs import generate
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.values import Undefined

REPEATABLE = settings(database=None, deadline=None, derandomize=True)
EXPECTED_OPS = {
    "arith": "arith.select arith.cmpf arith.trunci arith.ceildivsi arith.shrsi arith.negf",
    "func": "ml_program.global_store func.call_indirect memref.store memref.alloc scf.while scf.index_switch cf.switch",
    "util": "util.initializer util.global.store util.call scf.for scf.if cf.cond_br",
    "llvm": "llvm.mlir.global llvm.getelementptr llvm.alloca llvm.call llvm.switch llvm.sdiv",
}


@pytest.mark.parametrize("dialects", EXPECTED_OPS)
def test_programs_are_valid_and_varied_and_mostly_defined(dialects):
    names, stops = set(), []
    for rng in map(random.Random, range(100 * SCALE)):
        program = read(generate(rng, dialects))
        names |= {op.name for op in walk(program.root)}
        interpreter = Interpreter(program)
        scenario = Inputs(entries_of(interpreter), interpreter.constants).scenario(Seeded(rng))
        stops.append(list(run(interpreter, scenario))[-1].stop)
    assert set(EXPECTED_OPS[dialects].split()) <= names
    assert all(stop is None or isinstance(stop, Undefined) for stop in stops)
    assert stops.count(None) > 0.9 * len(stops)


def test_a_seed_gives_one_program():
    assert generate(random.Random(1)) == generate(random.Random(1)) != generate(random.Random(2))


def cleaned(text):
    module = read(text).module
    PassManager.parse("builtin.module(cse,symbol-dce)", module.context).run(module.operation)
    return module


@pytest.mark.parametrize("dialects", EXPECTED_OPS)
def test_no_false_difference_after_mlirs_passes(dialects):
    for rng in map(random.Random, range(20 * SCALE)):
        text = generate(rng, dialects)
        after = read(print_module(cleaned(text), generic=True), foreign=True)
        verdict = quick_check(read(text), after, rng, 8)
        assert verdict.outcome == "same" or verdict.vacuous, text


@settings(REPEATABLE, max_examples=20 * SCALE)
@given(programs())
def test_a_pass_as_the_manual_shows(program):
    assert_equivalent(program, cleaned(program), examples=10)


def test_programs_shrink():
    """How small a program gets depends on the shape that holds its call, so not every seed ends at the smallest."""

    def lines(seed, *phases):
        chosen = settings(database=None, deadline=None, phases=phases)
        found = find(programs("util"), lambda text: "util.call" in text, settings=chosen, random=random.Random(seed))
        return len(found.splitlines())

    assert any(lines(seed, Phase.generate, Phase.shrink) <= 12 < lines(seed, Phase.generate) for seed in range(20))


def test_unknown_dialects_are_refused():
    with pytest.raises(ValueError, match="'llvm'"):
        programs("lvm")
