"""More programs for bench/tensor.py, model-written with no sight of the rules."""

import jax
import jax.numpy as jnp
from tensor_programs import integers, program


@program((768, 384), (768,), (384,))
def truss_compliance_sensitivity(compatibility, bar_areas, load):
    def compliance(areas):
        stiffness = compatibility.T @ jnp.diag(areas) @ compatibility + jnp.eye(load.shape[0])
        return load @ jnp.linalg.solve(stiffness, load)

    return jax.grad(compliance)(bar_areas)


@program((768, 768), (160, 768), (160,), (768,), (160,))
def weather_optimal_interpolation(background_root, observation_operator, noise_variance, background, observed):
    b = background_root @ background_root.T
    h = observation_operator
    gain = b @ h.T @ jnp.linalg.inv(h @ b @ h.T + jnp.diag(noise_variance))
    return background + gain @ (observed - h @ background)


@program((6000, 3), (6000, 4), integers(6000, 4), (100, 4, 4), (100, 4, 4))
def linear_blend_skinning(vertices, weight_logits, bone_ids, pose, inverse_bind):
    weights = jax.nn.softmax(weight_logits, axis=1)
    homogeneous = jnp.concatenate([vertices, jnp.ones((vertices.shape[0], 1))], axis=1)

    def skin(vertex, weight, bones):
        return jnp.einsum("b,bij,j->i", weight, pose[bones] @ inverse_bind[bones], vertex)[:3]

    return jax.vmap(skin)(homogeneous, weights, bone_ids)


@program(integers(400, 2000), (400,), ())
def genomic_breeding_values(calls, phenotype, variance_ratio):
    dosage = (calls % 3).astype(jnp.float32)
    frequency = dosage.mean(axis=0) / 2
    centered = dosage - 2 * frequency
    kinship = centered @ centered.T / (2 * jnp.sum(frequency * (1 - frequency)))
    covariance = kinship + variance_ratio * jnp.eye(phenotype.shape[0])
    return kinship @ jnp.linalg.solve(covariance, phenotype - phenotype.mean())


@program((1200, 12), (1200, 36), (1200,))
def two_stage_least_squares_robust_errors(shocks, instruments, outcome):
    x = shocks + instruments[:, :12]
    projection = instruments @ jnp.linalg.inv(instruments.T @ instruments) @ instruments.T
    fitted = projection @ x
    bread = jnp.linalg.inv(fitted.T @ x)
    beta = bread @ fitted.T @ outcome
    residual = outcome - x @ beta
    covariance = bread @ fitted.T @ jnp.diag(residual**2) @ fitted @ bread.T
    return beta, jnp.sqrt(jnp.diag(covariance))


@program((64, 4096), (720, 64))
def delay_and_sum_beam_power(snapshots, steering):
    return jax.vmap(lambda weights: jnp.mean((weights @ snapshots) ** 2))(steering)


@program((2048, 7), (7,), (7,), (7,))
def robot_arm_forward_kinematics(joint_angles, lengths, twists, offsets):
    def link(transform, parameters):
        theta, a, alpha, d = parameters
        ct, st, ca, sa = jnp.cos(theta), jnp.sin(theta), jnp.cos(alpha), jnp.sin(alpha)
        step = jnp.array(
            [
                [ct, -st * ca, st * sa, a * ct],
                [st, ct * ca, -ct * sa, a * st],
                [0.0, sa, ca, d],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )
        return transform @ step, None

    def tip(angles):
        transform, _ = jax.lax.scan(link, jnp.eye(4), (angles, lengths, twists, offsets))
        return transform[:3, 3]

    return jax.vmap(tip)(joint_angles)


@program((96, 96), (96, 100), (96,), integers(16, 300))
def hidden_markov_log_likelihood(transition_logits, emission_logits, prior, sequences):
    transition = jax.nn.softmax(transition_logits, axis=1)
    emission = jax.nn.softmax(emission_logits, axis=1)

    def step(belief, symbol):
        joint = (belief @ transition) * emission[:, symbol]
        evidence = joint.sum()
        return joint / evidence, jnp.log(evidence)

    return jax.vmap(lambda symbols: jax.lax.scan(step, prior / prior.sum(), symbols)[1].sum())(sequences)


@program((512, 16), (640, 16), (512,), (640,), ())
def sinkhorn_transport_cost(source, target, source_mass, target_mass, epsilon):
    a, b = source_mass / source_mass.sum(), target_mass / target_mass.sum()
    cost = jnp.sum((source[:, None, :] - target[None, :, :]) ** 2, axis=-1)
    kernel = jnp.exp(-cost / epsilon)

    def scale(_, scalings):
        u = a / (kernel @ scalings[1])
        return u, b / (kernel.T @ u)

    u, v = jax.lax.fori_loop(0, 25, scale, (jnp.ones_like(a), jnp.ones_like(b)))
    return jnp.sum(jnp.diag(u) @ kernel @ jnp.diag(v) * cost)


@program((720, 576), (720,))
def emission_tomography_mlem(raw_system, counts):
    system = jnp.abs(raw_system)

    def update(_, image):
        return image / system.sum(axis=0) * (system.T @ (counts / (system @ image)))

    return jax.lax.fori_loop(0, 12, update, jnp.ones(system.shape[1])).reshape(24, 24)


@program((256, 256), (256, 32), (4, 256), (400, 32), (256,))
def cortical_firing_rate_network(recurrent, afferent, readout, stimulus, time_constants):
    def step(voltage, drive):
        current = recurrent @ jnp.tanh(voltage) + afferent @ drive
        voltage = voltage + 0.1 * (current - voltage) / time_constants
        return voltage, readout @ jnp.tanh(voltage)

    return jax.lax.scan(step, jnp.zeros_like(time_constants), stimulus)[1]


@program((96, 5, 96), (5, 2, 2, 5), (5, 2, 2, 5), (96, 5, 96), (96, 2, 2, 96))
def dmrg_two_site_hamiltonian_action(left, first_site, second_site, right, state):
    x = jnp.tensordot(left, state, axes=(2, 0))
    x = jnp.tensordot(x, first_site, axes=((1, 2), (0, 2)))
    x = jnp.tensordot(x, second_site, axes=((4, 1), (0, 2)))
    return jnp.tensordot(x, right, axes=((4, 1), (1, 2)))


@program((6, 300, 300), (300, 6), (300, 6))
def tabular_policy_evaluation(transition_logits, policy_logits, reward):
    transition = jax.nn.softmax(transition_logits, axis=-1)
    policy = jax.nn.softmax(policy_logits, axis=-1)

    def action_values(value):
        return reward + 0.9 * jnp.einsum("ast,t->sa", transition, value)

    def backup(_, value):
        return jnp.sum(policy * action_values(value), axis=1)

    value = jax.lax.fori_loop(0, 60, backup, jnp.zeros(reward.shape[0]))
    return value, action_values(value) - value[:, None]


@program((192, 192), ())
def harris_corner_response(image, sigma):
    taps = jnp.exp(-(jnp.arange(-3.0, 4.0) ** 2) / (2 * sigma**2))
    window = jnp.outer(taps, taps) / taps.sum() ** 2
    dy, dx = jnp.gradient(image)
    xx, xy, yy = (jax.scipy.signal.convolve2d(p, window, mode="same") for p in (dx * dx, dx * dy, dy * dy))
    return jnp.maximum(xx * yy - xy**2 - 0.04 * (xx + yy) ** 2, 0.0)


@program((32, 64), (400, 96, 64), integers(400))
def late_interaction_passage_scores(query_tokens, passage_tokens, lengths):
    query = query_tokens / jnp.linalg.norm(query_tokens, axis=-1, keepdims=True)
    passages = passage_tokens / jnp.linalg.norm(passage_tokens, axis=-1, keepdims=True)
    similarity = jnp.einsum("qd,ptd->pqt", query, passages)
    present = jnp.arange(passages.shape[1]) <= lengths[:, None]
    return jnp.where(present[:, None, :], similarity, -1.0).max(axis=-1).sum(axis=-1)
