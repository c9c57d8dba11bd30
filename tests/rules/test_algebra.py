"""The tensor algebra on programs as JAX writes them: what it finds, and what it leaves."""

import functools
import itertools
import random
import re

import jax
import jax.numpy as jnp
import pytest
from algebra_programs import Assembly, Derivative, difference
from jax import lax
from support import ROOT, SCALE, read

import eggfold
from eggfold.extract.cost import flop_count
from eggfold.extract.score import score
from eggfold.verify.measure.programs import measure

N, THIN = 128, 4
SQUARE, TALL, WIDE, VECTOR = (N, N), (N, THIN), (THIN, N), (N,)


def places(*shape):
    return jax.ShapeDtypeStruct(shape, "int32")


def lowered(function, *shapes, dtype="float32"):
    arguments = [jax.ShapeDtypeStruct(each, dtype) if isinstance(each, tuple) else each for each in shapes]
    return jax.jit(function, keep_unused=True).lower(*arguments).as_text()


def optimized(text, fast_math=True, **options):
    return eggfold.optimize(text, cost="tensor", fast_math=fast_math, **options).text


def flops(text):
    return score(read(text), flop_count()).cost


def assert_gains(text, times, **options):
    after = optimized(text, **options)
    assert flops(after) * times <= flops(text), after
    assert measure([text, after], "xla", 0)[1].error < 1e-4
    return after


def cross_entropy(h, w, labels):
    return (jax.nn.one_hot(labels - 20, 1024) * (h @ w)).sum(-1)


GAINS = {
    "chain": (lambda a, b, c: a @ b @ c, SQUARE, SQUARE, TALL),
    "batched": (lambda a, b, c: jnp.einsum("jbk,bkl->lbj", jnp.einsum("bij,bki->jbk", a, b), c), (2, N, N), (2, N, N), (2, N, 2)),
    "reshaped": (lambda a, b, c: (a @ b).reshape(8, 1, 16, N) @ c, SQUARE, SQUARE, TALL),
    "scaled": (lambda a, b, c: -(a @ b / 3).T * 2 @ c, SQUARE, SQUARE, TALL),
    "scaled by one": (lambda a, b, c: (1.0 * a @ b / 1.0) @ (c * 1.0), SQUARE, SQUARE, TALL),
    "negated twice": (lambda a, b, c: jnp.negative(-a) @ b @ c, SQUARE, SQUARE, TALL),
    "mean": (lambda a, b, bias: (a @ b + bias).mean(0), SQUARE, SQUARE, VECTOR),
    "square": (lambda a, b: jnp.square(a[:, :, None] * b[:, None]).sum((1, 2)), SQUARE, SQUARE),
    "distributed": (lambda w, a, b, x: x @ (w - a @ b / 16).T, SQUARE, (N, 32), (32, N), (1, N)),
    "diag": (lambda w, x: jnp.diag(w) @ x, VECTOR, SQUARE),
    "trace": (lambda a, b: jnp.trace(a @ b), SQUARE, SQUARE),
    "diagonal": (lambda a, b: jnp.diagonal(a @ b, axis1=1, axis2=2), (2, N, N), (2, N, N)),
    "eye": (lambda a, b, x: (jnp.eye(N) - a @ b) @ x, TALL, WIDE, SQUARE),
    "slice": (lambda a, b: jax.nn.softmax(a @ b)[5:20:4, :7], SQUARE, SQUARE),
    "dynamic slice": (lambda a, b, i: lax.dynamic_slice_in_dim(jnp.tanh(a @ b), i * 3, 4, 1), SQUARE, SQUARE, places()),
    "gather": (lambda a, b, i: jnp.tanh(a @ b)[i * 2 - 30], SQUARE, SQUARE, places(2, 3)),
    "gather by row": (lambda a, b, i: (a @ b)[jnp.arange(N), i], SQUARE, SQUARE, places(N)),
    "gather by column": (lambda a, b, i: (a @ b)[i, jnp.arange(N)], SQUARE, SQUARE, places(N)),
    "gather by pairs": (lambda a, b, v, i, j: (a @ b + v)[i, j * 2], SQUARE, SQUARE, VECTOR, places(48), places(48)),
    "product before gather": (lambda a, b, i: a[i] @ b, WIDE, SQUARE, places(512)),
    "product after scatter": (lambda x, w, i: jax.ops.segment_sum(x @ w, i, 8), (512, N), SQUARE, places(512)),
    "product before scatter": (lambda x, w, i: jax.ops.segment_sum(x, i, 512) @ w, (8, N), SQUARE, places(8)),
    "one-hot": (lambda table, i: jax.nn.one_hot(i * 2 - 30, N) @ table, SQUARE, places(2, 32)),
    "one-hot rows": (cross_entropy, SQUARE, (N, 1024), places(N)),
    "sums of pairs": (lambda a, b, w: (a[:, None] + b) @ w, SQUARE, SQUARE, SQUARE),
    "reflection": (lambda v, x: (jnp.eye(N) - 2 * jnp.outer(v, v)) @ x, VECTOR, SQUARE),
    "selected": (lambda h, w, i: jnp.where(i[:, None] == jnp.arange(1024), h @ w, 0).sum(1), SQUARE, (N, 1024), places(N)),
    "concatenation": (lambda a, b, w: jnp.hstack([a, jnp.tile(b, (N, 1))]) @ w, TALL, (1, N), (N + THIN, N)),
}  # fmt: skip


@pytest.mark.parametrize("name", GAINS)
def test_most_of_the_work_goes(name):
    assert_gains(lowered(*GAINS[name]), 4)


@pytest.mark.parametrize(("name", "dtype"), [("chain", "bfloat16"), ("one-hot", "float16"), ("slice", "float16")])
def test_16_bit_floats_gain_where_that_is_safe(name, dtype):
    text = lowered(*GAINS[name], dtype=dtype)
    assert 4 * flops(optimized(text)) <= flops(text)


def test_products_with_one_operand_factor():
    assert_gains(lowered(lambda x, a, b, c: x @ a + c - x @ b, (512, N), SQUARE, SQUARE, VECTOR), 1.8)


def test_a_chain_of_twenty_gets_the_best_order():
    sizes = [random.Random(seed).randint(100, 1000) for seed in range(21)]

    @functools.cache
    def least(i, j):
        return min((least(i, k) + least(k, j) + 2 * sizes[i] * sizes[k] * sizes[j] for k in range(i + 1, j)), default=0)

    text = lowered(lambda *each: functools.reduce(jnp.matmul, each), *itertools.pairwise(sizes))
    assert flops(optimized(text)) == least(0, 20)


def test_without_fast_math_floats_keep_their_order_and_integers_do_not():
    assert flops(optimized(text := lowered(*GAINS["chain"]), fast_math=False)) == flops(text)
    assert_gains(lowered(*GAINS["chain"], dtype="int32"), 4, fast_math=False)
    assert_gains(lowered(*GAINS["slice"]), 4, fast_math=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y, m: ((x[:, None] - y) ** 2).sum(-1),
        lambda x, y, m: jnp.einsum("ijd,de,ije->ij", x[:, None] - y, m, x[:, None] - y),
        lambda x, y, m: jnp.square(x @ y.T - (x + 1e-4) @ y.T).sum(),
        lambda x, y, m: (x + 1e3 - (x + 1e3).mean(0)).T @ (x + 1e3 - (x + 1e3).mean(0)),
    ],
)
def test_no_square_of_a_difference_is_expanded(function):
    text = lowered(lambda x, y, m: function(x + 4, x + 4 + y / 100, m), (N, 16), (N, 16), (16, 16))
    assert measure([text, optimized(text)], "xla", 0)[1].error < 1e-2


def precisions(text):
    return [re.findall("HIGHEST|$", line)[0] for line in text.splitlines() if "dot_general" in line]


def test_precision_holds_for_what_replaces_a_product():
    precise = functools.partial(jnp.matmul, precision="highest")
    after = assert_gains(lowered(lambda a, b, c: precise(precise(a, b), c), SQUARE, SQUARE, TALL), 4)
    assert precisions(after) == ["HIGHEST"] * 2
    mixed = lowered(lambda a, b, c: precise(a, b) @ c, SQUARE, SQUARE, TALL)
    assert (flops(optimized(mixed)), precisions(optimized(mixed))) == (flops(mixed), ["HIGHEST", ""])
    both = lowered(lambda a, b: (precise(a, b), a @ b), VECTOR, VECTOR)
    assert "HIGHEST" in precisions(optimized(both))


def test_a_product_that_is_summed_in_a_wider_type_is_cut_but_not_distributed():
    wide = functools.partial(jnp.matmul, preferred_element_type="int32")
    text = lowered(lambda w, a, b, x: wide(x, w + a @ b), SQUARE, TALL, WIDE, (1, N), dtype="int8")
    assert flops(optimized(text)) == flops(text)
    assert_gains(lowered(lambda a, b: wide(a, b)[3], SQUARE, SQUARE, dtype="int8"), 4)


def test_a_sharded_product_stays():
    text = lowered(*GAINS["chain"]).replace("DEFAULT] :", 'DEFAULT] {mhlo.sharding = "{replicated}"} :', 1)
    assert flops(after := optimized(text)) == flops(text)
    assert after.count("mhlo.sharding") == 1


def test_dynamic_shapes_are_left_while_the_rest_is_optimized():
    after = optimized("""
    func.func @main(%x: tensor<?x128xf32>, %a: tensor<128x128xf32>, %b: tensor<128x128xf32>, %v: tensor<128xf32>) -> tensor<?xf32> {
      %0 = stablehlo.dot %a, %b : (tensor<128x128xf32>, tensor<128x128xf32>) -> tensor<128x128xf32>
      %1 = stablehlo.dot %0, %v : (tensor<128x128xf32>, tensor<128xf32>) -> tensor<128xf32>
      %2 = stablehlo.dot %x, %1 : (tensor<?x128xf32>, tensor<128xf32>) -> tensor<?xf32>
      return %2 : tensor<?xf32>
    }""")
    assert "-> tensor<128x128xf32>" not in after
    assert "stablehlo.dot %arg0" in after


def test_the_best_order_stays_as_it_is():
    text = lowered(lambda a, b, c: a @ (b @ c), SQUARE, SQUARE, TALL)
    assert optimized(text) == eggfold.optimize(text).text


@pytest.mark.parametrize("x", ["0.0", "-0.0", "0.1"])
def test_constants_that_fast_math_makes_equal_do_not_stop_the_rest(x):
    def function(a, b, c):
        u, v, w = (jnp.full(N, each) + jnp.arange(N) * each for each in (float(x), 0.7, -1e-3))
        return a @ b @ c, (u * v * w).sum() - (u * (v * w)).sum(), -(a * 0).sum(0) * float(x)

    text = lowered(function, SQUARE, SQUARE, TALL)
    assert 4 * flops(optimized(text)) <= flops(text)


CONSTANTS_BESIDE = {
    "zeros of both signs": lambda x: x[0, :4] * (jnp.array([[1.0, 0, 0, 0]]) * -2).sum(0),
    "a quotient of splats": lambda x: x * (jnp.full(SQUARE, 0.01) / 2560),
}


@pytest.mark.parametrize("name", CONSTANTS_BESIDE)
def test_constants_that_are_found_twice_cost_no_round(name):
    text = lowered(lambda a, b, c, x: (a @ b @ c, CONSTANTS_BESIDE[name](x).sum()), SQUARE, SQUARE, TALL, SQUARE)
    report = eggfold.optimize(text, cost="tensor", fast_math=True).report
    assert (report.rounds, 4 * report.flops[1] <= report.flops[0]) == (2, True)


@pytest.mark.parametrize(
    ("disable", "stop"), [([], "saturated"), (["transpose-float", "tensor/tangents"], "node limit")]
)
def test_layouts_that_all_equal_each_other_do_not_run_away(disable, stop):
    def function(x):
        zeros = jnp.zeros((8, 8, 2)).transpose(2, 0, 1).transpose(1, 0, 2)
        return jnp.tensordot(zeros, x, (0, 0)) - jnp.tensordot(zeros, -jnp.ones(8), (0, 0))

    report = eggfold.optimize(lowered(function, (8,)), cost="tensor", fast_math=True, disable=disable).report
    assert (report.stop_reason, report.nodes < 30_000) == (stop, True)


def test_the_norm_of_a_product_that_cancels_is_not_taken_from_its_gram_matrix():
    def function(s, w):
        s = jnp.concatenate([s[:8], s[:8] * (1 + 1e-3)])
        return ((jnp.concatenate([w, -w], 1) @ s) ** 2).mean(1)

    text = lowered(function, (8, 1024), (512, 8))
    assert measure([text, optimized(text)], "xla", 0)[1].error < 1e-2


def test_a_factor_goes_into_the_weights_of_a_loop():
    def function(t, policy, reward):
        step = lambda _, v: (policy * (reward + 0.5 * jnp.einsum("ast,t->sa", t, v))).sum(1)  # noqa: E731
        return lax.fori_loop(0, 30, step, jnp.zeros(N))

    assert_gains(lowered(function, (6, N, N), (N, 6), (N, 6)), 3)


OUTPUTS = {
    "right": (lambda h, w: h @ w, True),
    "left": (lambda h, w: w.T @ h.T, True),
    "with a bias": (lambda h, w: jnp.tanh(2 * (h @ w) + w[0]).reshape(2, -1).T, True),
    "needed twice": (lambda h, w: (y := h @ w) * y.sum(), False),
}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("name", OUTPUTS)
def test_a_product_on_each_output_of_a_scan_is_made_once(name, reverse):
    output, moves = OUTPUTS[name]

    def function(xs, w):
        return lax.scan(lambda h, x: (h := jnp.tanh(h + x), output(h, w)), xs[0], xs, reverse=reverse)

    text = lowered(function, (50, 2, 64), (64, 48))
    after = optimized(text, fast_math=False)
    assert (after.rindex("dot_general") > after.rindex("stablehlo.return") and "call" not in after) == moves
    assert measure([text, after], "xla", 0)[1].error < 1e-5


def test_weights_that_are_fixed_several_calls_up_are_multiplied_once():
    text = (ROOT / "examples/tensor_algebra/fixed_weights.mlir").read_text()
    assert 1.9 * flops(optimized(text)) <= flops(text)
    assert flops(optimized(text, disable=["tensor"])) == flops(text)
    varying = text.replace("util.global private", "util.global public mutable")
    assert flops(optimized(varying)) == flops(varying)


@pytest.mark.parametrize("seed", range(12 * SCALE))
def test_any_extraction_computes_the_same_on_whole_numbers(seed):
    assert difference(seed) is None


def zero_products(x, y, i):
    zeros = x @ jnp.zeros((12, 2), x.dtype)
    tall = y @ zeros.T
    return zeros.T @ (zeros @ (tall.T @ tall))[:, i]


def slices_of_zeros(x, y, i):
    zeros = x * (y.T * 0)
    return (zeros[i] * x)[:, 0] + zeros[i][:, i[::-1]].sum(1)


@pytest.mark.parametrize("function", [zero_products, slices_of_zeros])
def test_zeros_do_not_run_away(function):
    arguments = [jax.ShapeDtypeStruct(shape, "int32") for shape in ((2, 12), (12, 2), (2,))]
    report = eggfold.optimize(jax.jit(function).lower(*arguments).as_text(), cost="tensor").report
    assert report.stop_reason == "saturated" and report.nodes < 1500


def test_scalars_do_not_join_in_every_order():
    def function(x, k):
        for each in range(6):
            x = x * k[each]
        return x @ x

    report = eggfold.optimize(lowered(function, SQUARE, (6,)), cost="tensor", fast_math=True).report
    assert report.stop_reason == "saturated" and report.nodes < 5000


def peaks(p, x):
    heights, means, widths = p
    return (heights * jnp.exp(-(((x[:, None] - means) / widths) ** 2))).sum(1)


def network(p, x):
    return jax.nn.relu(x @ p[0] + p[1]) @ p[2]


def laplacian(x, w, v):
    return jax.vmap(lambda x: jnp.trace(jax.hessian(lambda x: jnp.tanh(x @ w) @ v)(x)))(x)


def along_directions(x, p, directions):
    return jax.vmap(lambda v: jax.jvp(lambda p: peaks(p, x), (tuple(p + 2),), (tuple(v),))[1])(directions)


def tangent_kernel(x, w, v):
    rows = jax.vmap(jax.grad(lambda w, x: jnp.tanh(x @ w) @ v), (None, 0))(w, x).reshape(len(x), -1)
    return rows @ rows.T


DERIVATIVES = {
    "interleaved parameters": (lambda x, p: jax.jacfwd(lambda p: peaks((p[::3] / p[2::3], p[1::3], p[2::3]), x))(p), (500,), (60,)),
    "forward, by parameter": (lambda x, *p: jax.jacfwd(network)(p, x), (128, 8), (8, 16), (16,), (16,)),
    "reverse, by parameter": (lambda x, *p: jax.jacrev(network)(p, x), (128, 8), (8, 16), (16,), (16,)),
    "of a matrix by a matrix": (lambda x, w: jax.jacfwd(lambda w: x @ w)(w), (32, 64), (64, 8)),
    "laplacian": (laplacian, (64, 32), (32, 64), (64,)),
    "tangent kernel": (tangent_kernel, (64, 32), (32, 64), (64,)),
}  # fmt: skip
PARTS = {
    "pad": (lambda x, w: jnp.pad(x @ w, 2)[:9], (256, 64), (64, 64)),
    "concatenation": (lambda x, w: jnp.tanh(jnp.hstack([x @ w, x, x @ w.T]))[:, 60:132], (256, 64), (64, 64)),
    "scatter": (lambda x, w, i: jax.ops.segment_max(x @ w, i, 1)[:, 3:9], (256, 256), (256, 256), places(256)),
    "set": (lambda x, w: (x @ w).at[100:164].set(x[:64])[90:110], (256, 256), (256, 256)),
    "update": (lambda x, w, i: lax.dynamic_update_slice(x @ w, x[:8], (i, 0))[4:, :16], (256, 256), (256, 256), places()),
}  # fmt: skip


@pytest.mark.parametrize("name", DERIVATIVES)
def test_the_identity_and_outer_products_are_not_multiplied_out(name):
    assert_gains(lowered(*DERIVATIVES[name]), 8)


def test_a_sum_of_broadcast_products_is_a_product():
    after = assert_gains(lowered(along_directions, (500,), (3, 20), (32, 3, 20)), 2)
    assert "32x500x20" not in after


@pytest.mark.parametrize("name", PARTS)
def test_slices_move_into_the_parts_without_fast_math(name):
    assert_gains(lowered(*PARTS[name]), 4, fast_math=False)


@pytest.mark.parametrize("kind", [Derivative, Assembly])
@pytest.mark.parametrize("seed", range(1, 2 * SCALE))
def test_so_does_any_extraction_from_derivatives_and_assembled_tensors(kind, seed):
    assert difference(seed, kind) is None
