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


class Derivative(Program):
    """A Jacobian or a Hessian of a polynomial in several parameters, or the squares of each sample's gradient."""

    def polynomial(self, parameters):
        pick, n, q = self.random, self.random.choice([3, 5]), parameters[0].shape[-1]
        terms = [each if each.ndim == 1 else self.fresh((n, len(each))) @ each for each in parameters]
        for _ in range(pick.randint(2, 5)):
            x, y = pick.choice(terms[-2:]), pick.choice(terms)
            other = self.fresh(pick.choice([(n, q), (n, q), (n, 1), (q,)]))
            steps = [
                *[lambda x, y, c: x * c + y, lambda x, y, c: x * c - y * y, lambda x, y, c: (x + y) * c] * 2,
                lambda x, y, c: x + x * c,
                lambda x, y, c: -x * y,
                lambda x, y, c: jnp.where(c > 0, x + y, 0),
                lambda x, y, c: x @ self.fresh((q, q)) + y,
                lambda x, y, c: x - x.sum(-1, keepdims=True),
            ]
            terms.append(pick.choice(steps)(x, y, other))
        x = terms[-1] * self.fresh((n, q)) + pick.choice(terms)
        return pick.choice([lambda: x, lambda: x.sum(1), lambda: x.sum(0), lambda: x @ self.fresh((q,))])()

    def results(self):
        pick = self.random
        q, count = pick.choice([2, 4, 6]), pick.randint(1, 3)
        tree = lambda: [self.fresh(pick.choice([(q,), (q,), (2, q)])) for _ in range(count)]  # noqa: E731
        point, split = pick.choice([
            *[(tree, list)] * 2,
            (lambda: self.fresh((count * q,)), lambda p: list(p.reshape(count, q))),
            (lambda: self.fresh((count * q,)), lambda p: [p[at::count] for at in range(count)]),
            (lambda: self.fresh((q + 1,)), lambda p: [p[1:], p[:-1]]),
        ])  # fmt: skip

        def f(p):
            return self.polynomial(split(p))

        def squares(p):
            return jax.tree.map(lambda each: jnp.square(each).sum(pick.choice([0, -1])), jax.jacrev(f)(p))

        hessian = jax.hessian(lambda p: f(p).sum())
        traces = lambda p: [jnp.trace(each) for each in jax.tree.leaves(hessian(p))]  # noqa: E731
        along = lambda p: jax.vmap(lambda v: jax.jvp(f, (p,), (v,))[1])(  # noqa: E731
            jax.tree.map(lambda each: self.fresh((5, *each.shape)), p)
        )
        derive = pick.choice([*[jax.jacfwd(f)] * 3, jax.jacrev(f), hessian, squares, traces, along])
        if pick.random() < 0.7:
            return jax.tree.leaves(derive(point()))
        return jax.tree.leaves(jax.vmap(derive)(jax.tree.map(lambda each: self.fresh((2, *each.shape)), point())))


class Assembly(Program):
    """Slices and products of tensors that are put together from parts."""

    def step(self, x):
        pick = self.random
        if not x.ndim:
            return super().step(x)
        axis = pick.randrange(x.ndim)
        size, before = x.shape[axis], (slice(None),) * axis

        def part(length):
            return self.like((*x.shape[:axis], length, *x.shape[axis + 1 :])) * 2

        def cut(y):
            spans = [sorted(pick.sample(range(each + 1), 2)) if pick.random() < 0.6 else (0, each) for each in y.shape]
            return lax.slice(y, *zip(*spans, strict=True), [pick.choice([1, 1, 1, 2, 3]) for _ in spans])

        def segments(y):
            rows = jnp.zeros((*x.shape[:axis], pick.choice(SIZES), *x.shape[axis + 1 :]), y.dtype)
            rows = rows if pick.random() < 0.7 else self.fresh(rows.shape)
            return rows.at[(*before, self.fresh((size,), "int32"))].add(y)

        start, length = pick.randrange(size), pick.randint(1, size)
        steps = [
            lambda: lax.pad(x, jnp.ones((), x.dtype), [(pick.randint(-(each > 2), 2), pick.randint(0, 2), pick.choice([0, 0, 1])) for each in x.shape]),
            lambda: jnp.concatenate(pick.sample([x, part(2), part(3), part(1)], pick.randint(2, 4)), axis),
            lambda: lax.dynamic_update_slice_in_dim(x, part(length), pick.choice([start, self.fresh((), "int32")]), axis),
            lambda: x.at[(*before, slice(start, start + length))].set(part(min(length, size - start))),
            lambda: getattr(x.at[(*before, self.fresh((3,), "int32"))], pick.choice(["add", "max", "min"]))(part(3)),
            lambda: x.at[(*before, jnp.arange(length)[::-1])].set(part(length)),
            lambda: segments(x),
            lambda: jax.vmap(lambda y, i: jax.ops.segment_sum(y, i, 3))(x, self.fresh(x.shape[:2], "int32")) if x.ndim > 1 else x,
        ]  # fmt: skip
        if pick.random() < 0.3:
            return pick.choice([self.product, lambda y: y @ self.like((y.shape[-1], pick.choice(SIZES)))])(x)
        y = pick.choice(steps)()
        return pick.choice([cut, cut, lambda y: cut(jnp.abs(y).T), self.product])(y)


def generate(seed, kind=Program):
    """The text of a program, and its arguments' types. A first trace finds which arguments it wants."""
    dtype, types = ("float64", "float64", "int32")[seed % (2 if kind is Derivative else 3)], []

    def noted(shape, own):
        types.append(jax.ShapeDtypeStruct(shape, own or dtype))
        return jnp.zeros(shape, own or dtype)

    def function(*arguments):
        rest = iter(arguments)
        return kind(seed, lambda *_: next(rest)).results()

    with jax.enable_x64():
        jax.eval_shape(lambda: kind(seed, noted).results())
        return jax.jit(function, keep_unused=True).lower(*types).as_text(), types


def random_cost(seed):
    """It favours what is new as often as what was written, so that extraction takes any path."""

    def cost(op):
        draw = zlib.crc32(repr((seed, op.name, op.operand_types, op.result_types)).encode())
        return (0, 1, 1, 10, 1000)[draw % 5] + (seed % 2) * op.work.flops

    return cost


def difference(seed, kind=Program):
    """The optimized program, if it gives other results than the input on XLA."""
    text, types = generate(seed, kind)
    after = eggfold.optimize(text, cost=random_cost(seed), fast_math=True, inline=True, max_nodes=20_000).text
    draw = np.random.default_rng(seed)
    inputs = [np.asarray(draw.integers(-2, 4, each.shape), each.dtype) for each in types]
    old, new = (compile_for("xla", each, "main")(inputs)() for each in (text, after))
    return None if all(map(np.array_equal, old, new)) else after
