"""Fast math changes last digits and no more, and a fold is as precise as a back end."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensor_text import program

import eggfold
from eggfold.testing import assert_equivalent
from eggfold.verify.measure.backends import compile_for

N, K = 96, 32
LABELS = np.arange(N, dtype="int32") % 16


def normal(*shape, offset=0.0, scale=1.0):
    return np.random.default_rng(shape).standard_normal(shape) * scale + offset


def mask(*shape):
    """Nearly all ones."""
    return (normal(*shape) > -2.5).astype(float)


def cheapest_in_flops(op):
    """It takes any rewrite that saves work, however small the tensors."""
    return 1e9 if op.name == "func.call" else op.work.flops + 1


def results(function, *arguments, dtype="float32"):
    """In `f64`, as written, and optimized."""
    given = [np.asarray(each, dtype) if each.dtype.kind == "f" else each for each in arguments]
    with jax.enable_x64():
        exact = jax.jit(function)(*(each if each.dtype.kind in "ib" else each.astype(float) for each in given))
    text = jax.jit(function, keep_unused=True).lower(*given).as_text()
    after = eggfold.optimize(text, cost=cheapest_in_flops, fast_math=True, inline=True).text
    return [
        np.asarray(exact),
        *(np.asarray(compile_for("xla", each, "main")(given)()[0], float) for each in (text, after)),
    ]


def assert_accurate(function, *arguments, dtype="float32"):
    exact, old, new = results(function, *arguments, dtype=dtype)
    finite = np.isfinite(old)
    assert finite.any()
    assert np.isfinite(new[finite]).all()
    before, after = (np.linalg.norm(each[finite] - exact[finite]) for each in (old, new))
    assert after <= max(8 * before, 4 * float(jnp.finfo(dtype).eps) * np.linalg.norm(exact[finite]))


def hot(labels, like, count=N):
    return jax.nn.one_hot(labels, count, dtype=like.dtype)


DIFFERENCES = {
    "pairs": lambda x, y, w, i: (x[:, None] - x) @ w,
    "of two arguments": lambda x, y, w, i: (x[:, None] - y) @ w,
    "negated": lambda x, y, w, i: (x[:, None] + (-y)[None]) @ w,
    "times minus one": lambda x, y, w, i: ((-1.0 * y)[:, None] + x[None]) @ w,
    "times a sign": lambda x, y, w, i: (x[:, None] + (x * -jnp.sign(y[0, 0]))[None]) @ w,
    "negated far back": lambda x, y, w, i: (x[:, None] + jnp.concatenate([x[:1], -y[1:]])[::-1][None])[:, :-1] @ w,
    "negated and reduced": lambda x, y, w, i: (x[jnp.tile(i, 8)] + (-y).max(0)) @ w,
    "by constant signs": lambda x, y, w, i: (x[:, None] + (y * -np.linspace(1, 1.00001, K))[None]) @ w,
    "by a constant stencil": lambda x, y, w, i: (np.diff(np.eye(64), axis=0) @ x[:64]) @ w[:, :2],
    "spread by a product": lambda x, y, w, i: (x - jnp.ones((N, 1), x.dtype) @ y[:1]) @ w[:, :2],
    "scaled": lambda x, y, w, i: (0.5 * (2 * x[:, None] - 2 * x)).reshape(-1, K) @ w,
    "in a call": lambda x, y, w, i: jnp.einsum("de,ijd->eji", w, jax.jit(jnp.subtract)(x[:, None], x)),
    "gathered": lambda x, y, w, i: (x[jnp.tile(i, 8)] - x[jnp.repeat(i, 8) + 9]) @ w,
    "one-hot": lambda x, y, w, i: (x - hot(i, x) @ y) @ w[:, :2],
    "incidence": lambda x, y, w, i: ((hot(jnp.tile(i, 8), x) - hot(jnp.repeat(i, 8), x)) @ x) @ w,
    "centred": lambda x, y, w, i: (x[jnp.tile(i, 8)] - x.mean(0)) @ w,
    "beside a product": lambda x, y, w, i: (x + w[:1, :1] * w[:1] + jnp.outer(i / N, w[0]) - y) @ w[:, :1],
    "summed": lambda x, y, w, i: (x[:, None] - y).sum(-1),
}


@pytest.mark.parametrize(
    ("name", "dtype", "offset"),
    [*((name, "float32", 1e5) for name in DIFFERENCES), ("pairs", "bfloat16", 100), ("gathered", "bfloat16", 100)],
)
def test_a_difference_of_near_values_keeps_its_digits(name, dtype, offset):
    x = normal(N, K, offset=offset)
    assert_accurate(DIFFERENCES[name], x, x[::-1], normal(K, K), LABELS, dtype=dtype)


PENALTIES = {
    "outer": lambda m, s, v: (-1e9 * (1 - m[:, None] * m)) @ v,
    "beside scores": lambda m, s, v: (s @ s.T + (m[:, None] * m - 1) * 1e9) @ v,
    "added": lambda m, s, v: (s @ s.T + (jnp.outer(m, m) * 1e9 + -1e9)) @ v,
    "of booleans": lambda m, s, v: (s @ s.T - 1e9 * (1 - jnp.outer(m > 0, m > 0).astype(v.dtype))) @ v,
}


@pytest.mark.parametrize("name", PENALTIES)
def test_a_penalty_that_a_mask_turns_off_leaves_no_trace(name):
    assert_accurate(PENALTIES[name], np.ones(N), normal(N, 4), normal(N, 2))


def chosen(labels):
    return labels[:, None] == jnp.arange(16)


SELECTS = {
    "sums by class": lambda x, w, i: jnp.where(chosen(i)[..., None], x[:, None], 0).sum(0),
    "transposed": lambda x, w, i: jnp.where(chosen(i).T[:, None], x.T, 0).mean(-1),
    "before a product": lambda x, w, i: jnp.where(chosen(i), x[:, :1], 0) @ w,
    "after a product": lambda x, w, i: jnp.where(chosen(i), x @ w.T, 0).sum(1),
    "weighted": lambda x, w, i: (jnp.where(chosen(i), x[:, :1], 0) * w[:, 0]).sum(1),
    "alone": lambda x, w, i: 2 * jnp.where(chosen(i), x @ w.T, 0),
    "diag": lambda x, w, i: jnp.diag(x[:16, 0]) @ w,
}


@pytest.mark.parametrize("name", SELECTS)
def test_what_a_select_leaves_out_stays_out(name):
    x, labels = normal(N, K), LABELS.copy()
    x[0], x[1], labels[:2] = np.nan, np.inf, (-1, 16)
    assert_accurate(SELECTS[name], x, normal(16, K), labels)


NARROW = {
    "scalar": (lambda a, b: (a * (1 / 4096)) @ b, np.full((8, 4096), 5.0), np.full((4096, 8), 5.0)),
    "attention": (lambda q, k: (q @ k.T) @ k, normal(512, 8, scale=1e-3), normal(512, 8, offset=20)),
    "distributed": (lambda a, b: (a @ a.T - b) @ a, np.full((N, 1), 30.0), np.full((N, N), 899.0)),
    "concatenation": (lambda a, b: jnp.hstack([a, jnp.tile(-a[0], (N, 1))]) @ b, np.full((N, K), 50.0), np.full((2 * K, K), 50.0)),
}  # fmt: skip


@pytest.mark.parametrize("name", NARROW)
def test_f16_stays_finite(name):
    assert_accurate(*NARROW[name], dtype="float16")


def normalized(x):
    return x / jnp.maximum(abs(x).max(0), 2e-38)


EXTREMES = {
    "scalars": lambda x, w: (((x + 1) * 1e-30) * 1e25) @ (w * 1e25),
    "scalar out": lambda x, w: ((x + 1) * 1e-30) @ jnp.exp(w / 100 + 86),
    "reciprocal": lambda x, w: normalized(jnp.tile(x, (4, 1))) @ (w + 9),
    "penalty": lambda x, w: (jnp.where(x < 1, jnp.finfo("float32").min, x) / 4096) @ w,
}


@pytest.mark.parametrize("name", EXTREMES)
def test_huge_and_tiny_constants_stay_where_they_are(name):
    assert_accurate(EXTREMES[name], np.zeros((N, K)), normal(K, 2, offset=3))


def constant(name, values, type_):
    return f"%{name} = constant dense<{values}> : {type_}"


def dotted(element, a, b, result=None):
    vector, scalar = f"<{len(a)}x{element}>", f"<{result or element}>"
    product = f"%r = dot_general %a, %b, contracting_dims = [0] x [0] : ({vector}, {vector}) -> {scalar}"
    return program("", scalar, constant("a", a, vector), constant("b", b, vector), product)


def reduced(element, a, start=0.0, combiner="add"):
    vector, scalar = f"<{len(a)}x{element}>", f"<{element}>"
    applied = f"%r = reduce(%a init: %z) applies stablehlo.{combiner} across dimensions = [0]"
    return program("", scalar, constant("a", a, vector), constant("z", start, scalar), f"{applied} : ({vector}, {scalar}) -> {scalar}")  # fmt: skip


FOLDS = [
    (dotted("f16", [300.0, -200.0, -200.0], [300.0, 200.0, 200.0]), "1.000000e+04"),
    (dotted("bf16", [129.0] * 3, [193.0] * 3), "7.475200e+04"),
    (dotted("f16", [129.0, -128.0], [129.0, 130.0], "f32"), "1.000000e+00"),
    (dotted("f32", [4097.0, -4096.0], [4097.0, 4098.0]), "1.000000e+00"),
    (dotted("i8", [100, 3], [100, 1], "f32"), "1.000300e+04"),
    (dotted("f64", [0.1, -1.0], [0.1, 0.01]), None),
    (reduced("f16", [60000.0, -60000.0, 60000.0, -60000.0, 3.0]), "3.000000e+00"),
    (reduced("bf16", [1.0] * 2, start=256.0), "2.580000e+02"),
    (reduced("f64", [2.0**53, -(2.0**53), 1.0, 0.5]), "1.500000e+00"),
    (reduced("f32", [-0.0, -0.0], start=-0.0), "-0.000000e+00"),
    (reduced("f32", [-2.0, 0.0], 1.0, "multiply"), "-0.000000e+00"),
    (reduced("f16", [256.0, 2.0**-8, 256.0], 1.0, "multiply"), None),
]


@pytest.mark.parametrize(("text", "expected"), FOLDS, ids=range(len(FOLDS)))
def test_a_fold_rounds_once_and_the_interpreter_agrees(text, expected):
    after = eggfold.optimize(text).text
    assert (
        (f"dense<{expected}>" in after and after.count("stablehlo.") == 1)
        if expected
        else after.count("stablehlo.") > 2
    )
    assert_equivalent(text, after)


def test_tangents_that_cancel_are_not_multiplied_apart():
    """Where a point meets itself, the difference of tangents is 0 and the weight is huge."""
    weights = normal(24, 24) + 1e8 * np.eye(24)
    assert_accurate(lambda x, w: jax.jacfwd(lambda x: ((x[1:, None] - x[1:]) * w).sum(1))(x), normal(25), weights)
    shifted = np.roll(weights, 1, 1)
    assert_accurate(lambda x, w: jax.jacfwd(lambda x: ((x[1:, None] - x[:-1]) * w).sum(1))(x), normal(25), shifted)
