"""`eggfold.jax.jit` stands where `jax.jit` does."""

import inspect
import subprocess
import sys
import warnings
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import eggfold.jax
from eggfold.jax import measuring, rewriter

pytestmark = pytest.mark.filterwarnings("error:eggfold")

X = np.linspace(-1, 1, 16, dtype=np.float32).reshape(4, 4)


def twice(x):
    """Has a second sine to lose, whatever is made of it."""
    return jnp.tanh(jnp.exp(jnp.sin(x))) * jnp.tanh(jnp.exp(jnp.sin(x)))


def same(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-6, strict=True), actual, expected)


def count(op, function, *args):
    return jax.jit(function).lower(*args).as_text().count(f"stablehlo.{op} ")


@pytest.fixture
def runs(monkeypatch):
    """Grows by one with each optimization."""
    seen, optimize = [], rewriter.optimize_program
    monkeypatch.setattr(rewriter, "optimize_program", lambda *args: seen.append(1) or optimize(*args))
    return seen


def test_trees_keywords_and_static_arguments():
    def f(tree, power, unused, *, scale, mode):
        return {"y": twice(tree["x"]) ** power * scale, mode: (tree["rest"][0], None)}

    static = {"static_argnums": 1, "static_argnames": "mode"}
    ours, args = eggfold.jax.jit(**static)(f), ({"x": X, "rest": [3]}, 2, X)
    same(ours(*args, scale=0.5, mode="z"), jax.jit(f, **static)(*args, scale=0.5, mode="z"))
    assert (ours.__name__, inspect.signature(ours)) == ("f", inspect.signature(f))


def test_a_method_and_a_partial():
    class Layer:
        @eggfold.jax.jit(static_argnums=0)
        def apply(self, x):
            return twice(x)

    same(Layer().apply(X), twice(X))
    same(eggfold.jax.jit(partial(jnp.multiply, 2.0))(X), jnp.asarray(2 * X))


def test_donation():
    x = jnp.asarray(X) + 0
    same(eggfold.jax.jit(twice, donate_argnums=0)(x), twice(X))
    assert x.is_deleted()


def test_one_optimization_for_each_shape(runs):
    f = eggfold.jax.jit(lambda x: twice(x))
    for x in (X, X + 1, X[0], X):
        f(x)
    same(jax.jit(lambda x: f(f(x)))(X), twice(twice(X)))
    assert len(runs) == 2


TRANSFORMS = {
    "jit": jax.jit,
    "vmap": jax.vmap,
    "grad": lambda f: jax.grad(lambda x: f(x).sum()),
    "jvp": lambda f: lambda x: jax.jvp(f, (x,), (x,)),
    "hessian": lambda f: jax.hessian(lambda x: f(x).sum()),
    "checkpoint": lambda f: jax.grad(lambda x: jax.checkpoint(f)(x).sum()),
    "scan": lambda f: lambda x: jax.lax.scan(lambda carry, row: (f(carry + row), carry), x[0], x),
}


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
@pytest.mark.parametrize("inside", [True, False])
def test_a_transformed_function_is_right_and_optimized(transform, inside):
    ours = transform(eggfold.jax.jit(twice)) if inside else eggfold.jax.jit(transform(twice))
    same(ours(X), jax.jit(transform(twice))(X))
    assert count("sine", ours, X) < count("sine", transform(twice), X)


def test_the_code_around_it_is_left_alone():
    inner = eggfold.jax.jit(twice)
    assert count("sine", lambda x: twice(inner(x)), X) == 3


def test_a_custom_derivative_holds():
    clipped = jax.custom_vjp(lambda x: x)
    clipped.defvjp(lambda x: (x, None), lambda _, g: (jnp.clip(g, -0.1, 0.1),))
    loss = lambda x: twice(clipped(x)).sum()  # noqa: E731
    same(jax.grad(eggfold.jax.jit(loss))(X), jax.grad(loss)(X))


def constrained(x):
    mesh = Mesh(jax.devices()[:1], "rows")
    return jax.lax.with_sharding_constraint(x, NamedSharding(mesh, PartitionSpec("rows")))


FEATURES = {
    "keys": lambda x: x + jax.random.normal(jax.random.split(jax.random.key(1))[1], x.shape),
    "callback": lambda x: jax.pure_callback(np.exp, jax.ShapeDtypeStruct(x.shape, x.dtype), x),
    "fft": lambda x: jnp.fft.fft2(x).real,
    "lapack": lambda x: jnp.linalg.solve(x + 4 * jnp.eye(4), jnp.linalg.cholesky(x @ x.T + jnp.eye(4))),
    "sharding": constrained,
    "sort": lambda x: jax.lax.top_k(jnp.sort(x), 2)[0],
}


@pytest.mark.parametrize("feature", FEATURES.values(), ids=FEATURES)
def test_the_rest_is_optimized_beside(feature):
    plain = lambda x: twice(jnp.tile(feature(x), (64, 64)))  # noqa: E731
    ours = eggfold.jax.jit(plain)
    same(ours(X), jax.jit(plain)(X))
    assert count("sine", ours, X) == 1


def test_keys_go_in_and_out():
    key, split = jax.random.key(3), eggfold.jax.jit(lambda key, x: (jax.random.split(key), twice(x)))
    assert (split(key, X)[0] == jax.random.split(key)).all()


@pytest.mark.parametrize("ordered", [True, False])
def test_each_effect_happens_once(ordered):
    heard = []

    @eggfold.jax.jit(measure=True)
    def f(x):
        for _ in range(2):
            io_callback(lambda y: heard.append(float(y)), None, twice(x), ordered=ordered)
        return x

    f(1.0)
    jax.effects_barrier()
    assert heard == pytest.approx([float(twice(1.0))] * 2)


def test_a_mutable_array_is_updated():
    total = jax.new_ref(jnp.zeros((4, 4)))

    @eggfold.jax.jit(measure=True)
    def add(total, x):
        total[...] += twice(x)

    add(total, X)
    same(total[...], twice(X))


def test_what_cannot_be_read_runs_with_one_warning():
    def deep(x, depth):
        return jax.lax.cond(x > 0, partial(deep, depth=depth - 1), twice, x) if depth else x

    f = eggfold.jax.jit(partial(deep, depth=8))
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        patch.setattr("eggfold.ir.io.lift.MAX_NESTING", 4)
        assert [f(1.0), f(2.0)] == [1, 2]
    (warning,) = caught
    assert "runs as under jax.jit" in str(warning.message) and "nested deeper" in str(warning.message)
    assert warning.filename == __file__


def test_bad_options_are_refused_at_once():
    with pytest.raises(eggfold.InputError, match="did you mean 'fast_math'"):
        eggfold.jax.jit(twice, fastmath=True)
    with pytest.raises(eggfold.InputError, match=r"none\.egg"):
        eggfold.jax.jit(twice, rules=["none.egg"])


def test_without_jax_the_import_says_what_to_install():
    script = "import sys; sys.modules['jax'] = None; import eggfold; import eggfold.jax"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'eggfold[jax]'" in done.stderr


WRONG = '(rewrite (stablehlo.multiply t a a) a :name "wrong")'


@pytest.mark.parametrize(("times", "sines"), [([2, 1], 1), ([1, 2], 2), ([1, 0.99], 2)])
def test_measuring_keeps_what_is_clearly_fastest(times, sines, monkeypatch):
    contests = []
    monkeypatch.setattr(
        measuring, "fastest_times", lambda calls, _: contests.append(1) or times + [9] * (len(calls) - 2)
    )
    f = eggfold.jax.jit(lambda x: twice(x), measure=True)
    same(jax.jit(f)(X), twice(X))
    assert not contests
    same([f(X), f(X + 1)], [twice(X), twice(X + 1)])
    assert f.lower(X).as_text().count("stablehlo.sine") == sines and len(contests) == 1
    assert ("the input takes 1 s and is kept" in f.explain(X)) == (sines == 2)


def test_measuring_rejects_other_results():
    assert not np.allclose(eggfold.jax.jit(twice, rules=[WRONG])(X), twice(X))
    same(eggfold.jax.jit(twice, rules=[WRONG], measure=True)(X), twice(X))


def test_donated_arguments_are_not_measured(monkeypatch):
    monkeypatch.delattr(measuring, "fastest_times")
    same(eggfold.jax.jit(twice, measure=True, donate_argnames="x")(jnp.asarray(X) + 0), twice(X))
