"""Print one training step of a small network as StableHLO: python export.py > train_step.mlir (needs jax)."""

import jax
import jax.numpy as jnp

WIDTH, LAYERS, STEPS = 8, 3, 4


def loss(weights, inputs, targets):
    for weight in weights:
        # A fresh jit for each layer, as module libraries make, gives each its own private functions.
        inputs = jax.jit(lambda x, w: jax.nn.relu(x @ w) + jnp.tanh(x))(inputs, weight)
    return jnp.mean((inputs - targets) ** 2)


def train_step(weights, inputs, targets):
    def descend(_, state):
        weights, rate, steps, taken = state
        gradients = jax.grad(loss)(weights, inputs, targets)
        return [w - rate * g for w, g in zip(weights, gradients, strict=True)], rate, steps + 1, taken + 1

    weights, _, steps, taken = jax.lax.fori_loop(0, STEPS, descend, (weights, 0.01, 0, 0))
    return weights, steps, taken, loss(weights, inputs, targets)


if __name__ == "__main__":
    batch = jnp.zeros((4, WIDTH))
    print(jax.jit(train_step).lower([jnp.zeros((WIDTH, WIDTH))] * LAYERS, batch, batch).as_text(), end="")
