"""`enable` optimizes what any jit compiles, and a JAX whose internals have changed still runs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import eggfold.jax
from eggfold.jax import rewriter

ARGUMENTS = jnp.ones((256, 256)), jnp.ones((256, 256)), jnp.ones(256)


def chain(a, b, v):
    return (a @ b) @ v


def flops(jitted):
    return jitted.lower(*ARGUMENTS).compile().cost_analysis()["flops"]


@pytest.fixture
def runs(monkeypatch):
    """The names of the programs that eggfold optimizes."""
    names, optimize = [], rewriter.optimize_program
    monkeypatch.setattr(rewriter, "optimize_program", lambda program, setup: names.append(program.name) or optimize(program, setup))  # fmt: skip
    yield names
    eggfold.jax.disable()


def test_it_lasts_until_disabled_and_holds_in_any_thread(runs):
    library = jax.jit(lambda *arguments: chain(*arguments))
    before = flops(library)
    eggfold.jax.enable(fast_math=True)
    assert ThreadPoolExecutor().submit(flops, library).result() < before / 10
    eggfold.jax.disable()
    assert flops(library) == before


def test_blocks_nest_and_compile_nothing_again(runs):
    library = jax.jit(chain, donate_argnums=2)
    for _ in range(2):
        with eggfold.jax.enable(fast_math=True):
            with eggfold.jax.enable():
                exact = flops(library)
            assert flops(library) < exact / 10
            donated = jnp.ones(256)
            np.testing.assert_allclose(library(*ARGUMENTS[:2], donated), 256 * 256)
            assert donated.is_deleted()
    assert flops(library) == exact and runs == ["chain", "chain"]


def test_small_programs_and_single_operations_are_not_read(runs):
    with eggfold.jax.enable(fast_math=True):
        jax.jit(chain)(jnp.ones((4, 4)), jnp.ones((4, 4)), jnp.ones(4))
        (ARGUMENTS[0] @ ARGUMENTS[1] * 3).sum()
    assert not runs


def test_a_decorated_function_keeps_its_own_options(runs):
    with eggfold.jax.enable(fast_math=True):
        assert flops(eggfold.jax.jit(chain)) > 256**3
    assert runs == ["chain"]


@pytest.mark.parametrize(
    ("change", "warnings"),
    [
        ("jax.__version_info__ = (9, 9, 9)", 0),
        ("del jax._src.util.fun_name", 1),
        ("jax.__version_info__ = (9, 9, 9); del jax._src.interpreters.mlir.merge_mlir_modules", 1),
    ],
)
def test_on_another_jax_a_function_still_runs(change, warnings):
    script = f"""import jax; {change}
import eggfold.jax
with eggfold.jax.enable(fast_math=True):
    print(eggfold.jax.jit(fast_math=True, static_argnums=1)(lambda x, n: x * n)(2.0, 3), jax.jit(lambda x: jax.jit(abs)(x))(-1))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr.count("runs as under jax.jit")) == ("6.0 1\n", warnings), done.stderr
