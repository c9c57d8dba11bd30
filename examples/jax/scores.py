"""Prints the StableHLO of a function that negates a matrix before a product."""

import jax
import jax.numpy as jnp


def scores(keys, queries):
    return jnp.einsum("bkd,bqd->bkq", -keys, queries)


print(jax.jit(scores).lower(jnp.zeros((2, 512, 64)), jnp.zeros((2, 1, 64))).as_text())
