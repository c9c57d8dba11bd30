"""A result's memory and work are bounded by its input's, and only work that is done once is priced so."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import ROOT, eggfold_command, ops_named, read

import eggfold
import eggfold.jax
from eggfold.extract.memory import peak_memory

TENSOR = (ROOT / "extract/costs/tensor.toml").read_text()
LOOP = ROOT / "tests/faults/memory_loop.mlir"


def shaped(*shape, dtype="float32"):
    return jax.ShapeDtypeStruct(shape, dtype)


def normal(*shape, dtype="float32"):
    return jnp.asarray(np.random.default_rng(sum(shape)).standard_normal(shape), dtype)


def text_of(function, *arguments):
    return jax.jit(function).lower(*arguments).as_text()


def peak_on_xla(jitted, *arguments):
    sizes = jitted.lower(*arguments).compile().memory_analysis()
    return sizes.argument_size_in_bytes + sizes.output_size_in_bytes + sizes.temp_size_in_bytes


def nearest(queries, table):
    return jax.lax.map(lambda query: jnp.argmax(table @ query), queries)


def simulate(state, probe):
    return jax.lax.scan(lambda state, _: (jnp.tanh(state), state @ probe), state, length=100_000)[1]


def many_tables(queries, tables):
    """Each batched product fits alone, and all together do not."""
    return jax.lax.map(lambda query: sum(jnp.max(table @ query) for table in tables), queries)


def picked_scores(queries, table, picks):
    """Batched, the scores fit, but not with the copy that the loop takes of them."""
    scores = jax.lax.map(lambda query: table @ query, queries)
    return scores @ (picks[:, None] == jnp.arange(len(table))).astype(scores.dtype).T


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (nearest, (shaped(100_000, 128), shaped(100_000, 128))),
        (simulate, (shaped(4096), shaped(4096, 64))),
        (many_tables, (shaped(2000, 16), [shaped(2000, 16)] * 6)),
        (nearest, (shaped(100_000, 4096, dtype="float16"), shaped(16, 4096, dtype="float16"))),
        (picked_scores, [shaped(*shape, dtype="int32") for shape in ((1000, 4), (32768, 4), (16,))]),
    ],
)
def test_a_loop_that_bounds_memory_still_does(function, arguments):
    old, new = (peak_on_xla(jit(function), *arguments) for jit in (jax.jit, eggfold.jax.jit))
    assert new <= max(2 * old, old + 32e6)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: ((x[:, None] - y) ** 2).sum(-1),
        lambda x, y: jnp.tanh(x @ y.T).sum(0),
        lambda x, y: jnp.tanh(x @ y.T) @ y + jnp.tanh(x @ y.T) @ x,
        lambda x, y: sum(jnp.tanh((x + k) @ y.T) @ y for k in range(1, 4)),
        lambda x, y: jax.nn.one_hot(x[:, 0].astype(int), 4000) @ y,
        lambda x, y: jax.lax.fori_loop(0, 5, lambda _, z: jnp.tanh(z @ y.T) @ y, x),
    ],
)
def test_the_estimate_is_near_that_of_xla(function):
    arguments = shaped(4000, 16), shaped(4000, 16)
    parsed = read(text_of(function, *arguments))
    with parsed.inside():
        assert peak_memory(parsed) == pytest.approx(peak_on_xla(jax.jit(function), *arguments), rel=0.2, abs=1e6)


def test_a_scan_in_bf16_stacks_nothing_larger_as_xla_converts_the_whole_stack_at_each_step():
    def function(state, rows, probe):
        return jax.lax.scan(lambda state, row: (jnp.tanh(state + row), state @ probe), state, rows)[1]

    text = text_of(function, *(shaped(*shape, dtype="bfloat16") for shape in ((512,), (1000, 512), (512,))))
    updates = ops_named(eggfold.optimize(text, cost="tensor").text, "stablehlo.dynamic_update_slice")
    assert [op.results[0].type.shape for op in updates] == [(1000,)]


def test_a_gain_that_fits_is_kept_beside_one_that_does_not():
    def both(queries, table, a, v):
        return nearest(queries, table), a @ a @ a @ v

    text = text_of(both, shaped(8000, 16), shaped(8000, 16), shaped(1500, 1500), shaped(1500))
    result = eggfold.optimize(text, cost="tensor", fast_math=True)
    assert "8000x8000" not in result.text and "-> tensor<1500x1500xf32>" not in result.text


def test_a_cost_file_can_allow_more(tmp_path):
    (tmp_path / "roomy.toml").write_text(f"{TENSOR}\n[memory]\nextra = 1e11\n")
    result = eggfold.optimize(LOOP.read_text(), cost=tmp_path / "roomy.toml")
    assert "100000x100000" in result.text and result.report.peak_memory[1] > 4e10


def test_the_peak_is_shown(tmp_path):
    (path := tmp_path / "in.mlir").write_text(text_of(lambda a, v: a @ a @ v, shaped(500, 500), shaped(500)))
    options = ("--cost", "tensor", "--fast-math")
    assert "peak memory 2 MB → 1.01 MB" in eggfold_command("explain", path, *options).stdout
    assert "peak memory (estimated)" in eggfold_command("opt", path, "--stats", *options).stderr


@pytest.mark.parametrize(
    "table",
    [
        lambda: jnp.sin(jnp.arange(256.0)[:, None] * jnp.exp(-jnp.arange(512.0) / 32)),
        lambda: jnp.sin(np.arange(256.0, dtype="f")[:, None] * jnp.asarray(np.arange(512.0, dtype="f"))),
        lambda: jax.lax.fori_loop(0, 3, lambda _, x: x * x, normal(256, 512)),
    ],
    ids=["iota", "broadcasts", "loop"],
)
def test_a_table_that_xla_does_not_fold_is_not_multiplied_whole(table):
    weights = normal(512, 512)
    result = eggfold.optimize(text_of(lambda i: table()[i] @ weights, jnp.int32(3)), cost="tensor").text
    assert [op.results[0].type.text.count("256") for op in ops_named(result, "stablehlo.dot_general")] == [0]


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_new_product_of_constants_is_folded(dtype):
    a, b, x = (5 * normal(*shape, dtype=dtype) for shape in ((200, 300), (100, 300), (4, 200)))

    def function(x):
        return (x @ a) @ b.T

    ours = eggfold.jax.jit(function, fast_math=True)
    assert ours.lower(x).as_text().count("dot_general") == 1
    np.testing.assert_allclose(ours(x), function(x), atol=0.1)


def test_one_that_cannot_be_folded_is_not_left_to_xla():
    a, b = normal(300, 300), normal(301, 300)
    text = text_of(lambda x, c, v: ((x @ jnp.tanh(a)) @ b.T, c @ c @ v), shaped(4, 300), shaped(400, 400), shaped(400))
    products = ops_named(eggfold.optimize(text, cost="tensor", fast_math=True).text, "stablehlo.dot_general")
    assert sorted(op.results[0].type.shape for op in products) == [(4, 300), (4, 301), (400,), (400,)]


@pytest.mark.parametrize("platform", ["gpu", "tpu"])
def test_on_an_unmeasured_platform_no_rewrite_adds_bytes_even_beside_a_gain(platform, tmp_path):
    def function(x, a, b, c, v):
        return (x @ a) @ b, c @ c @ v  # `a @ b` first would take half the flops, and move more bytes

    def shapes(cost):
        text = text_of(
            function, shaped(4096, 1024), shaped(1024, 3072), shaped(3072, 16384), shaped(8192, 8192), shaped(8192)
        )
        products = ops_named(eggfold.optimize(text, cost=cost, fast_math=True).text, "stablehlo.dot_general")
        return sorted(op.results[0].type.shape for op in products)

    unbounded = (ROOT / f"extract/costs/tensor-{platform}.toml").read_text().replace("bytes = 1\n", "")
    (tmp_path / "unbounded.toml").write_text(unbounded)
    assert (1024, 16384) in shapes(tmp_path / "unbounded.toml")
    assert shapes(f"tensor-{platform}") == [(4096, 3072), (4096, 16384), (8192,), (8192,)]


def test_the_copy_that_a_new_product_makes_of_its_operand_counts():
    def outer_products(state, rows):
        def step(carried, row):
            state = jnp.tanh(carried[0] + row)
            return (state, carried[1] - state[..., None] * row), None

        return jax.lax.scan(step, (state, jnp.ones((*state.shape, 16))), rows)[0][1]

    arguments = shaped(512, 512, 16), shaped(16, 16)
    before = peak_on_xla(jax.jit(outer_products), *arguments)
    assert peak_on_xla(eggfold.jax.jit(outer_products, fast_math=True), *arguments) <= 2 * before
