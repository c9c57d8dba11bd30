"""Each judge of generated JAX programs fails a pair that is worse on purpose, and passes one that is not."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_judges import essence, flops, judge_accuracy, judge_flops, judge_memory
from jax_programs import SMALL, Input, Program, Value, generate
from support import ROOT

import eggfold.jax


def compiled(function, *shapes):
    return jax.jit(function).lower(*(jax.ShapeDtypeStruct(each, "float32") for each in shapes)).compile()


def by_rows(x, w):
    return lax.map(lambda row: jnp.argmax(row @ w), x)


def at_once(x, w):
    return jnp.argmax(x @ w, 1)


def test_batching_a_long_loop_costs_memory_but_no_flops():
    old, new = (compiled(each, (8192, 16), (16, 8192)) for each in (by_rows, at_once))
    assert "peak" in judge_memory(old, new)
    assert not judge_memory(new, old)
    assert not judge_flops(old, new)
    assert not judge_flops(new, old)


def test_flops_count_every_trip_of_a_nest():
    nest = compiled(lambda x, w: lax.map(lambda rows: lax.map(lambda row: row @ w, rows), x), (10, 30, 64), (64, 64))
    assert flops(nest) == pytest.approx(10 * 30 * 2 * 64 * 64, rel=0.01)
    assert "flops" in judge_flops(compiled(lambda x, w: x[:4] @ w, (10, 30, 64), (64, 64)), nest)


@pytest.mark.parametrize(
    ("real", "role", "written", "rewritten", "fault"),
    [
        ("float32", "data", "(a1[1:] - a1[:-1]) @ a2", "a1[1:] @ a2 - a1[:-1] @ a2", "ulps on offset data"),
        ("float16", "data", "(a1 / 4096) @ a2", "(a1 @ a2) / 4096", "not finite on positive data"),
        ("float32", "holes", "jnp.where(jnp.arange(8)[:, None] > 0, a1, 0) @ a2", "(jnp.arange(8)[:, None] > 0) * 2 * a1 @ a2 / 2", "not finite"),
        ("int32", "data", "a1 @ a2", "a1 // 2 @ a2 * 2", "other integers"),
        ("float32", "data", "(a1 @ a2) @ a2.T", "a1 @ (a2 @ a2.T)", None),
    ],
)  # fmt: skip
def test_accuracy(real, role, written, rewritten, fault):
    size = 4096 if real == "float16" else 64
    inputs = Input("a1", (8, size), role), Input("a2", (size, 8), "weights", size)
    old, new = (
        Program(0, SMALL, real, inputs, ((Value("v3", ()), f"v3 = {each}"),), ("v3",)) for each in (written, rewritten)
    )
    found = judge_accuracy(old, *(jax.jit(each.function()).lower(*each.types()).compile() for each in (old, new)))
    assert fault in found if fault else not found


SHARDED = """
import jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax_judges import judge_sharding

rows, whole = (NamedSharding(Mesh(jax.devices(), ("x",)), PartitionSpec(*spec)) for spec in (["x"], []))
for given in (rows, whole):
    x = jax.ShapeDtypeStruct((8, 8), "float32", sharding=given)
    old, new = (jax.jit(lambda x: -x, out_shardings=each).lower(x).compile() for each in (rows, whole))
    print(judge_sharding(old, old), judge_sharding(old, new))
"""


def test_an_added_collective_and_a_changed_sharding_fail():
    variables = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    output = subprocess.check_output([sys.executable, "-c", SHARDED], cwd=ROOT / "tests", env=variables, text=True)
    gathered, moved = output.splitlines()
    assert gathered.startswith("None collectives {} -> {'all-gather': 1")
    assert moved.startswith("None a result's sharding")


def test_only_a_program_that_the_decorator_leaves_alone_goes_unjudged():
    x = jax.ShapeDtypeStruct((256, 256), "float32")
    for function, is_same in ((lambda x: jnp.tanh(x @ x), True), (lambda x: (x @ x)[0], False)):
        assert (essence(jax.jit(function).lower(x)) == essence(eggfold.jax.jit(function).lower(x))) == is_same


def test_the_reference_agrees_with_jax():
    programs = [each for each in map(generate, range(20)) if each.scale == SMALL and each.real == "float32"]
    assert programs
    for program in programs:
        arguments = program.draw("normal", 0)
        for actual, exact in zip(jax.jit(program.function())(*arguments), program.reference(arguments)[0], strict=True):
            assert np.linalg.norm(actual - exact) <= 1e-3 * np.linalg.norm(exact), program.source()
