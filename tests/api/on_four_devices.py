"""Run by test_jax_sharding.py, since the number of devices is set once for a process. Prints what each case gave."""

import json
import re
from collections import Counter
from functools import partial

import jax
import jax.numpy as jnp
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import eggfold.jax

jax.config.update("jax_num_cpu_devices", 4)

COLLECTIVE = re.compile(r" (all-gather|all-reduce|all-to-all|collective-permute|reduce-scatter)(?:-start)?\(")
LINE = jax.make_mesh((4,), ("x",), axis_types=(AxisType.Auto,))
GRID = jax.make_mesh((2, 2), ("x", "y"), axis_types=(AxisType.Auto,) * 2)
EXPLICIT = jax.make_mesh((4,), ("x",), axis_types=(AxisType.Explicit,))
HIDDEN, WEIGHTS = (4, 8, 128, 256), (256, 4096)


def on(*spec, mesh=LINE):
    return NamedSharding(mesh, P(*spec))


def shapes(hidden=None, weights=None):
    return [jax.ShapeDtypeStruct(size, jnp.float32, sharding=s) for size, s in ((HIDDEN, hidden), (WEIGHTS, weights))]


def model(hidden, weights):
    return (hidden @ weights)[:, :, -1]


def mapped(f, mesh=LINE, **axes):
    return jax.shard_map(f, mesh=mesh, in_specs=(P("x"), P()), out_specs=P("x"), **axes)


def constrained_later(jit):
    return jax.jit(lambda *args: jax.lax.with_sharding_constraint(jit(model)(*args), on(None, "x")))


def two_uses(rows, columns, shared):
    """Each exponential takes the sharding of its user, so one for both would have to be moved."""
    return rows * jnp.exp(jnp.sin(shared)), columns * jnp.exp(jnp.sin(shared))


def with_gspmd(jit):
    with jax._src.config.use_shardy_partitioner(False):
        return jit(model).lower(*SPLIT).compile()


def under_mesh(jit):
    with jax.set_mesh(EXPLICIT):
        return jit(model).lower(*shapes(on(None, "x", mesh=EXPLICIT), on(mesh=EXPLICIT))).compile()


SPLIT, WHOLE, ROWS = shapes(on(None, "x"), on()), shapes(on(), on()), shapes(on("x"), on())
TILED = shapes(on("x", "y", mesh=GRID), on(mesh=GRID))
SQUARES = [jax.ShapeDtypeStruct((512, 512), jnp.float32, sharding=s) for s in (on("x"), on(None, "x"), on())]
CASES = {
    "arguments": lambda jit: jit(model).lower(*SPLIT),
    "in_shardings": lambda jit: jit(model, in_shardings=(on(None, "x"), on())).lower(*shapes()),
    "out_shardings": lambda jit: jit(model, out_shardings=on(None, "x")).lower(*WHOLE),
    "enclosing jit": lambda jit: jax.jit(lambda h, w: jit(model)(2 * h, w)).lower(*SPLIT),
    "inline": lambda jit: constrained_later(partial(jit, inline=True)).lower(*WHOLE),
    "later constraint": lambda jit: constrained_later(jit).lower(*WHOLE),
    "equal ops": lambda jit: jit(two_uses).lower(*SQUARES),
    "loop": lambda jit: jit(lambda h, w: jax.lax.map(lambda x: (x @ w)[:, -1], h)).lower(*SPLIT),
    "partly manual": lambda jit: jit(mapped(model, GRID, axis_names={"x"})).lower(*TILED),
    "inside partly manual": lambda jit: jax.jit(mapped(jit(model), GRID, axis_names={"x"})).lower(*TILED),
    "explicit": under_mesh,
    "gspmd": with_gspmd,
    "gains: replicated": lambda jit: jit(model).lower(*WHOLE),
    "gains: replicated or uncommitted": lambda jit: jit(model).lower(*shapes(on())),
    "gains: around shard_map": lambda jit: jit(mapped(jax.jit(model))).lower(*ROWS),
    "gains: around shard_map, in a jit": lambda jit: jax.jit(lambda *a: jit(mapped(model))(*a)).lower(*ROWS),
    "gains: inside shard_map": lambda jit: jax.jit(mapped(jit(model))).lower(*ROWS),
}


def summary(stage):
    compiled = stage.compile() if isinstance(stage, jax.stages.Lowered) else stage
    collectives = Counter(COLLECTIVE.findall(compiled.as_text()))
    return [str(compiled.output_shardings), collectives, compiled.cost_analysis()["flops"]]


if __name__ == "__main__":
    print(
        json.dumps({name: [summary(case(jit)) for jit in (jax.jit, eggfold.jax.jit)] for name, case in CASES.items()})
    )
