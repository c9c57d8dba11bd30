"""How far apart two results may be where rounding is open. Each element is judged by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eggfold.verify.interpret.tensors import Array, Tensor, unlike
from eggfold.verify.interpret.values import POISON, Datum

TOLERANCE = 1e-5  # of an element's magnitude, under fast math
MARGIN = 8  # two results may be this many times as far apart as rounding errors move them
STABLE = 0.05  # an element that rounding errors move by more than this share of its magnitude is not compared

Shaken = Sequence[tuple[Datum, Datum]]  # pairs of a value and what rounding errors make of it


class Unstable(Exception):
    """Rounding errors decide the result, so no tolerance could tell right from wrong."""


def numbers_in(value: Datum) -> Array:
    array = np.asarray(value.array if isinstance(value, Tensor) else value)
    return array if array.dtype.kind == "c" else array.astype(float)


def outline(value: Datum) -> object:
    size = len(value) if isinstance(value, list | tuple) else value.keys() if isinstance(value, dict) else None
    return type(value), value.shape if isinstance(value, Tensor) else size


def distance(one: Datum, other: Datum) -> Array:
    """The absolute difference of each element. It is infinite between a NaN and a number."""
    ours, theirs = numbers_in(one), numbers_in(other)
    with np.errstate(all="ignore"):
        gap = np.abs(ours - theirs)
    return np.where(unlike(ours, theirs), np.where(np.isnan(gap), np.inf, gap), 0)


def typical(array: Array) -> float:
    """The size of most elements. A mask, which has few different values, does not raise it."""
    magnitudes = np.unique(np.abs(array[np.isfinite(array) & (array != 0)]))
    return float(min(magnitudes[-1], 8 * magnitudes[len(magnitudes) // 10])) if len(magnitudes) else 0.0


@dataclass(slots=True)
class Snapping:
    tolerance: float
    is_unstable: bool = False  # an element was let through that rounding errors decide

    def snapped(self, old: Datum, new: Datum, shaken: Shaken = ()) -> Datum:
        """`new`, with each number that is near enough to that of `old` replaced by it. Raises `Unstable`."""
        shaken = [(plain, moved) for plain, moved in shaken if plain is not POISON]
        if any(outline(plain) != outline(moved) for plain, moved in shaken):
            raise Unstable
        if outline(old) != outline(new):
            return new
        if isinstance(new, list | tuple | dict):
            keys = new.keys() if isinstance(new, dict) else range(len(new))
            parts = [self.snapped(old[at], new[at], [(one[at], other[at]) for one, other in shaken]) for at in keys]
            return dict(zip(keys, parts, strict=True)) if isinstance(new, dict) else type(new)(parts)
        if not isinstance(new, Tensor | float | int):
            return new
        if old == new:
            return old if self.tolerance else new  # the two zeros are one real number
        is_inexact = new.element.is_inexact if isinstance(new, Tensor) else isinstance(new, float)
        size, gap = np.nan_to_num(np.abs(numbers_in(old)), nan=0, posinf=0), distance(old, new)
        near = (gap <= self.tolerance * size) & bool(is_inexact and self.tolerance)
        movement = np.max([np.zeros(gap.shape), *(distance(*pair) for pair in shaken)], axis=0)
        explained = near | (gap / MARGIN < movement) | np.isinf(movement)
        scale = np.maximum(size, max(typical(numbers_in(old)), 1)) if shaken else size
        self.is_unstable |= bool((explained & ~near & (gap > 0) & (movement > STABLE * scale)).any())
        if isinstance(new, Tensor):
            return replace(new, array=np.where(explained, old.array, new.array))
        return old if explained else new


def floats_in(value: Datum) -> list[Datum]:
    if isinstance(value, list | tuple | dict):
        return [each for part in (value.values() if isinstance(value, dict) else value) for each in floats_in(part)]
    return [value] if isinstance(value, float) or (isinstance(value, Tensor) and value.element.is_inexact) else []


def errors(plain: Datum, shaken: Sequence[Datum]) -> list[float]:
    """How far rounding errors typically move each float or tensor in a value."""
    own = floats_in(plain)
    runs = [run for run in map(floats_in, shaken) if [*map(outline, run)] == [*map(outline, own)]]
    return [max((float(distance(each, run[at]).sum()) for run in runs), default=np.inf) for at, each in enumerate(own)]
