"""The decorator behaves as `jax.jit` in all but speed. Where `jit` is a parameter, `jax.jit` shows what is right."""

import copy
import gc
import inspect
import operator
import subprocess
import sys
import weakref
from functools import partial

import cloudpickle
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.layout import Layout, with_layout_constraint
from jax.extend.mlir.dialects import stablehlo as hlo
from jax.sharding import NamedSharding, PartitionSpec

import eggfold.jax
from eggfold.jax import lowering, measuring, rewriter

pytestmark = pytest.mark.filterwarnings("error:eggfold")

X = np.linspace(-1, 1, 16, dtype=np.float32).reshape(4, 4)
JITS = {"jax": jax.jit, "eggfold": eggfold.jax.jit, "measure": partial(eggfold.jax.jit, measure=True)}


@pytest.fixture(params=JITS.values(), ids=JITS)
def jit(request):
    return request.param


@pytest.fixture(autouse=True)
def last_is_fastest(monkeypatch):
    monkeypatch.setattr(measuring, "fastest_times", lambda calls, _: [1 / (1 + n) for n, _ in enumerate(calls)])


def twice(x):
    return jnp.tanh(jnp.exp(jnp.sin(x))) * jnp.tanh(jnp.exp(jnp.sin(x)))


def sines(jitted):
    return jitted.lower(X).as_text().count("stablehlo.sine")


@pytest.mark.parametrize("clear", [lambda f: f.clear_cache(), lambda _: jax.clear_caches()], ids=["one", "all"])
def test_clearing_traces_again(jit, clear):
    scale = [1.0]
    scaled = jit(lambda x: x * scale[0])
    assert [scaled(1.0), jax.grad(scaled)(1.0)] == [1, 1]
    scale[0] = 2.0
    assert scaled(1.0) == 1
    clear(scaled)
    assert [scaled(1.0), jax.grad(scaled)(1.0)] == [2, 2]


def test_wrapping_again_traces_and_compiles_once(jit):
    traces = []

    def f(x, n):
        traces.append(n)
        return twice(x)

    jit(f, static_argnums=1)(X, 1)
    with jax.no_tracing():
        jit(f, static_argnames=iter(["n"]))(X, 1)
    jit(f, static_argnums=1, keep_unused=True)(X, 1)
    assert traces == [1]


def test_other_options_give_another_function():
    assert [sines(eggfold.jax.jit(twice, cost=cost)) for cost in ("tensor", lambda op: 0, "tensor")] == [1, 2, 1]


def test_what_it_closed_over_is_freed_with_no_collection(jit):
    def once():
        weights = jnp.full((7, 4), 3.0)
        f = jit(lambda x: weights @ twice(x))
        f(X), jax.grad(lambda x: f(x).sum())(X), jax.jit(f)(X), f.lower(X)
        return weakref.ref(f), weakref.ref(f.__wrapped__)

    assert [each() for each in once()] == [None, None]
    gc.collect()
    assert not [each for each in jax.live_arrays() if each.shape == (7, 4)]


def test_attributes_are_the_functions(jit):
    def f(x: int, *, y=2) -> int:
        """Doubles."""
        return x * y

    f.tag = object()
    jitted = jit(f)
    for name in ("__name__", "__qualname__", "__module__", "__doc__", "__annotations__", "tag"):
        assert getattr(jitted, name) == getattr(f, name)
    assert jitted.__wrapped__ is f and inspect.signature(jitted) == inspect.signature(f)
    assert repr(jitted) == repr(jax.jit(f)) and isinstance(jitted, jax.stages.Wrapped)
    assert jitted.eval_shape(X).shape == jax.eval_shape(jitted, X).shape == jitted.trace(X).out_info.shape == X.shape
    assert jitted(3) == 6 and jitted._cache_size() == 1 and vars(f) == {"tag": f.tag}


def test_a_jit_around_it_keeps_its_own_options(jit):
    assert jax.jit(jit(twice), donate_argnums=0).lower(X).donate_argnums == (0,)
    np.testing.assert_allclose(jit(jit(twice))(X), twice(X), rtol=1e-5)


def test_methods_bind_and_free_their_object(jit):
    class Layer:
        def plain(self, x):
            return 2 * x

        bound = jit(plain, static_argnums=0)
        static = staticmethod(jit(lambda x: 3 * x))

    assert [Layer().bound(1), Layer.bound(Layer(), 1), Layer().static(1)] == [2, 2, 3]
    layer = Layer()
    first, second, alive = jit(layer.plain), jit(layer.plain), weakref.ref(layer)
    del first, layer
    assert second(1) == 2
    del second
    assert alive() is None


def test_any_keyword_reaches_the_function(jit):
    assert jit(lambda self, fun, options, args: self + fun + options + args)(self=1, fun=2, options=3, args=4) == 10


def test_a_callable_with_no_hash_or_weak_reference():
    class Unhashable:
        __hash__ = None

        def __call__(self, x):
            return x[1]

    assert [eggfold.jax.jit(each)(np.arange(3)) for each in (Unhashable(), operator.itemgetter(1))] == [1, 1]


def test_recursion_on_a_static_argument(jit):
    @jit(static_argnums=-1)
    def repeat(x, n):
        return repeat(twice(x), n - 1) if n else x

    np.testing.assert_allclose(repeat(X, 2), twice(twice(X)), rtol=1e-5)


def test_tokens_go_in_and_out(jit):
    value, token = jit(lambda x, token: (twice(x), jax.lax.after_all(token)))(X, jax.lax.create_token())
    np.testing.assert_allclose(value, twice(X), rtol=1e-5)
    assert type(token) is type(jit(lambda x: (twice(x), jax.lax.create_token()))(X)[1])


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda f: cloudpickle.loads(cloudpickle.dumps(f))])
def test_a_copy_outlives_its_original(jit, clone):
    other = clone(jit(lambda x: twice(x)))
    np.testing.assert_allclose(other(X), twice(X), rtol=1e-5)
    assert sines(jax.jit(lambda x: other(x))) == (2 if jit is jax.jit else 1)


def test_another_process_optimizes_a_pickle():
    def make(jit):
        @jit(static_argnums=1)
        def f(x, n=1):
            return f(x, 0) if n else jnp.exp(jnp.sin(x)) * jnp.exp(jnp.sin(x))

        return f

    script = """
import pickle, sys
for f in pickle.load(sys.stdin.buffer):
    print(f.lower(0.0, 1).as_text().count("stablehlo.sine"), f(0.0, 1), f.__name__, "→" in f.explain(0.0, 0))
"""
    pickled = cloudpickle.dumps([make(partial(JITS[name], cost="size")) for name in ("eggfold", "measure")])
    done = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True, check=True)
    assert [line.split()[1:] for line in done.stdout.splitlines()] == [[b"1.0", b"f", b"True"]] * 2
    assert done.stdout.startswith(b"1 ")


def branches(x, n=0):
    return x if x > n else -x


def generates(x):
    yield x


MISTAKES = {
    "tracer": lambda jit: jit(branches)(1),
    "partial": lambda jit: jit(partial(branches, n=1))(1),
    "argument": lambda jit: jit(branches)("text"),
    "missing": lambda jit: jit(branches)(),
    "result": lambda jit: jit(str)(1),
    "unhashable": lambda jit: jit(branches, static_argnums=1)(1, []),
    "static": lambda jit: jit(branches, static_argnames="other"),
    "donated": lambda jit: jit(branches, static_argnums=0, donate_argnums=0),
    "generator": lambda jit: jit(generates),
    "none": lambda jit: jit(None),
    "nan": lambda jit: jax.debug_nans(True)(jit(lambda x: jnp.log(x)))(-1.0),
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_errors_read_the_same(mistake):
    seen = []
    for jit in JITS.values():
        with pytest.raises((TypeError, ValueError, FloatingPointError)) as caught:
            mistake(jit)
        seen.append((caught.type, str(caught.value)))
    assert seen[1:] == seen[:1] * 2


def test_disable_jit_runs_python(jit):
    with jax.disable_jit():
        assert jit(branches)(-3) == 3


def test_a_result_keeps_its_constrained_layout(jit):
    results = jit(lambda x: {"a": x + 1, "b": with_layout_constraint(twice(x), Layout((1, 0)))})(X)
    assert [each.format.layout.major_to_minor for each in results.values()] == [(0, 1), (1, 0)]


def test_profiles_name_ops_alike(jit):
    assert 'op_name="jit(twice)/mul"' in jit(twice).lower(X).compile().as_text()


class Faulty:
    """Stands for a lowered program and its executable, and fails at one step."""

    def __init__(self, real, step):
        self.real, self.step, self.calls = real, step, 0

    def compile(self):
        if self.step == "compile":
            raise jax.errors.JaxRuntimeError("INTERNAL: does not compile")
        return Faulty(self.real.compile(), self.step)

    def memory_analysis(self):
        large = jax.jit(lambda x: jnp.sort(jnp.tile(x, 2**20))[0, 5]).lower(X).compile
        return (large() if self.step == "memory" else self.real).memory_analysis()

    def __call__(self, *args):
        self.calls += 1
        if self.step == f"run {self.calls}":
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: out of memory")
        return self.real(*args)


@pytest.mark.parametrize(
    ("step", "said"),
    [("compile", "does not compile"), ("memory", "too much memory"), ("run 1", "EXHAUSTED"), ("run 2", "EXHAUSTED")],
)
def test_measuring_drops_a_candidate_that_fails(step, said, monkeypatch):
    real = rewriter.Rewriter.lowered_as
    faulty = lambda self, call, kept: Faulty(real(self, call, kept), step if kept.bytecode else "")  # noqa: E731
    monkeypatch.setattr(rewriter.Rewriter, "lowered_as", faulty)
    monkeypatch.setattr(
        measuring, "fastest_times", lambda calls, _: [(c(), 1 / (1 + n))[1] for n, c in enumerate(calls)]
    )
    f = eggfold.jax.jit(lambda x: twice(x), measure=True)
    np.testing.assert_allclose(f(X), twice(X), rtol=1e-5)
    assert sines(f) == 2 and said in f.explain(X)


def test_ops_may_follow_the_call(monkeypatch):
    """As a later JAX puts a sharding constraint there."""
    real = lowering.pjit._pjit_lowering
    followed = lambda *args, **kwargs: [hlo.negate(*jax.tree.leaves(real(*args, **kwargs)))]  # noqa: E731
    monkeypatch.setattr(lowering.pjit, "_pjit_lowering", followed)
    text = eggfold.jax.jit(lambda x: twice(x)).lower(X).as_text()
    assert "call @main" not in text and "stablehlo.negate" in text


def test_an_explicit_mesh_of_one_device(jit):
    mesh = jax.make_mesh((1,), ("x",))
    with jax.set_mesh(mesh):
        x = jax.device_put(X, NamedSharding(mesh, PartitionSpec("x", None)))
        assert jit(twice)(x).sharding == x.sharding


@pytest.mark.parametrize(
    ("platforms", "options", "cost"),
    [
        (["cpu"], {}, "tensor"),
        (["cuda"], {}, "tensor-gpu"),
        (["rocm"], {}, "tensor-gpu"),
        (["tpu"], {}, "tensor-tpu"),
        (["cpu", "tpu"], {}, "tensor-gpu"),
        (["cuda"], {"cost": "tensor"}, "tensor"),
    ],
)
def test_the_default_cost_is_the_platforms(platforms, options, cost, monkeypatch):
    costs, optimize = [], rewriter.optimize_program
    noting = lambda program, setup: costs.append(setup.cost.name) or optimize(program, setup)  # noqa: E731
    monkeypatch.setattr(rewriter, "optimize_program", noting)
    f = eggfold.jax.jit(lambda x: twice(x), **options)
    f(X)
    jax.export.export(f, platforms=platforms)(X)
    assert costs[0] == "tensor" and costs[-1] == cost
