"""Convolutions, poolings, short axes and remainders as elementwise ops: what goes, what stays, and what they compute."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import window_programs
from jax import lax
from jax_judges import judge_flops
from support import SCALE

import eggfold
import eggfold.jax
from eggfold.verify.measure.backends import compile_for

SLOW = ("convolution", "reduce_window", "select_and_scatter", "reduce", "dot_general", "remainder")
IMAGES, DEPTHWISE = (2, 24, 24, 16), (3, 3, 1, 16)


def lowered(function, *shapes, dtype="float32"):
    arguments = [jax.ShapeDtypeStruct(each, dtype) if isinstance(each, tuple) else each for each in shapes]
    return jax.jit(function, keep_unused=True).lower(*arguments).as_text()


def optimized(text, cost="tensor", fast_math=True, **options):
    return eggfold.optimize(text, cost=cost, fast_math=fast_math, **options).text


def results(text, arguments):
    return compile_for("xla", text, "main")(arguments)()


def convolve(x, k, stride=1):
    numbers, groups = ("NHWC", "HWIO", "NHWC"), x.shape[3] // k.shape[2]
    return lax.conv_general_dilated(x, k, (stride, stride), "SAME", None, None, numbers, groups)


def pool(x, size=2, op=lax.max):
    return lax.reduce_window(x, -np.inf if op is lax.max else 0.0, op, (1, size, size, 1), (1, 2, 2, 1), "SAME")


def gradient(function):
    return jax.grad(lambda *arguments: (function(*arguments) ** 2).sum())


GOES = {
    "depthwise": ("convolution", convolve, IMAGES, DEPTHWISE),
    "its gradient, strided": ("convolution", gradient(lambda x, k: convolve(x, k, 2)), IMAGES, DEPTHWISE),
    "pooling's gradient": ("select_and_scatter", gradient(lambda x: pool(x, 3)), IMAGES),
    "short sum": ("reduce", lambda x: (x * x).sum(-1), (4096, 3)),
    "short product": ("dot_general", jnp.matmul, (512, 4, 4), (512, 4, 4)),
    "remainder": ("remainder", lambda x: x % 9.6, (8192,)),
}


def test_a_last_axis_of_one_element_goes_from_a_reduction_and_from_what_it_reads():
    text = lowered(lambda a, b: jax.nn.logsumexp(a[..., None] + b, 1), (200, 300), (300, 1))
    result = eggfold.optimize(text, cost="tensor")
    assert result.report.stop_reason == "saturated"
    assert not re.search("(reduce|exponential|subtract).*200x300x1x", result.text)
    arguments = [np.random.default_rng(0).normal(size=each).astype(np.float32) for each in ((200, 300), (300, 1))]
    np.testing.assert_allclose(results(result.text, arguments), results(text, arguments), rtol=1e-5)


@pytest.mark.parametrize("name", GOES)
def test_a_slow_op_goes_on_a_cpu_and_stays_on_a_gpu(name):
    op, *program = GOES[name]
    text = lowered(*program)
    assert f"stablehlo.{op}" not in optimized(text)
    assert f"stablehlo.{op}" in optimized(text, cost="tensor-gpu")


def test_a_dense_convolution_stays():
    text = lowered(convolve, (2, 24, 24, 32), (3, 3, 32, 32))
    assert "stablehlo.slice" not in optimized(text)


def test_an_outer_product_is_applied_an_axis_at_a_time():
    text = lowered(lambda x, g: jax.scipy.signal.convolve2d(x, jnp.outer(g, g) / g.sum(), "valid"), (128, 128), (7,))
    after = optimized(text)
    assert "convolution" not in after
    assert after.count("stablehlo.multiply") < 20


def test_pairs_with_a_short_last_axis_are_computed_in_planes():
    def energies(x):
        return jnp.exp(-((jnp.floor(x[:, None] - x) + x) ** 2).sum(-1))

    after = optimized(lowered(gradient(energies), (256, 3)))
    assert "256x256x3x" not in after
    assert "<65536x" not in after  # XLA does not vectorize a broadcast that is reshaped


def test_a_pad_and_a_scale_join_a_convolution():
    def function(x, k, s):
        return lax.conv(lax.pad(x, 0.0, [(0, 0, 0)] * 2 + [(1, 1, 0)] * 2), k, (1, 1), "VALID") * s[:, None, None]

    def without_the_large_ops(op):
        return 1000 if op.name in ("stablehlo.pad", "stablehlo.multiply") and op.elements > 5000 else 1

    after = optimized(lowered(function, (8, 8, 16, 16), (32, 8, 3, 3), (32,)), without_the_large_ops)
    assert "pad = [[1, 1], [1, 1]]" in after
    assert "tensor<32x8x3x3xf32>\n" in next(line for line in after.splitlines(True) if "multiply" in line)


@pytest.mark.parametrize("is_inside", [False, True])
def test_no_scale_joins_a_kernel_that_takes_differences_or_is_tiny(is_inside):
    """The difference of two near numbers is exact, and that of their products with a scale is not."""

    def function(x, k, s):
        scaled = [(np.float32([1, -1]).reshape(1, 2, 1, 1), s), (k, s * 1e-30)]
        return [convolve(x * by, each) if is_inside else convolve(x, each) * by for each, by in scaled]

    def without_large_products(op):
        return 1000 if op.name == "stablehlo.multiply" and op.elements > 100 else 1

    after = optimized(lowered(function, (1, 16, 16, 1), (1, 2, 1, 1), ()), without_large_products)
    assert len(re.findall(r"multiply .* : tensor<1x16x16x1xf32>", after)) == 2


def test_no_scale_of_narrow_integers_joins_a_kernel_whose_sum_is_wider():
    def function(x, k, s):
        return lax.conv(x * s, k, (4, 4), "VALID", preferred_element_type="int32")

    rng = np.random.default_rng(0)
    arguments = [rng.integers(-99, 99, each, "int8") for each in ((8, 8, 64, 64), (1, 8, 1, 1), (8, 1, 1))]
    text = lowered(function, *arguments)
    after = optimized(text, lambda op: 1000 if op.name == "stablehlo.multiply" and op.elements > 100 else 1)
    np.testing.assert_array_equal(results(after, arguments)[0], results(text, arguments)[0])


def test_a_kernels_gradient_is_made_a_few_features_at_a_time():
    text = lowered(jax.grad(lambda k, x: jnp.vdot(convolve(x, k), x)), (3, 3, 1, 96), (2, 12, 12, 96))
    assert optimized(text).count("batch_group_count = 32") == 3


def test_without_fast_math_only_what_adds_nothing_up_is_unrolled():
    def function(x, k):
        return gradient(pool)(x), gradient(lambda x: pool(x, 3))(x), pool(x, op=lax.add), convolve(x, k)

    after = optimized(lowered(function, IMAGES, DEPTHWISE), random_cost(0), fast_math=False, rules=["tensor"])
    assert [after.count(f"stablehlo.{op}") for op in SLOW[:3]] == [1, 1, 1]


@pytest.mark.parametrize("size", [2, 3])
def test_a_poolings_gradient_goes_where_it_went_among_nans_and_infinities(size):
    rng = np.random.default_rng(0)
    x, g = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1], IMAGES), rng.integers(-9, 9, (2, 12, 12, 16))
    arguments = [each.astype("float32") for each in (x, g)]
    text = lowered(lambda x, g: jax.vjp(lambda x: pool(x, size), x)[1](g), *arguments)
    after = optimized(text, fast_math=size > 2)
    assert "select_and_scatter" not in after
    assert results(after, arguments)[0].tobytes() == results(text, arguments)[0].tobytes()


def test_a_sum_of_the_result_does_not_make_xla_store_every_tap():
    def function(x, k):
        return jnp.tanh(convolve(x, k)).mean((1, 2))

    arguments = [jax.ShapeDtypeStruct(each, "float32") for each in (IMAGES, DEPTHWISE)]
    old, new = (jit(function).lower(*arguments).compile() for jit in (jax.jit, eggfold.jax.jit(fast_math=True)))
    assert "convolution" not in new.as_text().replace("conv_general", "")
    assert new.memory_analysis().temp_size_in_bytes < 3 * 4 * np.prod(IMAGES)
    assert not judge_flops(old, new)


@pytest.mark.parametrize(
    ("modulus", "dtype"), [(9.6, "float32"), (-2 * np.pi, "float32"), (0.01, "float32"), (3, "float16")]
)
def test_a_remainder_has_the_bits_of_fmod_however_large_the_number(modulus, dtype):
    rng, size = np.random.default_rng(0), np.dtype(dtype).itemsize
    with np.errstate(all="ignore"):
        multiples = (np.dtype(dtype).type(modulus) * np.round(2 ** rng.uniform(0, 40, 4096))).astype(dtype)
        near = [np.nextafter(multiples, np.full_like(multiples, each)) for each in (np.inf, -np.inf)]
        x = np.concatenate([np.frombuffer(rng.bytes(size << 15), dtype), multiples, *near])
        x = np.where(abs(x) < np.finfo(dtype).tiny, np.copysign(0, x), x)  # XLA takes denormals as zeros
        expected = np.fmod(x, np.array(modulus, dtype))
    after = optimized(lowered(lambda x: jnp.fmod(x, modulus), x))
    (found,) = results(after, [x])
    assert "remainder" not in after
    np.testing.assert_array_equal(found, expected)
    assert (np.signbit(found) == np.signbit(expected))[np.isfinite(x)].all()


def random_cost(seed):
    """It shuns the ops that can be unrolled, and chooses at random among the forms that are left."""

    def cost(op):
        noise = np.random.default_rng([seed, op.elements, len(op.name), len(op.operand_types)]).random()
        is_slow = op.name.removeprefix("stablehlo.") in SLOW
        return 1e3 * (op.work.flops + 1e6) if is_slow or op.name == "func.call" else noise

    return cost


@pytest.mark.parametrize("seed", range(8 * SCALE if SCALE > 1 else 3))
def test_random_windows_compute_the_same(seed):
    function, arguments = window_programs.generate(seed)
    text = lowered(function, *arguments)
    after = eggfold.optimize(text, cost=random_cost(seed), fast_math=True, inline=True).text
    for expected, found in zip(results(text, arguments), results(after, arguments), strict=True):
        np.testing.assert_array_equal(found, expected)
