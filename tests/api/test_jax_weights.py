"""Closed-over weights reach eggfold as stand-ins, and come back in their places."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import eggfold.jax
from eggfold.jax.cache import Cache
from eggfold.options import Settings
from eggfold.setup import Setup

pytestmark = pytest.mark.filterwarnings("error:eggfold")


def weights(count, dtype="float32"):
    return [jnp.asarray(np.random.default_rng(seed).integers(-1, 2, (96, 96)), dtype) for seed in range(count)]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32"])
def test_they_are_not_printed(dtype, monkeypatch):
    (a, b), x, texts, parse = weights(2, dtype), weights(3, dtype)[2], [], Setup.parse
    monkeypatch.setattr(Setup, "parse", lambda self, text, name: texts.append(text) or parse(self, text, name))

    def model(x):
        return (jnp.abs(x @ a) @ b)[-1]

    optimized = eggfold.jax.jit(model)
    np.testing.assert_array_equal(optimized(x), jax.jit(model)(x))
    assert "tensor<96x96" not in optimized.lower(x).as_text().rpartition("dot_general")[2].partition("->")[2]
    assert texts and all(len(text) < a.size for text in texts)


def test_those_that_are_folded_are_read():
    a, b, c, x = weights(4)

    def model(x):
        return jnp.abs(x @ a @ b) @ c

    optimized = eggfold.jax.jit(model, fast_math=True)
    np.testing.assert_array_equal(optimized(x), jax.jit(model)(x))
    assert optimized.lower(x).as_text().count("dot_general") == 2


def test_a_complex_one_stays_and_the_rest_is_optimized():
    (a, x), phases = weights(2), np.exp(1j * np.arange(96 * 96)).reshape(96, 96).astype("complex64")

    def model(x):
        return (x @ a) * phases, (x @ x)[0]

    optimized = eggfold.jax.jit(model)
    jax.tree.map(np.testing.assert_array_equal, optimized(x), jax.jit(model)(x))
    assert optimized.lower(x).as_text().count("-> tensor<96x96xf32>") == 1


def test_the_cache_tells_them_apart():
    def key(weight):
        module = jax.jit(lambda x: x @ weight).lower(weight).compiler_ir()
        return Cache(Setup.of(Settings()), {}).keys(module)

    for dtype in ("float32", "bfloat16"):
        a, b = weights(2, dtype)
        assert key(a) == key(a + 0) != key(b)
