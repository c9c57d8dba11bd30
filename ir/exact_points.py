"""The arguments at which every implementation of a `math` function is exact. Elsewhere each gives None."""

import math
from collections.abc import Callable

Partial = Callable[..., float | None]


def at(points: dict[float, float]) -> Partial:
    return points.get


def odd(points: dict[float, float]) -> Partial:
    """The exact points of an odd function, from those that are not negative. It keeps the sign of zero."""
    return lambda x: math.copysign(points[abs(x)], x) if abs(x) in points else None


# Even the approximations that tensor compilers use are right at these.
POINTS: dict[str, Partial] = {
    "exp": at({0: 1.0, -math.inf: 0.0, math.inf: math.inf}),
    "log": at({1: 0.0, 0: -math.inf, math.inf: math.inf}),
    "logistic": at({0: 0.5}),
    "rsqrt": at({1: 1.0}),
    "cbrt": odd({0: 0.0, 1: 1.0}),
    "powf": lambda x, y: 1.0 if y == 0 or x == 1 else None,
    **dict.fromkeys(("cos", "cosh", "erfc"), at({0: 1.0})),
    **dict.fromkeys(("acos", "acosh"), at({1: 0.0})),
    **dict.fromkeys(("sin", "sinh", "tan", "tanh", "asin", "asinh", "atan", "atanh"), odd({0: 0.0})),
    **dict.fromkeys(("erf", "expm1", "log1p"), odd({0: 0.0})),
}
