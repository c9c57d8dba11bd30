"""Random JAX programs that give the algebra much to do. Small whole numbers in `f64` keep their arithmetic exact."""

import math
import random
import zlib

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import eggfold
from eggfold.verify.measure.backends import compile_for

SIZES = (1, 2, 2, 3, 4, 6, 12)
MOST_ELEMENTS = 600
MOST_DEGREE = 8  # of a value, as a polynomial in the inputs


class Program:
    def __init__(self, seed, arguments):
        self.random, self.pool, self.arguments = random.Random(seed), [], arguments

    def shape(self, least=0):
        return tuple(self.random.choice(SIZES) for _ in range(self.random.choice([least, 1, 2, 2, 2, 3])))

    def any(self):
        return self.random.choice(self.pool[-3:] if self.random.random() < 0.8 else self.pool)

    def fresh(self, shape, dtype=None):
        return self.arguments(tuple(shape), dtype)

    def like(self, shape):
        same = [x for x, degree in self.pool if x.shape == tuple(shape) and degree == 1]
        return self.random.choice(same) if same and self.random.random() < 0.5 else self.fresh(shape)

    def product(self, x, other=None):
        pick, letters = self.random, "abcdefgh"[: x.ndim]
        sizes = dict(zip(letters, x.shape, strict=True)) | {"y": pick.choice(SIZES), "z": pick.choice(SIZES)}
        own = other or [each for each in sizes if pick.random() < 0.55]
        own = pick.sample(own, len(own))
        kept = [each for each in sizes if each in letters or each in own]
        kept = [each for each in kept if pick.random() < (0.25 if each in letters and each in own else 0.9)]
        formula = f"{letters},{''.join(own)}->{''.join(pick.sample(kept, len(kept)))}"
        first, second = (self.like([sizes[each] for each in own]) for _ in range(2))
        result = jnp.einsum(formula, x, first)
        return result - jnp.einsum(formula, x, second) if pick.random() < 0.2 else result

    def step(self, x):
        pick = self.random
        if not x.ndim:
            return x * self.fresh(self.shape(1))
        axis = pick.randrange(x.ndim)
        size, start = x.shape[axis], pick.randrange(x.shape[axis])
        partial = [each if pick.random() < 0.5 else 1 for each in x.shape]
        divisor = pick.choice([each for each in range(1, x.size + 1) if x.size % each == 0])
        other = pick.choice([each for each in range(x.ndim) if each != axis] or [axis])
        steps = [
            *[lambda: self.product(x)] * 6,
            *[lambda: x @ self.like((x.shape[-1], pick.choice(SIZES)))] * 3,
            lambda: jnp.transpose(x, pick.sample(range(x.ndim), x.ndim)),
            lambda: x.reshape(divisor, -1),
            lambda: x.sum(axis, keepdims=pick.random() < 0.3),
            lambda: x.max(axis),
            lambda: jnp.repeat(jnp.expand_dims(x, axis), pick.choice(SIZES), axis),
            lambda: x + self.like(partial),
            lambda: self.like(x.shape) - x,
            lambda: x * self.like(partial),
            lambda: pick.choice([-x, x * 3, jnp.abs(x), x * 0, x + 0, jnp.where(x > 0, x, 1)]),
            lambda: x / 4 if x.dtype.kind == "f" else x,
            lambda: jnp.expand_dims(x, 0) - jnp.expand_dims(self.like(x.shape), 1),
            lambda: lax.slice_in_dim(x, start, pick.randint(start + 1, size), pick.choice([1, 1, 2]), axis),
            lambda: lax.dynamic_slice_in_dim(x, self.fresh((), "int32"), size - start, axis),
            lambda: jnp.take(x, self.fresh(self.shape()[:2], "int32"), axis, mode="clip"),
            lambda: jnp.take_along_axis(x, self.fresh([*x.shape[:axis], 2, *x.shape[axis + 1 :]], "int32"), axis, mode="clip"),
            lambda: x.at[jnp.arange(len(x)), self.fresh(x.shape[:1], "int32")].get(mode="clip") if x.ndim > 1 else x,
            lambda: jnp.tensordot(jax.nn.one_hot(self.fresh(self.shape()[:2], "int32"), size, dtype=x.dtype), x, (-1, axis)),
            lambda: (jax.nn.one_hot(self.fresh(x.shape[:-1], "int32"), x.shape[-1], dtype=x.dtype) * x).sum(axis),
            lambda: jnp.concatenate(pick.sample([x, self.like(x.shape), self.like(x.shape)], pick.choice([2, 3])), axis),
            lambda: jnp.diag(x) if x.ndim < 3 else x,
            lambda: pick.choice([jnp.trace, jnp.diagonal])(x, pick.choice([0, 0, 1]), axis, other) if axis != other else x,
            lambda: x @ (jnp.eye(x.shape[-1], dtype=x.dtype) - jnp.outer(*[self.like(x.shape[-1:])] * 2)),
        ]  # fmt: skip
        return pick.choice(steps)()

    def results(self):
        self.pool.append((self.fresh(self.shape(2)), 1))
        for _ in range(self.random.randint(2, 7)):
            x, degree = self.any()
            squares = self.random.random() < 0.05
            result, degree = (jnp.square(x), 2 * degree) if squares else (self.step(x), degree + 1)
            if 0 < math.prod(result.shape) <= MOST_ELEMENTS and result.ndim < 6 and degree <= MOST_DEGREE:
                self.pool.append((result, degree))
        return self.pool[-1][0], self.any()[0]


def generate(seed):
    """The text of a program, and its arguments' types. A first trace finds which arguments it wants."""
    dtype, types = ("float64", "float64", "int32")[seed % 3], []

    def noted(shape, own):
        types.append(jax.ShapeDtypeStruct(shape, own or dtype))
        return jnp.zeros(shape, own or dtype)

    def function(*arguments):
        rest = iter(arguments)
        return Program(seed, lambda *_: next(rest)).results()

    with jax.enable_x64():
        jax.eval_shape(lambda: Program(seed, noted).results())
        return jax.jit(function, keep_unused=True).lower(*types).as_text(), types


def random_cost(seed):
    """It favours what is new as often as what was written, so that extraction takes any path."""

    def cost(op):
        draw = zlib.crc32(repr((seed, op.name, op.operand_types, op.result_types)).encode())
        return (0, 1, 1, 10, 1000)[draw % 5] + (seed % 2) * op.work.flops

    return cost


def difference(seed):
    """The optimized program, if it gives other results than the input on XLA."""
    text, types = generate(seed)
    after = eggfold.optimize(text, cost=random_cost(seed), fast_math=True, inline=True, max_nodes=20_000).text
    draw = np.random.default_rng(seed)
    inputs = [np.asarray(draw.integers(-2, 4, each.shape), each.dtype) for each in types]
    old, new = (compile_for("xla", each, "main")(inputs)() for each in (text, after))
    return None if all(map(np.array_equal, old, new)) else after
