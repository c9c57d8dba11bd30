"""A global that gets its one value at the start is marked immutable, and IREE still takes the program."""

import pytest
from iree.compiler.tools import compile_str

import eggfold

STORE = "%0 = util.call @seed() : () -> i32\n util.global.store %0, @g : i32"
CALL = "util.call @set() : () -> ()"


def program(start, later="", head="private mutable @g : i32"):
    return f"""
    util.global {head}
    util.func private @seed() -> i32 {{
      %0 = arith.constant 3 : i32
      %1 = util.optimization_barrier %0 : i32
      util.return %1 : i32
    }}
    util.func private @set() attributes {{inlining_policy = #util.inline.never}} {{ {STORE}\n util.return }}
    util.initializer {{ {start}\n util.return }}
    util.func public @get() -> i32 {{ %g = util.global.load @g : i32\n {later}\n util.return %g : i32 }}"""


@pytest.mark.parametrize("start", [STORE, CALL])
def test_what_is_set_at_the_start_is_marked(start):
    result = eggfold.optimize(program(start))
    assert "util.global private @g" in result.text
    assert compile_str(result.text, target_backends=["vmvx"])


@pytest.mark.parametrize(
    "text", [program(CALL, later=CALL), program("", later=STORE), program(STORE, head="public mutable @g : i32")]
)
def test_what_may_be_set_later_is_not(text):
    assert "mutable @g" in eggfold.optimize(text).text


def test_it_can_be_disabled():
    assert "mutable @g" in eggfold.optimize(program(CALL), disable=["mark-immutable"]).text
