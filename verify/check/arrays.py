"""The contents of tensor, vector and buffer arguments. All of one call have one style."""

import math
from collections.abc import Sequence
from enum import Enum, auto

import ml_dtypes
import numpy as np

from eggfold.verify.interpret.tensors import Array, Element


class Style(Enum):
    WHOLE = auto()  # small whole numbers, which tie and cancel
    NORMAL = auto()
    # As the weights of a model: vectors are positive, and matrices shrink or grow a vector a little. With larger ones a
    # softmax picks one element, and with smaller ones it is a mean. Either hides a fault in an attention layer.
    SHRINKING = auto()
    GROWING = auto()
    EDGES = auto()
    SPREAD = auto()  # integers from their whole range, and halves, which tie when they are rounded
    PICKED = auto()  # from the values that scalar arguments get, and so from the program's constants


def draw_array(
    style: Style, shape: tuple[int, ...], element: Element, seed: int, *, finite: bool, picks: Sequence[float] = ()
) -> Array:
    generator = np.random.default_rng(seed)
    if element.kind == "c":
        part = Element("f64", "f", 64, np.float64)
        return element.fit(np.array(draw_array(style, (*shape, 2), part, seed, finite=True)).view(complex)[..., 0])
    array: Array
    if element.kind == "b":
        return element.fit(generator.integers(2, size=shape))
    if style is Style.PICKED and picks:
        array = generator.choice(np.array(picks, np.float64 if element.kind == "f" else np.uint64), shape)
    elif style in (Style.SPREAD, Style.PICKED) and element.kind == "f":
        array = generator.integers(-20, 21, shape) / 2
    elif style in (Style.SPREAD, Style.PICKED):
        bits = element.fit(generator.integers(1 << 64, size=shape, dtype=np.uint64))
        shifts = generator.integers(element.width, size=shape) * generator.integers(2, size=shape)
        array = bits >> np.asarray(shifts).astype(bits.dtype)  # so that every magnitude comes up
    elif element.kind != "f":
        low, high = (0, 100) if style is Style.GROWING else (-2 * (style in (Style.WHOLE, Style.EDGES)), 6)
        array = generator.integers(low, high, shape)
    elif style is Style.WHOLE:
        array = generator.integers(-3, 4, shape)
    elif style in (Style.NORMAL, Style.EDGES):
        array = generator.standard_normal(shape)
    elif len(shape) < 2:
        array = generator.uniform(0.5, 1.5, shape)
    else:
        array = (
            generator.standard_normal(shape) * (0.5 if style is Style.SHRINKING else 1.5) / math.sqrt(shape[-1] or 1)
        )
    array = element.fit(array)
    if style is not Style.EDGES:
        return array
    # One NaN spreads through a whole model, so a large tensor gets few edge values.
    chosen = generator.random(shape) < generator.choice((0.0, 0.5, 2.0, 8.0)) / max(array.size, 1)
    return np.where(chosen, generator.choice(edges_of(element, finite), shape), array)


def edges_of(element: Element, finite: bool) -> Array:
    if element.kind != "f":
        least, most = element.bounds
        return element.fit(np.array([least, least + 1, most, most - 1, most // 2 + 1, element.width, 0], object))
    facts = ml_dtypes.finfo(element.stored)
    extremes = [] if finite else [math.nan, math.inf, float(facts.max), float(facts.smallest_subnormal)]
    return element.fit([sign * value for value in (0.0, 1.0, *extremes) for sign in (1, -1)])
