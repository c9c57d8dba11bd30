"""The arguments at which every implementation of a `math` function is exact. Elsewhere each gives None."""

import math
from collections.abc import Callable

Partial = Callable[..., float | None]


def odd(points: dict[float, float]) -> Partial:
    """The exact points of an odd function, from those that are not negative. It keeps the sign of zero."""
    return lambda x: math.copysign(points[abs(x)], x) if abs(x) in points else None


# Even the approximations that tensor compilers use are right at these.
POINTS: dict[str, Partial] = {
    "exp": {0: 1.0, -math.inf: 0.0, math.inf: math.inf}.get,
    "log": {1: 0.0, 0: -math.inf, math.inf: math.inf}.get,
    "logistic": {0: 0.5}.get,
    "rsqrt": {1: 1.0}.get,
    "cbrt": odd({0: 0.0, 1: 1.0}),
    "powf": lambda x, y: 1.0 if y == 0 or x == 1 else None,
    **dict.fromkeys(("cos", "cosh", "erfc"), {0: 1.0}.get),
    **dict.fromkeys(("acos", "acosh"), {1: 0.0}.get),
    **dict.fromkeys(("sin", "sinh", "tan", "tanh", "asin", "asinh", "atan", "atanh"), odd({0: 0.0})),
    **dict.fromkeys(("erf", "expm1", "log1p"), odd({0: 0.0})),
}
