"""A low-rank update of a layer's weights, as its paper writes it."""

import timeit

import jax

import eggfold.jax


def predict(x, w, a, b):
    return x @ (w + a @ b)


shapes = [(8, 2048), (2048, 2048), (2048, 64), (64, 2048)]
arguments = [jax.random.normal(jax.random.key(seed), shape) for seed, shape in enumerate(shapes)]
plain, folded = jax.jit(predict), eggfold.jax.jit(predict, fast_math=True)


def seconds(function):
    return min(timeit.repeat(lambda: function(*arguments).block_until_ready(), number=1, repeat=20))


print(f"{seconds(plain) / seconds(folded):.1f} times as fast")
print(folded.explain(*arguments))
