"""How far apart two results may be under fast math."""

from collections.abc import Sequence

import numpy as np

from eggfold.verify.interpret.tensors import Array, Tensor
from eggfold.verify.interpret.values import Datum

TOLERANCE = 1e-5  # of the largest magnitude in a result
MARGIN = 8  # times as far as rounding errors move a result
STABLE = 0.05  # of the largest magnitude, or of 1; a result that they move further is not compared

Shaken = Sequence[tuple[Datum, Datum]]  # pairs of a value and what rounding errors made of it


class Unstable(Exception):
    """Rounding errors decide the result, so no tolerance could tell right from wrong."""


def largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def numbers_in(value: Datum) -> Array:
    array = np.asarray(value.array if isinstance(value, Tensor) else value)
    return array if array.dtype.kind == "c" else array.astype(float)


def outline(value: Datum) -> object:
    size = len(value) if isinstance(value, list | tuple) else value.keys() if isinstance(value, dict) else None
    return type(value), value.shape if isinstance(value, Tensor) else size


def snapped(old: Datum, new: Datum, shaken: Shaken = ()) -> Datum:
    """`new`, with each number that is near enough to that of `old` replaced by it."""
    if any(outline(plain) != outline(moved) for plain, moved in shaken):
        raise Unstable
    if outline(old) != outline(new):
        return new
    if isinstance(new, list | tuple | dict):
        keys = new.keys() if isinstance(new, dict) else range(len(new))
        parts = [snapped(old[key], new[key], [(plain[key], moved[key]) for plain, moved in shaken]) for key in keys]
        return dict(zip(keys, parts, strict=True)) if isinstance(new, dict) else type(new)(parts)
    if not isinstance(new, Tensor | float | int) or old == new:
        return old if isinstance(new, float) else new
    with np.errstate(all="ignore"):
        size, gap = largest(numbers_in(old)), np.abs(numbers_in(old) - numbers_in(new))
        movement = max((largest(numbers_in(plain) - numbers_in(moved)) for plain, moved in shaken), default=0)
    is_inexact = new.element.is_inexact if isinstance(new, Tensor) else isinstance(new, float)
    near = gap <= TOLERANCE * size if is_inexact else np.zeros(gap.shape, bool)
    explained = near | (gap < MARGIN * movement)
    if (explained & ~near).any() and movement > STABLE * max(size, 1):
        raise Unstable
    if isinstance(new, Tensor):
        return Tensor(new.element, np.where(explained, old.array, new.array))
    return old if explained else new
