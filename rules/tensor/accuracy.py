"""The guards that keep a rule accurate. It is true of real numbers without them."""

import math

import numpy as np

from eggfold.rules.language.registry import function
from eggfold.tensor.spec import Spec
from eggfold.tensor.types import FLOAT_FORMATS, Dense, Tensor

ORDINARY = 40 / 128  # of a type's range of exponents, so that a product of three ordinary numbers is finite
STENCIL_WEIGHTS = 5  # different numbers in a stencil, at most; weights that were learnt have more


@function
def accurate_range(type_: Tensor) -> bool:
    """With fewer bits of exponent than `f32`, a product of ordinary values in another order may overflow."""
    return type_.kind != "float" or FLOAT_FORMATS[type_.element][0] >= FLOAT_FORMATS["f32"][0]


@function
def accurate_width(type_: Tensor) -> bool:
    """In 16 bits, a `reduce` may round at each step where a product sums in 32, and a reciprocal's rounding shows."""
    return type_.element not in ("f16", "bf16")


@function
def accurate_without_squares(s: Spec, t: Spec) -> bool:
    """Whether `s` cannot be the square of a sum in `t`."""
    return not (s.contracts and not s.is_matmul and t.summed)


@function
def accurate_as_product(s: Spec) -> bool:
    """A select leaves out a NaN or an infinity, and a product with zero does not."""
    return not s.mode.mask


@function
def is_extreme(type_: Tensor | str, number: float) -> bool:
    """An infinity is one in any order. `f16` is measured as `f32`, which it may be converted to."""
    if not isinstance(type_, Tensor) or not number or not math.isfinite(number):
        return False
    exponents = 1 << max(FLOAT_FORMATS[type_.element][0], FLOAT_FORMATS["f32"][0]) - 1
    return abs(math.log2(abs(number))) > ORDINARY * exponents


@function
def is_infinite(type_: Tensor | str, number: float) -> bool:
    return math.isinf(number)


@function
def is_negative(type_: Tensor | str, number: float) -> bool:
    return number < 0


@function
def is_stencil(constant: Dense) -> bool:
    """It has few different numbers, and along some axis most of its lines sum to zero."""
    weights = np.unique(constant.array) if isinstance(constant, Dense) else np.empty(0)
    if not (1 < len(weights) <= STENCIL_WEIGHTS and np.isfinite(weights).all()):
        return False
    array = constant.array / abs(weights).max()
    cancel = (abs(array.sum(axis, float)) < 1e-6 * abs(array).sum(axis, float) for axis in range(array.ndim))
    return any(np.mean(each) > 0.5 for each in cancel)


@function
def is_matmul(s: Spec) -> bool:
    return s.is_matmul


@function
def mixes_elements(s: Spec) -> bool:
    """A product of matrices or an outer product, as opposed to a scaling."""
    a, b = map(set, s.ins)
    return not s.mode.mask and (s.contracts or bool(a - b and b - a))
