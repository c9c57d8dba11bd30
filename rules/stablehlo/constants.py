"""The functions with which rules test constant tensors, make them, and fold ops on them."""

import math
from typing import Any

import numpy as np

from eggfold.rules.language.functions import static
from eggfold.rules.language.registry import function
from eggfold.tensor.fold import fold
from eggfold.tensor.numbers import Numbers, bounds
from eggfold.tensor.types import MAX_ELEMENTS, Dense, Tensor

function(fold)


@function
def splat(type_: Tensor, number: float) -> Dense | None:
    """An integer wraps, so -1 has every bit set."""
    if not static(type_) or (type_.kind != "float" and not isinstance(number, int)):
        return None
    return Dense(type_, np.broadcast_to(Numbers().numbers(type_.element, np.array(number, object)), type_.shape))


@function
def splat_number(constant: Dense) -> Any:
    if not isinstance(constant, Dense) or not constant.is_splat:
        return None
    return constant.array.flat[0].item() * 1


@function
def elements(constant: Dense) -> tuple[Any, ...] | None:
    if not isinstance(constant, Dense) or constant.type.size > MAX_ELEMENTS:
        return None
    return tuple(each * 1 for each in constant.array.ravel().tolist())


@function
def lowest(type_: Tensor) -> Dense | None:
    return splat(type_, -math.inf if type_.kind == "float" else bounds(type_.element)[0]) if static(type_) else None


@function
def highest(type_: Tensor) -> Dense | None:
    return splat(type_, math.inf if type_.kind == "float" else bounds(type_.element)[1]) if static(type_) else None


@function
def identity(combiner: str, type_: Tensor | str) -> Dense | None:
    """What a `reduce` usually starts from. For a sum of floats that is 0.0, though only -0.0 changes nothing."""
    scalar = Tensor((), type_.element if isinstance(type_, Tensor) else type_)
    if combiner in ("maximum", "minimum"):
        return lowest(scalar) if combiner == "maximum" else highest(scalar)
    return splat(scalar, {"add": 0, "or": 0, "xor": 0, "multiply": 1, "and": -1}[combiner])
