"""Libraries' models under `eggfold.jax.jit`, beside `jax.jit`: python bench/jax_libraries.py [NAME]...

Needs `pip install flax optax equinox 'transformers<5'`. Weights are random, so nothing is downloaded.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax_jit import main

KEY = jax.random.key(0)


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def both_ways(name, forward, params, *inputs):
    """The gradient is taken around the decorated function, and so goes through it."""

    def backward(jit):
        inner = jit(forward)
        return jax.jit(jax.grad(lambda params, *inputs: jnp.mean(inner(params, *inputs) ** 2)))

    yield f"{name}, forward", lambda jit: jit(forward), (params, *inputs)
    yield f"{name}, backward", backward, (params, *inputs)


def flax_linen():
    from flax import linen as nn

    class Block(nn.Module):
        @nn.compact
        def __call__(self, x):
            x += nn.MultiHeadDotProductAttention(num_heads=4)(nn.LayerNorm()(x))
            return x + nn.Dense(x.shape[-1])(nn.gelu(nn.Dense(512)(nn.LayerNorm()(x))))

    model, x = Block(), normal(8, 64, 128)
    yield from both_ways("Flax Linen, a transformer block", model.apply, model.init(KEY, x), x)


def flax_nnx():
    from flax import nnx

    rngs = nnx.Rngs(0)
    model = nnx.Sequential(
        nnx.Conv(1, 16, (3, 3), rngs=rngs),
        nnx.BatchNorm(16, use_running_average=True, rngs=rngs),
        nnx.relu,
        lambda x: nnx.avg_pool(x, (2, 2), (2, 2)).reshape(len(x), -1),
        nnx.Linear(14 * 14 * 16, 10, rngs=rngs),
    )
    graph, params, rest = nnx.split(model, nnx.Param, ...)
    yield from both_ways(
        "Flax NNX, a CNN", lambda params, x: nnx.merge(graph, params, rest, copy=True)(x), params, normal(32, 28, 28, 1)
    )


def optax_step():
    import optax

    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3, eps=1e-4))
    params = {"hidden": normal(256, 512) / 16, "out": normal(512, 100) / 22}
    x, labels = normal(128, 256), np.arange(128) % 100

    def loss(params, x, labels):
        logits = jax.nn.relu(x @ params["hidden"]) @ params["out"]
        return optax.softmax_cross_entropy(logits, jax.nn.one_hot(labels, 100)).mean()

    def step(params, state, x, labels):
        updates, state = optimizer.update(jax.grad(loss)(params, x, labels), state, params)
        return optax.apply_updates(params, updates), state

    yield "Optax, a loss", lambda jit: jit(loss), (params, x, labels)
    yield "Optax, a step of AdamW", lambda jit: jit(step), (params, optimizer.init(params), x, labels)


def equinox():
    import equinox as eqx

    params, static = eqx.partition(eqx.nn.MLP(128, 10, 256, 3, key=KEY), eqx.is_array)
    yield from both_ways(
        "Equinox, an MLP", lambda params, x: jax.vmap(eqx.combine(params, static))(x), params, normal(256, 128)
    )


def hugging_face():
    from transformers import FlaxGPT2LMHeadModel, GPT2Config

    model = FlaxGPT2LMHeadModel(GPT2Config(n_layer=4, n_embd=256, n_head=4, n_positions=128))
    tokens = np.random.default_rng(0).integers(50_000, size=(1, 64))

    def logits(params, tokens):
        return model(tokens, params=params).logits

    yield from both_ways("Hugging Face GPT-2, all logits", logits, model.params, tokens)
    yield from both_ways("Hugging Face GPT-2, next token", lambda *args: logits(*args)[:, -1], model.params, tokens)


if __name__ == "__main__":
    main({each.__name__: each for each in (flax_linen, flax_nnx, optax_step, equinox, hugging_face)})
