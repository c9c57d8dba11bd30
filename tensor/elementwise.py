"""Ops that work on each element alone. An `Arithmetic` says what they do to it."""

from functools import partial
from typing import Any

import numpy as np

from eggfold.tensor.operation import Arithmetic, Operation
from eggfold.tensor.types import Array, Dense, Tensor

INTEGERS, FLOATS = ("signed", "unsigned"), ("float",)
BITS, NUMBERS, ALL = (*INTEGERS, "boolean"), (*INTEGERS, *FLOATS), (*INTEGERS, *FLOATS, "boolean")
TAKES = {
    ALL: "add multiply maximum minimum",
    NUMBERS: "subtract divide remainder power negate",
    BITS: "and or xor not",
    INTEGERS: "shift_left shift_right_arithmetic shift_right_logical popcnt count_leading_zeros",
    ("signed", "float"): "abs sign",
    FLOATS: """atan2 cbrt ceil cosine exponential exponential_minus_one floor log log_plus_one logistic
        round_nearest_afz round_nearest_even rsqrt sine sqrt tan tanh""",
}


def usual_comparison(type_: Tensor | str) -> str:
    kind = type_.kind if isinstance(type_, Tensor) else ""
    return {"boolean": "UNSIGNED", "": "NOTYPE"}.get(kind, kind.upper())


def same(kinds: tuple[str, ...], stated: Tensor | None, x: Tensor, *others: Tensor) -> Tensor | None:
    return x if x.kind in kinds and all(other == x for other in others) else None


def tested(stated: Tensor | None, x: Tensor) -> Tensor | None:
    return Tensor(x.shape, "i1") if x.kind == "float" else None


def compared(stated: Tensor | None, x: Tensor, y: Tensor, how: str, direction: str) -> Tensor | None:
    is_valid = x == y and (how == usual_comparison(x) or (how, x.kind) == ("TOTALORDER", "float"))
    return Tensor(x.shape, "i1") if is_valid else None


def selected(stated: Tensor | None, condition: Tensor, x: Tensor, y: Tensor) -> Tensor | None:
    return x if x == y and condition.element == "i1" and condition.shape in ((), x.shape) else None


def clamped(stated: Tensor | None, low: Tensor, x: Tensor, high: Tensor) -> Tensor | None:
    return x if {low, high} <= {x, Tensor((), x.element)} else None


def converted(stated: Tensor | None, x: Tensor) -> Tensor | None:
    return stated if stated and stated.shape == x.shape else None


def apply(name: str, arithmetic: Arithmetic, result: Tensor, *fields: Any) -> Array:
    """The condition of `select` and the bounds of `clamp` may have rank 0."""
    given = [each for each in fields if isinstance(each, Dense)]
    operands = [Dense(Tensor(result.shape, x.type.element), np.broadcast_to(x.array, result.shape)) for x in given]
    return arithmetic.map(name, result.element, operands, *fields[len(operands) :])


def square(arithmetic: Arithmetic, result: Tensor, x: Dense) -> Array:
    return apply("multiply", arithmetic, result, x, x)


RESULTS: dict[str, Any] = {name: partial(same, kinds) for kinds, names in TAKES.items() for name in names.split()}
RESULTS |= {"is_finite": tested, "compare": compared, "select": selected, "clamp": clamped, "convert": converted}
OPERATIONS = {
    name: Operation(result, partial(apply, name), infers=name != "convert", elementwise=True)
    for name, result in RESULTS.items()
}
OPERATIONS["chlo.square"] = Operation(partial(same, FLOATS), square, elementwise=True)
