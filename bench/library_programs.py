"""Traces 15 uses of JAX libraries, for library_gains.py: python bench/library_programs.py FOLDER

They are model-written, and the list was fixed before any timing. Beside JAX they need distrax, dm-haiku, dm-pix,
equinox, exponax, flax, flowjax, interpax, jaxlie, jaxopt, mctx, optax, rlax and tinygp. Each gives a function and its
arguments.
"""

import sys
from pathlib import Path

import distrax
import dm_pix
import equinox as eqx
import exponax
import haiku as hk
import interpax
import jax
import jax.numpy as jnp
import jaxlie
import jaxopt
import mctx
import numpy as np
import optax
import rlax
import tinygp
from flax import nnx
from flowjax.bijections import RationalQuadraticSpline
from flowjax.distributions import Normal
from flowjax.flows import masked_autoregressive_flow
from jax.scipy.stats import gaussian_kde

PROGRAMS = []
RANDOM, KEY = np.random.default_rng(0), jax.random.key(0)


def normal(*shape):
    return jnp.asarray(RANDOM.normal(size=shape), jnp.float32)


def uniform(*shape):
    return jnp.asarray(RANDOM.uniform(size=shape), jnp.float32)


@PROGRAMS.append
def pix_blur_augment():
    def augment(image):
        return dm_pix.adjust_contrast(dm_pix.gaussian_blur(dm_pix.flip_left_right(image), 1.5, 9), 1.2)

    return jax.vmap(augment), uniform(8, 128, 128, 3)


@PROGRAMS.append
def haiku_mobilenet():
    sizes = {"num_classes": 10, "channels": (32, 64, 64, 128, 128), "strides": (1, 2, 1, 2, 1)}
    net = hk.transform_with_state(lambda x, training: hk.nets.MobileNetV1(use_bn=False, **sizes)(x, training))
    images = normal(4, 64, 64, 3)
    parameters, state = net.init(KEY, images, True)
    return (lambda parameters, x: net.apply(parameters, state, None, x, False)[0]), parameters, images


@PROGRAMS.append
def tinygp_likelihood_grad():
    def loss(logs, x, y):
        kernel = jnp.exp(logs[0]) * tinygp.kernels.Matern32(jnp.exp(logs[1]), tinygp.kernels.L2Distance())
        return -tinygp.GaussianProcess(kernel, x, diag=jnp.exp(logs[2])).log_probability(y)

    return jax.value_and_grad(loss), jnp.array([0.0, 0.0, -1.0]), normal(400, 2), normal(400)


@PROGRAMS.append
def rlax_vtrace_grad():
    def episode(logits, values, actions, rewards, behaviour):
        ratios = rlax.categorical_importance_sampling_ratios(logits[:-1], behaviour[:-1], actions[:-1])
        discounts, weights = jnp.full_like(ratios, 0.99), jnp.ones_like(ratios)
        trace = rlax.vtrace_td_error_and_advantage(values[:-1], values[1:], rewards[:-1], discounts, ratios)
        policy = rlax.policy_gradient_loss(logits[:-1], actions[:-1], trace.pg_advantage, weights)
        return policy + 0.5 * jnp.mean(trace.errors**2) + 0.01 * rlax.entropy_loss(logits[:-1], weights)

    def loss(layers, seen, *rest):
        hidden = jnp.tanh(jnp.tanh(seen @ layers[0]) @ layers[1])
        return jax.vmap(episode)(hidden @ layers[2], (hidden @ layers[3])[..., 0], *rest).mean()

    layers = [normal(32, 256) * 0.1, normal(256, 256) * 0.06, normal(256, 6) * 0.06, normal(256, 1) * 0.06]
    seen, actions = normal(64, 41, 32), jnp.asarray(RANDOM.integers(0, 6, (64, 41)))
    return jax.grad(loss), layers, seen, actions, normal(64, 41), normal(64, 41, 6)


@PROGRAMS.append
def flowjax_maf_grad():
    spline = RationalQuadraticSpline(knots=8, interval=4)
    flow = masked_autoregressive_flow(KEY, base_dist=Normal(jnp.zeros(6)), transformer=spline, flow_layers=4)
    parameters, rest = eqx.partition(flow, eqx.is_inexact_array)
    return jax.value_and_grad(lambda p, x: -eqx.combine(p, rest).log_prob(x).mean()), parameters, normal(512, 6)


@PROGRAMS.append
def jaxopt_lasso():
    def loss(w, x, y):
        return 0.5 * jnp.mean((x @ w - y) ** 2)

    def fit(x, y):
        solver = jaxopt.ProximalGradient(fun=loss, prox=jaxopt.prox.prox_lasso, maxiter=100, stepsize=0.3, tol=0.0)
        return solver.run(jnp.zeros(100), hyperparams_prox=0.01, x=x, y=y).params

    return fit, normal(2000, 100), normal(2000)


@PROGRAMS.append
def jaxlie_icp_step():
    def step(pose, points, targets):
        def residuals(change):
            return (jax.vmap((jaxlie.SE3.exp(pose) @ jaxlie.SE3.exp(change)).apply)(points) - targets).ravel()

        jacobian = jax.jacfwd(residuals)(jnp.zeros(6))
        return jnp.linalg.solve(jacobian.T @ jacobian, -jacobian.T @ residuals(jnp.zeros(6)))

    return step, normal(6) * 0.2, normal(20000, 3), normal(20000, 3)


@PROGRAMS.append
def interpax_cubic():
    def interpolate(x, y, grid, values):
        return interpax.interp2d(x, y, grid, grid, values, method="cubic")

    return interpolate, uniform(50000), uniform(50000), jnp.linspace(0, 1, 128), normal(128, 128)


@PROGRAMS.append
def exponax_ks_rollout():
    return exponax.rollout(exponax.stepper.KuramotoSivashinsky(2, 30.0, 64, 0.1), 20), normal(1, 64, 64) * 0.1


@PROGRAMS.append
def equinox_pinn_grad():
    parameters, rest = eqx.partition(eqx.nn.MLP(3, "scalar", 64, 3, jnp.tanh, key=KEY), eqx.is_array)

    def loss(parameters, points):
        laplacian = jax.vmap(lambda x: jnp.trace(jax.hessian(eqx.combine(parameters, rest))(x)))(points)
        return jnp.mean((laplacian + jnp.sin(points).prod(1)) ** 2)

    return jax.value_and_grad(loss), parameters, uniform(1024, 3)


@PROGRAMS.append
def optax_muon_update():
    def step(parameters, gradients, state):
        updates, state = optimizer.update(gradients, state, parameters)
        return optax.apply_updates(parameters, updates), state

    optimizer = optax.contrib.muon(0.02)
    parameters = {"a": normal(128, 1024) * 0.1, "b": normal(1024, 256) * 0.1, "c": normal(256)}
    return step, parameters, jax.tree.map(lambda x: normal(*x.shape), parameters), optimizer.init(parameters)


@PROGRAMS.append
def distrax_mixture_grad():
    def loss(parameters, x):
        logits, means, roots = parameters
        parts = distrax.MultivariateNormalTri(means, roots)
        return -distrax.MixtureSameFamily(distrax.Categorical(logits=logits), parts).log_prob(x).mean()

    parameters = [normal(8), normal(8, 5), jnp.tril(normal(8, 5, 5) * 0.1) + jnp.eye(5)]
    return jax.value_and_grad(loss), parameters, normal(2000, 5)


class Block(nnx.Module):
    def __init__(self, rngs):
        self.first_norm, self.second_norm = nnx.LayerNorm(128, rngs=rngs), nnx.LayerNorm(128, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(4, 128, decode=False, rngs=rngs)
        self.up, self.down = nnx.Linear(128, 512, rngs=rngs), nnx.Linear(512, 128, rngs=rngs)

    def __call__(self, x):
        x = x + self.attention(self.first_norm(x))
        return x + self.down(nnx.gelu(self.up(self.second_norm(x))))


class VisionTransformer(nnx.Module):
    def __init__(self, rngs):
        self.patches = nnx.Conv(3, 128, (8, 8), 8, rngs=rngs)
        self.token, self.positions = nnx.Param(normal(1, 1, 128)), nnx.Param(normal(1, 65, 128))
        self.blocks = nnx.Sequential(*[Block(rngs) for _ in range(3)])
        self.norm, self.head = nnx.LayerNorm(128, rngs=rngs), nnx.Linear(128, 10, rngs=rngs)

    def __call__(self, x):
        x = self.patches(x).reshape(len(x), -1, 128)
        x = jnp.concatenate([jnp.tile(self.token[...], (len(x), 1, 1)), x], 1) + self.positions[...]
        return self.head(self.norm(self.blocks(x))[:, 0])


@PROGRAMS.append
def nnx_vit_classify():
    graph, parameters = nnx.split(VisionTransformer(nnx.Rngs(0)))
    return (lambda parameters, x: nnx.merge(graph, parameters)(x)), parameters, normal(16, 64, 64, 3)


@PROGRAMS.append
def scipy_kde():
    return (lambda data, points: gaussian_kde(data).logpdf(points)), normal(2, 1500), normal(2, 1000)


@PROGRAMS.append
def mctx_gumbel_search():
    def expand(layers, key, action, state):
        state = jnp.tanh(jnp.concatenate([state, jax.nn.one_hot(action, 8)], -1) @ layers[0])
        heads, discount = state @ layers[1], jnp.full(len(state), 0.99)
        step = mctx.RecurrentFnOutput(
            reward=heads[:, 8], discount=discount, prior_logits=heads[:, :8], value=heads[:, 9]
        )
        return step, state

    def search(layers, state):
        heads = state @ layers[1]
        root = mctx.RootFnOutput(prior_logits=heads[:, :8], value=heads[:, 9], embedding=state)
        return mctx.gumbel_muzero_policy(layers, jax.random.key(1), root, expand, num_simulations=16).action_weights

    return search, [normal(136, 128) * 0.1, normal(128, 10) * 0.1], normal(32, 128)


def write(program, folder):
    function, *arguments = program()
    leaves, tree = jax.tree.flatten(arguments)
    flat = jax.jit(lambda *leaves: jax.tree.leaves(function(*jax.tree.unflatten(tree, leaves))), keep_unused=True)
    (folder / f"programs/{program.__name__}.mlir").write_text(flat.lower(*leaves).as_text())
    np.savez(folder / f"inputs/{program.__name__}.npz", **{f"value{i}": leaf for i, leaf in enumerate(leaves)})


if __name__ == "__main__":
    for part in ("programs", "inputs"):
        Path(sys.argv[1], part).mkdir(parents=True, exist_ok=True)
    for each in PROGRAMS:
        write(each, Path(sys.argv[1]))
