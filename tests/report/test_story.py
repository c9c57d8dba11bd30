"""`explain` in the user's terms."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import ROOT, read

import eggfold.jax
from eggfold.cli.main import run
from eggfold.report.expressions import phrase_of
from eggfold.tensor.notation import Phrase

FACTOR = """(rewrite (stablehlo.add t (stablehlo.multiply t a b) (stablehlo.multiply t a c))
                     (stablehlo.multiply t a (stablehlo.add t b c)) :name "factor")"""
X = jax.ShapeDtypeStruct((256, 256), jnp.float32)


def gated(params, x):
    gate = jax.nn.softmax(params["w"])
    return gate * x + gate * jnp.tanh(x)


LINE = gated.__code__.co_firstlineno + 2
TOLD = [
    f"test_story.py:{LINE}: 197 kflop → 131 kflop",
    f"line {LINE}: return gate * x + gate * jnp.tanh(x)",
    "`gate * x + gate * t1` became `gate * (x + t1)`",
    "where t1 is the tanh at ",
    "by the rule factor",
]


@pytest.fixture
def options(tmp_path):
    (tmp_path / "factor.egg").write_text(FACTOR)
    (tmp_path / "flops.toml").write_text("default = 0\n[machine]\nflop = 1")
    return {"rules": [tmp_path / "factor.egg"], "cost": tmp_path / "flops.toml", "default_rules": False}


def test_a_function_is_explained_by_its_lines_and_names(options):
    told = eggfold.jax.jit(gated, **options).explain({"w": X}, X)
    assert [part for part in TOLD if part not in told] == [] and repr(told) == told


def test_so_is_a_file_with_locations(options, tmp_path, capsys):
    (path := tmp_path / "in.mlir").write_text(jax.jit(gated).lower({"w": X}, X).as_text(debug_info=True))
    flags = ["--no-default-rules", "--rules", str(options["rules"][0]), "--cost", str(options["cost"])]
    assert run(["explain", str(path), *flags]) == 0
    told = capsys.readouterr().out
    assert [part for part in TOLD if part not in told] == []


def test_a_file_without_locations_is_explained_by_its_own_lines(capsys):
    example = ROOT / "examples/tensor_algebra/stablehlo"
    assert run(["explain", f"{example}.mlir", "--rules", f"{example}.egg", "--cost", "latency"]) == 0
    told = capsys.readouterr().out
    assert "stablehlo.mlir:9: 72 kflop → 28 kflop" in told and "became `%a @ (%b @ %c)`" in told


def sorts_and_multiplies(a, b):
    ordered = jax.lax.sort(a[:8])
    return ordered, (a @ b).T @ b


def test_it_starts_with_the_costliest_lines_and_why_they_stayed():
    told = eggfold.jax.jit(sorts_and_multiplies, fast_math=True).explain(X, X).splitlines()
    first = sorts_and_multiplies.__code__.co_firstlineno
    assert re.search(rf":{first + 2}: \d+% of the cost; its dot_general stayed: .* gain too little", told[0])
    assert re.search(rf":{first + 1}: \d+% of the cost; its sort stayed: no other form", told[2])
    assert told[3].strip() == "ordered = jax.lax.sort(a[:8])" and "nothing changed" in told[-1]


def long_chain(first_matrix, second_matrix, third_matrix, vector):
    inner = first_matrix @ second_matrix @ third_matrix
    outer = inner @ second_matrix @ first_matrix @ third_matrix
    return outer @ vector


def test_a_long_expression_is_written_in_steps_with_the_users_names():
    told = eggfold.jax.jit(long_chain, fast_math=True).explain(X, X, X, jax.ShapeDtypeStruct((256,), jnp.float32))
    assert "\n  where inner = (first_matrix @ second_matrix) @ third_matrix\n" in told
    steps = re.findall(r"where (\w+) = (.*)", told)
    old, new = re.search("`(.*)` became `(.*)`", told).groups()
    random = np.random.default_rng(0)
    names = {f"{each}_matrix": random.normal(size=(4, 4)) for each in ("first", "second", "third")}
    names["vector"] = random.normal(size=4)
    for name, text in steps:
        names[name] = eval(text, names)
    for text in (old, new):
        np.testing.assert_allclose(eval(text, names), long_chain(*list(names.values())[:4]))


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, v: (a - (b - a)) @ (b @ a.T) / (a * -(b + 2)),
        lambda a, b, v: jnp.einsum("ji,kj->ik", a, b) + v[:, None] * v,
        lambda a, b, v: jnp.einsum("ij,ij->j", a, b) + jnp.einsum("ji,j->i", a, v) + v @ a,
        lambda a, b, v: jnp.einsum("bij,bkj->bik", a.reshape(2, 4, 2), b.reshape(2, 4, 2)).transpose(1, 0, 2),
        lambda a, b, v: jnp.einsum("jib,bkj->bik", a.reshape(2, 4, 2), b.reshape(2, 4, 2)).sum((0, 2)),
        lambda a, b, v: jnp.concatenate([a[1:3], jax.lax.slice(b, (0, 0), (4, 4), (2, 1))]).max(1) + a.sum(),
        lambda a, b, v: jax.lax.select(a <= b, jnp.exp(a), b + jax.lax.broadcasted_iota(jnp.float32, (4, 4), 0)),
    ],
)
def test_what_is_written_means_what_the_ops_do(function):
    random = np.random.default_rng(0)
    given = {
        name: random.normal(size=shape).astype(np.float32) for name, shape in (("a", (4, 4)), ("b", (4, 4)), ("v", 4))
    }
    program = read(jax.jit(function, keep_unused=True).lower(*given.values()).as_text())
    (body,) = program.root.regions[0][0].ops[0].regions[0]
    phrases = dict(zip(body.args, map(Phrase, given), strict=True))
    with program.inside():
        for op in body.ops[:-1]:
            phrases[op.results[0]] = phrase_of(op, [phrases[each] for each in op.operands])
    written = eval(phrases[body.ops[-1].operands[0]].text, {**vars(np), **given})
    np.testing.assert_allclose(written, function(**given), rtol=1e-4)
