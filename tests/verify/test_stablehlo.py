"""The interpreter on StableHLO, against that project's own tests and against XLA."""

import re

import numpy as np
import pytest
from support import SHARED, needs_shared, read

from eggfold.verify.check.inputs import Call, Scenario
from eggfold.verify.check.runs import entries_of, run
from eggfold.verify.interpret.arithmetic import EXACT, ROUNDED
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.tensors import Tensor, element_of

THEIR_TESTS = SHARED / "stablehlo-tests" / "interpret"
EXPECTATION = re.compile(r"check\.expect_(almost_)?eq_const (%\w+), (dense<[^>]*> : (tensor<\S*>))")


def with_external_checks(chunk):
    """Each `check` op becomes a call of an external function on the actual and the expected value."""
    declarations = []

    def call(found):
        name, types = f"{found[1] or ''}eq{len(declarations)}", f"({found[4]}, {found[4]})"
        declarations.append(f"func.func private @{name}{types}")
        return f"%{name} = stablehlo.constant {found[3]}\nfunc.call @{name}({found[2]}, %{name}) : {types} -> ()"

    return "\n".join([EXPECTATION.sub(call, chunk), *declarations])


@needs_shared
@pytest.mark.parametrize("name", sorted(path.name for path in THEIR_TESTS.glob("*.mlir")))
def test_the_interpreter_agrees_with_stablehlos_tests(name):
    for chunk in (THEIR_TESTS / name).read_text().split("// -----"):
        interpreter = Interpreter(read(with_external_checks(chunk)))
        outcomes = list(run(interpreter, Scenario([Call(entry, ()) for entry in entries_of(interpreter)])))
        checks = [event for outcome in outcomes for event in outcome.trace]
        assert len(checks) == chunk.count("check.expect"), (outcomes[-1].stop, chunk)
        for label, (actual, expected), _ in checks:
            if "almost" in label:
                np.testing.assert_allclose(actual.array, expected.array, rtol=1e-7, atol=1e-4, err_msg=chunk)
            else:
                assert actual == expected, chunk


@pytest.mark.parametrize("count", [1, 2, 16, 100])
def test_a_sum_of_zeros_is_negative_only_if_all_of_them_are(count):
    terms = np.vstack([np.full(count, -0.0), np.where(np.eye(count), 0.0, -0.0)])
    assert np.signbit(ROUNDED.total(terms)).tolist() == [True] + [False] * count


def test_nans_among_fractions_are_alike():
    def exact(*numbers):
        return Tensor(element_of("f32"), EXACT.read(Tensor(element_of("f32"), np.array(numbers))))

    assert exact(0.5, np.nan, np.nan).unlike(exact(0.5, np.nan, 1.0)).tolist() == [False, False, True]
