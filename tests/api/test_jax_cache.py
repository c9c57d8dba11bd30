"""A function is optimized once, also across processes, where JAX's persistent cache is on."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

import eggfold.jax
from eggfold.jax import cache, rewriter

X = np.arange(4, dtype=np.float32)
SWAP = '(rewrite (stablehlo.multiply t a a) {} :name "square")'


def square(x):
    return jnp.sin(x) * jnp.sin(x)


@pytest.fixture
def optimizes(tmp_path, monkeypatch):
    """Decorates anew, as another process would, and says whether the call had to optimize."""
    seen, optimize = [], rewriter.optimize_program
    monkeypatch.setattr(rewriter, "optimize_program", lambda *args: seen.append(1) or optimize(*args))

    def call(function=square, expected=None, **options):
        seen.clear()
        actual = eggfold.jax.jit(partial(function), **options)(X)
        np.testing.assert_allclose(actual, function(X) if expected is None else expected, rtol=1e-5)
        return bool(seen)

    compilation_cache.reset_cache()
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    yield call
    jax.config.update("jax_compilation_cache_dir", None)
    compilation_cache.reset_cache()


def test_it_is_optimized_once_but_only_with_the_cache_on(optimizes):
    assert [optimizes(), optimizes(), optimizes(lambda x: square(x))] == [True, False, False]
    jax.config.update("jax_compilation_cache_dir", None)
    assert optimizes()


def test_what_would_be_stale_is_not_used(optimizes, tmp_path, monkeypatch):
    assert optimizes() and optimizes(fast_math=True)
    assert optimizes(lambda x: square(x) * (X + 1)) and optimizes(lambda x: square(x) * (X + 2))
    rules, cost = tmp_path / "mine.egg", tmp_path / "mine.toml"
    for result, expected in (("a", np.sin(X)), ("(stablehlo.add t a a)", 2 * np.sin(X))):
        rules.write_text(SWAP.format(result))
        cost.write_text('[ops]\n"stablehlo.multiply" = 9')
        assert optimizes(expected=expected, rules=[rules], cost=cost)
    assert not optimizes(expected=expected, rules=[rules], cost=cost)
    cost.write_text('[ops]\n"stablehlo.add" = 9')
    assert optimizes(rules=[rules], cost=cost)
    assert optimizes(cost=lambda op: 1) and optimizes(cost=lambda op: 1)
    monkeypatch.setattr(cache, "build", lambda: "another commit")
    assert optimizes()


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1])]
)
def test_a_damaged_entry_is_replaced(optimizes, tmp_path, damage):
    optimizes()
    (entry,) = tmp_path.glob("eggfold-*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [optimizes(), optimizes()] == [True, False]


def test_an_entry_under_another_name_is_not_used(optimizes, tmp_path):
    optimizes(lambda x: square(2 * x))
    (other,) = tmp_path.glob("eggfold-*")
    optimizes()
    (entry,) = set(tmp_path.glob("eggfold-*")) - {other}
    other.replace(entry)
    assert optimizes()
