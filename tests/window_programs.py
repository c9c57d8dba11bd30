"""Random convolutions, poolings and short sums as JAX writes them, in any layout, and their gradients."""

import math
import random

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def shuffled(pick, items):
    return pick.sample(list(items), len(items))


def edges(pick, count):
    return [(pick.randint(-1, 2), pick.randint(-1, 2)) for _ in range(count)]


def convolution(pick):
    count, groups = pick.choice([1, 2, 2, 2, 3]), pick.choice([1, 1, 3, 8, 40])
    inputs, outputs = (pick.choice([1, 1, 1, 2]) for _ in range(2))
    lengths = [pick.randint(0, 3) + {1: 300, 2: 20, 3: 9}[count] for _ in range(count)]
    sizes = [pick.randint(1, 4 if count < 3 else 2) for _ in range(count)]
    strides, spreads, dilations = (
        [pick.choice(each) for _ in sizes] for each in ([1, 1, 2, 3], [1, 1, 1, 2, 4], [1, 1, 2])
    )
    numbers = lax.ConvDimensionNumbers(*(tuple(shuffled(pick, range(count + 2))) for _ in range(3)))
    padding, before = edges(pick, count), [(pick.randint(0, 2), pick.randint(0, 1), pick.randint(0, 1)) for _ in sizes]
    separable, flips, tiled, pads, scales_x, scales_y = (
        pick.random() < each for each in (0.4, 0.3, 0.3, 0.2, 0.2, 0.2)
    )
    kernel = [groups * outputs, inputs, *sizes]
    factors = [[1 if tiled else kernel[0], inputs, *[1] * count]]
    factors += [[1, 1, *(size if axis == own else 1 for axis, size in enumerate(sizes))] for own in range(count)]
    factors[0][2] = factors.pop(1)[2]
    flipped = [2 + axis for axis in range(count) if flips and pick.random() < 0.7]

    def laid_out(items, spec):
        return [items[each] for each in np.argsort(spec)]

    def function(x, s, z, *parts):
        k = jnp.broadcast_to(math.prod(parts[1:], start=parts[0]), laid_out(kernel, numbers.rhs_spec))
        k = lax.rev(k, [numbers.rhs_spec[axis] for axis in flipped])
        x = x * s if scales_x else x
        x = lax.pad(x, 0.0, laid_out([(0, 0, 0)] * 2 + before, numbers.lhs_spec)) if pads else x
        y = lax.conv_general_dilated(x, k, strides, padding, spreads, dilations, numbers, groups)
        return y * z if scales_y else y

    return function, [
        laid_out([2, groups * inputs, *lengths], numbers.lhs_spec),
        laid_out([1, groups * inputs, *[1] * count], numbers.lhs_spec),
        laid_out([1, groups * outputs, *[1] * count], numbers.out_spec),
        *(laid_out(each, numbers.rhs_spec) for each in (factors if separable else [kernel])),
    ]


def pooling(pick):
    tiles = pick.random() < 0.4
    axes = [
        (pick.randint(28, 33), size, size if tiles else pick.randint(1, 3)) for size in pick.choices([2, 2, 3, 5], k=2)
    ]
    shape, sizes, strides = zip(*shuffled(pick, [*axes, (pick.choice([4, 16]), 1, 1)]), strict=True)
    initial, op = pick.choice([(0.0, lax.add), (-np.inf, lax.max), (np.inf, lax.min)])
    padding = [(pick.randrange(size), pick.randrange(size)) for size in sizes]
    dilations = [pick.choice([1, 1, 2]) if op is lax.add else 1 for _ in sizes]
    return lambda x: lax.reduce_window(x, initial, op, sizes, strides, padding, None, dilations), [shape]


def short_reduction(pick):
    shape = shuffled(pick, [30, 20, *pick.choice([[2], [3], [8], [2, 3], [1, 4]])])
    op = pick.choice([jnp.sum, jnp.max, jnp.min])
    return lambda x, y: op(x * y, [axis for axis, size in enumerate(shape) if size < 10]), [shape, shape]


def planes(pick):
    """Sums over the short axis of pairs, and over a long one."""
    count, axis = pick.randint(2, 4), pick.choice([0, 1, (0, 1)])

    def function(x, y):
        pairs = (x[:, None] - y) % 3
        return (pairs * (pairs * pairs).sum(-1, keepdims=True)).sum(axis)

    return function, [(200, count), (170, count)]


def short_product(pick):
    sizes = {"b": 40, "i": 30, "j": pick.randint(2, 4), "k": 20, "l": 2}
    a, b, result = (
        "".join(shuffled(pick, each))
        for each in pick.choice([("ij", "jk", "ik"), ("bij", "bj", "bi"), ("bijl", "bjlk", "bik")])
    )
    return lambda x, y: jnp.einsum(f"{a},{b}->{result}", x, y), [[sizes[each] for each in group] for group in (a, b)]


def generate(seed):
    """A function, and small whole numbers for it. Those are summed exactly in any order, and often tie."""
    pick = random.Random(seed)
    kinds = [convolution, pooling, convolution, short_reduction, convolution, pooling, planes, short_product]
    kind = kinds[seed % len(kinds)]
    function, shapes = kind(pick)
    arguments = [jax.ShapeDtypeStruct(shape, "float32") for shape in shapes]
    if kind is not short_reduction and pick.random() < 0.5:  # the gradient of a maximum is divided among ties
        forward, arguments = function, [jax.eval_shape(function, *arguments), *arguments]

        def function(cotangent, *given):
            return jax.vjp(forward, *given)[1](cotangent)

    rng = np.random.default_rng(seed)
    return function, [rng.integers(-2, 3, each.shape).astype("float32") for each in arguments]
