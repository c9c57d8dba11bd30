"""Solves and factorizations, as JAX writes them, optimized and then run on XLA."""

import re
from collections import Counter
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.numpy.linalg import cholesky, inv, slogdet, solve
from jax.scipy.linalg import cho_factor, cho_solve, solve_triangular
from jax.scipy.stats import multivariate_normal
from support import LONG

import eggfold
import eggfold.jax
from eggfold.verify.measure.backends import compile_for

N = 96
long = pytest.mark.skipif(not LONG, reason="needs EGGFOLD_LONG")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype("float32")


def definite(*shape, condition=10.0):
    basis = np.linalg.qr(normal(*shape, shape[-1]).astype(float))[0]
    return ((basis * np.geomspace(1, condition, shape[-1])) @ basis.mT).astype("float32")


def general(*shape):
    """Well conditioned, but LU must pivot."""
    return definite(*shape)[..., np.random.default_rng(0).permutation(shape[-1]), :]


def lower(*shape, **options):
    return np.linalg.cholesky(definite(*shape, **options))


class Optimized:
    def __init__(self, function, *arguments, platform="cpu", **options):
        self.function, self.arguments = function, arguments
        traced = jax.jit(function, keep_unused=True).trace(*arguments)
        self.written = traced.lower(lowering_platforms=(platform,)).as_text()
        result = eggfold.optimize(self.written, **{"cost": "tensor", "fast_math": True} | options)
        self.text = result.text
        assert result.report.after.cost <= result.report.before.cost
        self.programs = [compile_for("xla", each, "main") for each in (self.written, self.text)]

    def results(self, *arguments):
        """As written, and optimized."""
        return [list(map(np.asarray, each(list(arguments or self.arguments))())) for each in self.programs]

    def calls(self):
        """Of each routine, outside the fallbacks."""
        lines = (line for line in self.text.splitlines() if "fallback" not in line)
        return Counter(found[1] for line in lines if (found := re.search(r"@lapack_.(\w+)_ffi", line)))

    def solved(self):
        """The elements of the largest right side."""
        types = re.findall(r"(?:trsm_ffi|triangular_solve)(?!.*fallback).*-> tensor<([\dx]+)xf", self.text)
        return max((np.prod(list(map(int, each.split("x")))) for each in types), default=0)

    def assert_accurate(self, *arguments):
        with jax.enable_x64():
            exact = jax.jit(self.function)(*(each.astype(float) for each in arguments or self.arguments))
        for right, old, new in zip(map(np.asarray, jax.tree.leaves(exact)), *self.results(*arguments), strict=True):
            before, after, size = (np.linalg.norm(each) for each in (old - right, new - right, right))
            assert after <= max(8 * before, 2e-6 * size)


def ridge(x, y):
    return solve(x.T @ x + 1e-3 * jnp.eye(x.shape[1]), x.T @ y)


def factor_analysis(w, noise, x):
    return multivariate_normal.logpdf(x, jnp.zeros(len(noise)), w @ w.T + jnp.diag(noise))


def gain(r, h, p, b):
    return cho_solve((cholesky(r + h @ p @ h.T), True), b)


def in_two_layouts(a, b):
    return solve_triangular(a, b, lower=True), jax.lax.linalg.triangular_solve(a, b.T, lower=True, transpose_a=True)


def with_jitter(a):
    return cholesky(a), jax.lax.linalg.cholesky((a + a.T) / 2 + 1e-9 * jnp.eye(len(a)), symmetrize_input=False)


THIN = {
    "inverse": (lambda a, b: inv(a) @ b, general(N), normal(N)),
    "from the left, in a batch": (lambda a, b: b @ inv(a), general(3, N), normal(3, 1, N)),
    "product of a solve": (lambda a, b, v: solve(a, b) @ v, general(N), normal(N, 300), normal(300)),
    "two batches": (jax.vmap(jax.vmap(lambda a, b: inv(a).T @ b)), general(2, 3, N), normal(2, 3, N)),
    "upper factor": (lambda a, b, v: v @ cho_solve(cho_factor(a), b), definite(N), normal(N, 300), normal(N)),
    "solve of a product": (lambda a, u, v: solve_triangular(a, u @ v), lower(N).T, normal(N, 1), normal(1, 300)),
    "gradient": (jax.value_and_grad(lambda a, b: b @ inv(a) @ b, 1), general(N), normal(N)),
}


@long
@pytest.mark.parametrize("name", THIN)
def test_only_a_vector_is_solved_for(name):
    function, a, *others = THIN[name]
    program = Optimized(function, a, *others)
    assert program.solved() == a.size // N
    program.assert_accurate()


def test_a_factor_of_one_hides_no_product():
    program = Optimized(*THIN["gradient"])
    assert program.solved() == N


def test_the_decorator_reads_the_calls_too():
    function, a, b = THIN["inverse"]
    quick = eggfold.jax.jit(function, fast_math=True)
    assert not re.search(rf"trsm.*-> tensor<{N}x{N}x", quick.lower(a, b).as_text())
    np.testing.assert_allclose(quick(a, b), function(a, b), atol=1e-5)


@long
def test_stablehlos_own_solves_move_too():
    program = Optimized(*THIN["upper factor"], platform="tpu")
    assert "lapack" not in program.text and program.solved() == N
    program.assert_accurate()


@long
def test_one_factorization_serves_a_matrix_and_its_transpose():
    program = Optimized(lambda a, b: (solve(a, b), solve(a.T, b), slogdet(a)), general(N), normal(N, 2))
    assert program.calls()["getrf"] == 1
    program.assert_accurate()


@long
def test_one_solve_serves_two_layouts_without_fast_math():
    program = Optimized(in_two_layouts, lower(N), normal(N, 200), fast_math=False)
    assert program.calls() == {"trsm": 1}
    program.assert_accurate()


@long
def test_a_singular_matrix_still_gives_no_numbers():
    program = Optimized(*THIN["inverse"])
    assert not np.isfinite(program.results(np.zeros((N, N), "float32"), normal(N))[1][0]).any()


def test_cholesky_stands_for_lu_and_falls_back_where_rounding_spoils_it():
    x, y = normal(300, 200), normal(300)
    program = Optimized(ridge, x, y)
    assert program.calls() == {"potrf": 1, "trsm": 2}
    program.assert_accurate()
    (old,), (new,) = program.results(x + 1e4, y)
    assert np.isnan(cholesky((x + 1e4).T @ (x + 1e4))).any() and np.isfinite(new).all()
    np.testing.assert_allclose(new, old, atol=0.01 * abs(old).max())
    assert eggfold.optimize(program.text, cost="tensor", fast_math=True).text == program.text


@pytest.mark.parametrize(
    "matrix",
    [lambda x, v: x.T @ x + jnp.diag(v), lambda x, v: x.T @ jnp.exp(x) + jnp.diag(v * v)],
    ids=["sign", "symmetry"],
)
@long
def test_a_fact_is_never_guessed(matrix):
    program = Optimized(lambda x, v: solve(matrix(x, v), v), normal(300, 200), normal(200))
    assert "potrf" not in program.text


@long
@pytest.mark.parametrize("transposed", [0, 1])
def test_a_product_with_a_triangles_inverse_keeps_the_digits_of_a_solve(transposed):
    program = Optimized(partial(solve_triangular, lower=True, trans=transposed), lower(32), normal(32, 5000))
    assert program.solved() == 32 * 32
    places = np.linspace(0, 1, 32)
    kernel = np.linalg.cholesky(np.exp(-((places[:, None] - places) ** 2)) + 1e-6 * np.eye(32)).astype("float32")
    for a in (lower(32, condition=1e6), kernel):
        program.assert_accurate(a, normal(32, 5000))
        program.assert_accurate(a, (a.T if transposed else a) @ normal(32, 5000))


@long
def test_a_gram_matrix_is_not_solved_on():
    def gram(a, b):
        x = solve_triangular(a, b, lower=True)
        return x @ x.T

    a = lower(24, condition=1e6)
    Optimized(gram, a, a @ normal(24, 4000)).assert_accurate()


def test_woodbury_factorizes_only_small_matrices_and_fails_as_written():
    w, noise, x = normal(300, 4), np.full(300, 0.5, "float32"), normal(5, 300)
    program = Optimized(factor_analysis, w, noise, x)
    assert not re.search(r"potrf(?!.*fallback).*300x300", program.text)
    for scale in (1, 30):
        program.assert_accurate(w * scale, noise, x + normal(5, 4) @ w.T * scale)
    for least in (0, 1e-9, -1e-3):  # the sum is still positive definite
        program.assert_accurate(w, np.float32([least, *noise[1:]]), x)
    assert np.isnan(program.results(w, -noise, x)[1][0]).all()


@long
def test_woodbury_keeps_the_digits_of_a_gain():
    r, h, p = definite(300), normal(300, 4), definite(4) * 10

    def function(r, h, p, b):
        return jax.lax.map(lambda each: h.T @ gain(r, h, each, b), p * jnp.arange(1.0, 9)[:, None, None])

    program = Optimized(function, r, h, p, h @ p)
    assert "fallback" in program.text
    program.assert_accurate()
    program.assert_accurate(r, h, p * 0, h)


@long
@pytest.mark.parametrize("batch", [(), (2,)])
def test_the_gradient_of_a_density_multiplies_no_square_matrices(batch):
    def loss(a, y):
        factor = cholesky(a)
        return jnp.log(jnp.diag(factor)).sum() + y @ cho_solve((factor, True), y)

    gradient = jax.vmap(jax.grad(loss)) if batch else jax.grad(loss)
    program = Optimized(gradient, definite(*batch, 200), normal(*batch, 200))
    square = r"dot_general.*\(tensor<[\dx]*200x200xf32>, tensor<[\dx]*200x200xf32>\)"
    assert re.search(square, program.written) and not re.search(square, program.text)
    program.assert_accurate()


@long
def test_a_jitter_that_rounding_swallows_needs_no_factorization():
    program = Optimized(with_jitter, definite(N))
    assert program.calls() == {"potrf": 1}
    program.assert_accurate()
    program.assert_accurate(definite(N) * 1e-9)
    assert all(np.isnan(each[:, 0]).all() for each in program.results(-definite(N))[1])


@long
def test_the_factor_of_a_diagonal_matrix_fails_as_written():
    program = Optimized(lambda v, b: cho_solve((cholesky(jnp.diag(v)), True), b), np.exp(normal(N)), normal(N, 3))
    assert not program.calls()
    program.assert_accurate()
    assert np.isnan(program.results(np.float32([0, *[1] * (N - 1)]), normal(N, 3))[1][0]).all()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('backend_config = "",', 'backend_config = "", mine = 1,'),
        ("operand_layouts = [dense<[0, 1]>", "operand_layouts = [dense<[1, 0]>"),
        ("strsm_ffi", "strmm_ffi"),
    ],
)
def test_a_call_that_no_table_explains_is_left_alone(old, new):
    text = jax.jit(in_two_layouts).lower(lower(N), normal(N, 200)).as_text()
    assert old in text
    assert eggfold.optimize(text.replace(old, new), cost="tensor", fast_math=True).text.count("custom_call") == 2


def test_a_complex_solve_stays_beside_a_real_one_that_moves():
    def function(a, b):
        return inv(a) @ b, cho_solve(cho_factor(a + 0j), b * 1j), solve(a * 1j, b)

    program = Optimized(function, definite(N), normal(N))
    assert not re.search(rf"strsm.*-> tensor<{N}x{N}x", program.text)
    for old, new in zip(*program.results(), strict=True):
        np.testing.assert_allclose(new, old, atol=1e-5)


@long
def test_another_loop_is_not_taken_for_the_pivots():
    text = jax.jit(lambda a, b: solve(a, b) + solve(a.T, b)).lower(general(N), normal(N)).as_text()
    changed = text.replace("stablehlo.return %arg4 :", "stablehlo.return %arg3 :", 1)
    assert changed != text
    assert eggfold.optimize(changed, cost="tensor", fast_math=True).text.count("getrf") == 2


def test_a_program_that_gains_nothing_stays_as_it_is():
    text = jax.jit(cholesky).lower(definite(N)).as_text()
    result = eggfold.optimize(text, cost="tensor")
    assert result.report.before == result.report.after and "uplo = 76" in result.text
