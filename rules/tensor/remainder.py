"""What the rules for a remainder in wide.egg compute."""

import math

from eggfold.rules.language.registry import function
from eggfold.rules.stablehlo.constants import splat
from eggfold.rules.tensor.unrolling import LEAST_ELEMENTS
from eggfold.tensor.spec import require
from eggfold.tensor.types import FLOAT_FORMATS, Dense, Tensor

WIDE = "f64"
MOST_BITS = 48  # that a step takes off the quotient; that is rounded twice, and must stay within 1 of its true value
MOST_STEPS = 5  # any more would be no faster than `fmod`


def bits_per_step(modulus: float) -> int:
    """How many bits a quotient may have for its product with the modulus to be exact, even if it was rounded up."""
    numerator = abs(modulus.as_integer_ratio()[0])
    digits = (numerator // (numerator & -numerator)).bit_length()
    return min(FLOAT_FORMATS[WIDE][1] - digits - 1, MOST_BITS)


@function
def exact_steps(type_: Tensor, modulus: float) -> tuple[Tensor, int]:
    """The type to compute in, and the steps that bring the largest number within half a modulus of zero."""
    require(type_.element != WIDE and modulus and math.isfinite(modulus))
    bits = (1 << FLOAT_FORMATS[type_.element][0] - 1) - math.floor(math.log2(abs(modulus)))
    steps = max(math.ceil(bits / bits_per_step(modulus)), 1)
    require(steps <= MOST_STEPS)
    return Tensor(type_.shape, WIDE), steps


@function
def multiple_for_step(type_: Tensor, modulus: float, steps: int) -> tuple[Dense | None, Dense | None]:
    """The multiple of the modulus by which this step reduces, and its reciprocal."""
    require(type_.element == WIDE and modulus > 0 and steps)
    multiple = math.ldexp(modulus, (steps - 1) * bits_per_step(modulus))
    return splat(type_, multiple), splat(type_, 1 / multiple)


@function
def worth_steps(type_: Tensor, modulus: float) -> bool:
    """A compiler needs no `fmod` for a whole power of two."""
    return type_.size >= LEAST_ELEMENTS and (abs(math.frexp(modulus)[0]) != 0.5 or abs(modulus) < 1)
