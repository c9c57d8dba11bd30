"""Work that moves into loops and out of them, on programs as JAX writes them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from support import SCALE, read

import eggfold
from eggfold.extract.memory import tensor_bytes
from eggfold.ir.model import inputs_of, walk
from eggfold.verify.measure.backends import compile_for


def sample(cases, quick):
    """Only the first few, except in a long run."""
    return [*cases][: quick if SCALE == 1 else None]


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


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(each, "float32") / 8 if isinstance(each, tuple) else each for each in shapes]


def optimized(function, arguments, **options):
    """The result, after checking that it computes the same."""
    text = lowered(function, *map(jnp.asarray, arguments))
    result = eggfold.optimize(text, cost="tensor", **options)
    assert_same(text, result.text, arguments)
    return result


def run(text, arguments):
    return [*map(np.asarray, compile_for("xla", text, "main")([*map(np.asarray, arguments)])())]


def assert_same(before, after, arguments):
    for old, new in zip(run(before, arguments), run(after, arguments), strict=True):
        np.testing.assert_allclose(new, old, atol=2e-5 * np.abs(old).max())


def products_in_loops(text):
    loops = (op for op in walk(read(text).root) if op.name == "stablehlo.while")
    return len({op for loop in loops for op in walk(loop) if op.name == "stablehlo.dot_general"})


def last_score(h, w, trips):
    """The score is of the state that a trip starts from, and of its counter."""
    return lax.fori_loop(0, trips, lambda i, s: (jnp.tanh(s[0] + 1), (s[0] @ w).max(0) * i), (h, w[0]))


def last_of_a_search(h, w, trips):
    step = lambda s: (h := jnp.tanh(s[0] + 1), s[1] + 1 + (h[0, 0] > 2), h @ w)  # noqa: E731
    return lax.while_loop(lambda s: s[1] < trips, step, (h, 0, h))


@pytest.mark.parametrize("function", sample([last_score, last_of_a_search], 1))
def test_the_last_trip_of_an_unknown_number(function):
    arguments = normal((32, 64), (64, 64))
    text = lowered(function, *map(jnp.asarray, arguments), jnp.int32(0))
    after = eggfold.optimize(text, cost="tensor").text
    assert products_in_loops(after) == 0
    for trips in (-1, 0, 1, 5):
        assert_same(text, after, [*arguments, np.int32(trips)])


def outputs(h, w, reverse=False):
    return lax.scan(lambda h, _: (h := jnp.tanh(h + 1), jnp.sin(h @ w) * h), h, length=20, reverse=reverse)[1]


def last_inner_loop(h, w):
    solve = lambda h: lax.fori_loop(0, 3, lambda _, x: jnp.tanh(x @ w + h), h)  # noqa: E731
    return lax.fori_loop(0, 9, lambda _, s: (jnp.tanh(s[0] + 1), solve(s[0])), (h, h))


LAST = {
    "known trips": (lambda h, w: last_score(h, w, 9), True),
    "inner loop": (last_inner_loop, True),
    "last row": (lambda h, w: outputs(h, w)[-1], True),
    "last row, reversed": (lambda h, w: outputs(h, w, reverse=True).swapaxes(0, 1)[:, 0], True),
    "first row": (lambda h, w: outputs(h, w)[0], False),
    "two rows": (lambda h, w: (ys := outputs(h, w))[-1] + ys[-2], False),
    "read by the test": (lambda h, w: lax.while_loop(lambda s: s[1] > 1e-3, lambda s: (s[0] / 2, (s[0] @ w).max()), (h, 1.0)), False),
}  # fmt: skip


@pytest.mark.parametrize("name", sample(LAST, 5))
def test_what_only_the_last_trip_needs_is_computed_once(name):
    function, moves = LAST[name]
    assert optimized(function, normal((32, 64), (64, 64))).report.matches["tensor/last-trip"] == moves


def test_an_effect_stays_in_the_loop():
    def function(h, w):
        def step(_, state):
            jax.debug.print("{}", (y := state[0] @ w)[0, 0])
            return jnp.tanh(state[0]), jnp.sin(y)

        return lax.fori_loop(0, 9, step, (h, h))

    result = eggfold.optimize(lowered(function, (32, 64), (64, 64)), cost="tensor")
    loop = next(op for op in walk(read(result.text).root) if op.name == "stablehlo.while")
    assert "stablehlo.custom_call" in {op.name for op in walk(loop)}


def rnn_gradient(xs, w):
    loss = lambda w: lax.scan(lambda h, x: (jnp.tanh(h @ w + x), None), xs[0], xs)[0].sum()  # noqa: E731
    return jax.grad(loss)(w)


def summed(term, start=0, sign=1):
    """Adds up a term of the state and of a row."""

    def function(xs, w):
        def step(index, state):
            h, total = state
            return jnp.tanh(h + xs[index]), total + term(h, xs[index], w) if sign > 0 else total - term(h, xs[index], w)

        return lax.fori_loop(start, len(xs), step, (xs[0], jnp.ones_like(term(xs[0], xs[0], w))))

    return function


def differences(h, x, w):
    return ((x > 0).astype(x.dtype) - (h > 0).astype(x.dtype)).T @ h


SUMS = {  # a function, the shape of a row, and the products that stay in loops
    "gradient": (rnn_gradient, (4, 128), 2),
    "outer": (summed(lambda h, x, w: 0.5 * jnp.outer(h, x).T, start=3, sign=-1), (128,), 0),
    "invariant factor": (summed(lambda h, x, w: h @ w), (4, 128), 0),
    "batched": (summed(lambda h, x, w: jnp.einsum("bki,bkj->jbi", h, x)), (2, 2, 128), 0),
    "two terms": (summed(lambda h, x, w: h.T @ x + jnp.sin(x).T @ h + w), (2, 128), 0),
    "gradient of one sequence": (rnn_gradient, (128,), 2),
}


@pytest.mark.parametrize("name", sample(SUMS, 3))
def test_products_that_a_loop_adds_up_are_one_product(name):
    function, row, stay = SUMS[name]
    result = optimized(function, normal((40, *row), (128, 128)), fast_math=True)
    assert result.report.matches["tensor/batch-sums"] and products_in_loops(result.text) == stay


@pytest.mark.parametrize(
    ("function", "rows", "dtype", "fast_math"),
    [
        pytest.param(rnn_gradient, (40, 4, 128), "float32", False, id="exact"),
        pytest.param(rnn_gradient, (40, 4, 128), "float16", True, id="narrow range"),
        pytest.param(summed(lambda h, x, w: x[:, 0] @ x), (400, 64, 128), "float32", True, id="vector"),
        pytest.param(summed(differences), (40, 4, 128), "float32", True, id="stencil"),
        pytest.param(summed(lambda h, x, w: h.T @ x - x.T @ h), (40, 4, 128), "float32", True, id="difference"),
        pytest.param(summed(lambda h, x, w: h.T @ jnp.sin(h)), (100_000, 4, 128), "float32", True, id="memory"),
    ],
)
def test_a_sum_stays_in_the_loop(function, rows, dtype, fast_math):
    text = lowered(function, rows, (128, 128), dtype=dtype)
    after = eggfold.optimize(text, cost="tensor", fast_math=fast_math).text
    assert products_in_loops(after) == products_in_loops(eggfold.optimize(text, inline=True).text) > 0


def test_narrow_integers_are_not_added_up_before_their_product():
    function = summed(lambda h, x, w: jnp.dot((x * 200).astype("int8"), w.astype("int8"), preferred_element_type=float))
    xs, w = normal((40, 4, 128), (128, 128))
    optimized(function, [xs, w * 100], fast_math=True)


def descent(x, y, w):
    gradient = jax.grad(lambda w: jnp.mean((x @ w - y) ** 2))
    return lax.fori_loop(0, 10, lambda _, w: lax.fori_loop(0, 20, lambda _, w: w - gradient(w) / 4, w), w)


def test_a_gram_matrix_leaves_a_loop_with_no_loss_of_digits():
    """The fit is close and the columns are correlated, so the same form in `f32` loses two digits."""
    common, own, weights = normal((8000, 1), (8000, 16), (16,))
    x = 2 * common + own / 10
    arguments = [x, x @ weights, np.zeros_like(weights)]
    text = lowered(descent, *map(jnp.asarray, arguments))
    result = eggfold.optimize(text, cost="tensor", fast_math=True)
    assert 10 * result.report.flops[1] < result.report.flops[0]
    with jax.enable_x64():
        exact = descent(*(each.astype(float) for each in arguments))
    narrowed = result.text.replace("f64", "f32")
    before, after, in_f32 = (
        np.linalg.norm(run(each, arguments)[0] - np.array(exact)) for each in (text, result.text, narrowed)
    )
    assert after <= 2 * before and in_f32 > 8 * before


@pytest.mark.parametrize("options", sample([{"cost": "tensor-gpu"}, {"cost": "tensor", "disable": ["tensor/wide"]}], 1))
def test_no_f64_is_brought_in_where_a_back_end_may_lack_it(options):
    text = lowered(descent, (80_000, 16), (80_000,), (16,))
    assert "f64" not in eggfold.optimize(text, fast_math=True, **options).text
