"""A deep model is searched at its ends first, and in its middle only if that can gain."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import eggfold
from eggfold import sampling
from eggfold.ir.analysis import repeats

LAYERS = 16
X, W = np.zeros((64, 64), np.float32), np.zeros((LAYERS, 64, 64), np.float32)


@pytest.fixture(autouse=True)
def small_programs_too(monkeypatch):
    monkeypatch.setattr(sampling, "LEAST_OPS", 0)
    monkeypatch.setattr(sampling, "LEAST_HIDDEN", 1 / 3)
    monkeypatch.setattr(repeats, "LEAST_PERIOD", 4)


def optimized(layer, last=lambda x: x):
    def model(x, weights):
        for each in weights:
            x = layer(x, each)
        return last(x)

    return eggfold.optimize(jax.jit(model).lower(X, list(W)).as_text(), cost="tensor", fast_math=True)


def plain(x, w):
    return jnp.sin(jnp.tanh(x @ w))


def test_the_middle_is_not_searched_where_no_layer_gains():
    assert optimized(plain).report.matches["tensor/lift/lift-dot-general"] < LAYERS


def test_a_gain_in_each_layer_is_found_in_all():
    result = optimized(lambda x, w: jnp.tanh(jnp.abs(jnp.tanh(x + (x @ w).sum(0)))))
    assert result.report.rounds > 2 and "tensor<64x64xf32>, tensor<64x64xf32>) ->" not in result.text


def test_a_slice_goes_through_all_the_layers_that_it_can():
    products = [line for line in optimized(plain, lambda x: x[-1]).text.splitlines() if "dot_general" in line]
    assert len(products) == LAYERS and not any(line.endswith("-> tensor<64x64xf32>") for line in products)


def test_a_slice_that_stops_at_the_last_layer_is_not_tried_in_the_others():
    result = optimized(lambda x, w: x + jnp.tanh(jnp.sin(w.T @ jnp.exp(x))), lambda x: x[-1])
    assert result.report.matches["tensor/takes/take-from-one-factor"] < LAYERS
