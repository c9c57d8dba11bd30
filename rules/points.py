"""The arguments at which every library gives a transcendental function's exact value. Elsewhere there is None."""

import math
from collections.abc import Callable

Point = Callable[..., float | None]


def at(points: dict[float, float]) -> Point:
    return points.get


def odd(points: dict[float, float]) -> Point:
    """It keeps the sign of zero."""
    return lambda x: math.copysign(points[abs(x)], x) if abs(x) in points else None


def power(x: float, y: float) -> float | None:
    return 1.0 if y == 0 or x == 1 else None


EXACT_POINTS: dict[str, Point] = {
    "exponential": at({0: 1.0, -math.inf: 0.0, math.inf: math.inf}),
    "exponential_minus_one": lambda x: x if x == 0 else None,
    "log": at({1: 0.0, 0: -math.inf, math.inf: math.inf}),
    "log_plus_one": lambda x: x if x == 0 else None,
    "logistic": at({0: 0.5}),
    "cosine": at({0: 1.0}),
    "rsqrt": at({1: 1.0}),
    "cbrt": odd({0: 0.0, 1: 1.0}),
    "sine": odd({0: 0.0}),
    "tan": odd({0: 0.0}),
    "tanh": odd({0: 0.0}),
    "power": power,
}
