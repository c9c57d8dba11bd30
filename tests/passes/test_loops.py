"""Work that moves into loops and out of them, on programs as JAX writes them."""

import jax
import jax.numpy as jnp
import pytest
from jax import lax
from support import read

import eggfold
from eggfold.extract.memory import tensor_bytes
from eggfold.ir.model import inputs_of, walk


def lowered(function, *shapes, dtype="float32"):
    arguments = [jax.ShapeDtypeStruct(each, dtype) if isinstance(each, tuple) else each for each in shapes]
    return jax.jit(function, keep_unused=True).lower(*arguments).as_text()


def large_captures(text):
    """The ops whose large results a loop or a branch takes from outside."""
    regions = [op for op in walk(read(text).root) if op.name in ("stablehlo.while", "stablehlo.case")]
    values = (value for op in regions for value in inputs_of(op) if value.op and tensor_bytes([value]) > 10_000)
    return {value.op.name for value in values} - {"stablehlo.constant"}


def broadcast_in_a_branch(x, v, a, b):
    def step(index, v):
        return jnp.tanh(x + v).max(0) + lax.cond(index % 8 == 0, lambda: jnp.sin(x * v).max(0), lambda: v)

    return lax.fori_loop(0, 16, step, v), a @ b @ v


def broadcast_in_a_loop(x, v, a, b):
    return (x * v).max(0), lax.fori_loop(0, 4, lambda _, y: jnp.tanh(y * v), x), a @ b @ v


def elementwise_in_a_branch(x, v, a, b):
    return (x + v).max(0) + lax.cond(v[0] > 0, lambda: (x + v).min(0), lambda: v), a @ b @ v


@pytest.mark.parametrize("function", [broadcast_in_a_branch, broadcast_in_a_loop, elementwise_in_a_branch])
def test_what_fused_is_not_shared_with_a_region(function):
    text = lowered(function, (64, 256), (256,), (256, 256), (256, 256))
    result = eggfold.optimize(text, cost="tensor", fast_math=True)
    assert result.report.after.cost < result.report.before.cost
    assert not large_captures(result.text)
