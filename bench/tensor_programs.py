"""JAX programs from other fields, as their users would write them, for bench/tensor.py."""

import jax
import jax.numpy as jnp

PROGRAMS = {}


def program(*shapes):
    """A shape is of `f32`, or is given as `integers(...)`."""

    def register(function):
        arguments = [jax.ShapeDtypeStruct(s, "float32") if isinstance(s, tuple) else s for s in shapes]
        PROGRAMS[function.__name__] = function, arguments
        return function

    return register


def integers(*shape):
    return jax.ShapeDtypeStruct(shape, "int32")


def text_of(name):
    function, arguments = PROGRAMS[name]
    return jax.jit(function, keep_unused=True).lower(*arguments).as_text()


@program((800, 20), (20, 20), (800,), (800,))
def portfolio_risk(loadings, factors, specific, weights):
    covariance = loadings @ factors @ loadings.T + jnp.diag(specific)
    risk = jnp.sqrt(weights @ covariance @ weights)
    return risk, weights * (covariance @ weights) / risk


@program((1500, 32), (1000, 32), (1500,), (1000,), integers(4096), integers(4096))
def recommender(users, items, user_bias, item_bias, rows, columns):
    ratings = users @ items.T + user_bias[:, None] + item_bias
    return ratings[rows, columns]


@program((600, 400), (600, 16), (16, 400))
def nmf_update(v, w, h):
    v, w, h = jnp.abs(v), jnp.abs(w), jnp.abs(h)
    h = h * (w.T @ v) / (w.T @ (w @ h) + 1e-9)
    return w * (v @ h.T) / (w @ h @ h.T + 1e-9), h


@program((24, 24, 24, 24), (24, 24), (24, 4))
def orbital_transform(integrals, every, occupied):
    half = jnp.einsum("pqrs,qa,sb->parb", integrals, every, every)
    return jnp.einsum("parb,pi,rj->iajb", half, occupied, occupied)


@program((256, 256), (256, 256), (256,))
def quantum_expectation(gate, observable, state):
    density = jnp.outer(state, state)
    return jnp.trace(gate @ density @ gate.T @ observable)


@program((600, 600), (600,))
def pagerank(links, rank):
    links = jnp.abs(links)
    google = 0.85 * links / links.sum(0, keepdims=True) + 0.15 / 600
    return jax.lax.fori_loop(0, 20, lambda _, r: google @ r, rank)


@program((1000, 300), (300,))
def power_iteration(x, v):
    centred = x - x.mean(0)
    covariance = centred.T @ centred / 999
    for _ in range(3):
        v = covariance @ v
        v = v / jnp.linalg.norm(v)
    return v


@program((400, 400), (400,), (400,))
def bfgs_update(h, s, y):
    rho, eye = 1 / (y @ s), jnp.eye(400)
    return (eye - rho * jnp.outer(s, y)) @ h @ (eye - rho * jnp.outer(y, s)) + rho * jnp.outer(s, s)


@program((400, 300), (400,))
def householder(a, v):
    reflection = jnp.eye(400) - 2 * jnp.outer(v, v) / (v @ v)
    return reflection @ a


@program((400, 3), (400,))
def n_body(positions, masses):
    offsets = positions[None] - positions[:, None]
    pull = masses * ((offsets**2).sum(-1) + 1e-6) ** -1.5
    return (pull[..., None] * offsets).sum(1)


@program((200, 512), (512, 257), (257, 80), (80, 13))
def cepstrum(frames, basis, mel, cosines):
    spectrum = (frames * jnp.hanning(512)) @ basis
    return jnp.log((spectrum**2) @ jnp.abs(mel) + 1e-6) @ cosines


@program((64, 64), (64, 16), (16, 64), (128, 64), (300, 16))
def closed_loop(a, b, gain, c, disturbances):
    def step(x, w):
        x = (a - b @ gain) @ x + b @ w
        return x, c @ x

    return jax.lax.scan(step, jnp.ones(64), disturbances)[1]


@program((96, 64), (128, 64), (64,), (64, 1))
def pair_energy(atoms, w, bias, readout):
    n = len(atoms)
    pairs = jnp.concatenate([jnp.repeat(atoms[:, None], n, 1), jnp.repeat(atoms[None], n, 0)], -1)
    return (jax.nn.silu(pairs @ w + bias) @ readout).sum()


@program(integers(32, 100), (100, 128), (128, 256), (256,))
def bag_of_words(tokens, table, w, bias):
    return (table[tokens] @ w + bias).mean(axis=1)


@program((4000, 32), (100, 32), integers(4000))
def k_means(points, centres, labels):
    members = jax.nn.one_hot(labels, 100)
    inertia = ((points - members @ centres) ** 2).sum()
    return members.T @ points / (members.sum(0)[:, None] + 1), inertia


def training_step(layers):
    """The text of one step of gradient descent on a transformer, at the sizes of `gpt12_train`."""

    def normalized(x, scale):
        return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * scale

    def loss(weights, x):
        for *projections, out, up, down, first, second in weights:
            h = normalized(x, first)
            q, k, v = ((h @ w).reshape(2, 64, 4, 64) for w in projections)
            attention = jax.nn.softmax(jnp.einsum("bshd,bthd->bhst", q, k) / 8)
            x = x + jnp.einsum("bhst,bthd->bshd", attention, v).reshape(x.shape) @ out
            x = x + jax.nn.gelu(normalized(x, second) @ up) @ down
        return (x**2).mean()

    def step(weights, x):
        return jax.tree.map(lambda w, gradient: w - 0.01 * gradient, weights, jax.grad(loss)(weights, x))

    shapes = [*[(256, 256)] * 4, (256, 1024), (1024, 256), (256,), (256,)]
    layer = [jax.ShapeDtypeStruct(shape, "float32") for shape in shapes]
    return jax.jit(step).lower([layer] * layers, jax.ShapeDtypeStruct((2, 64, 256), "float32")).as_text()
