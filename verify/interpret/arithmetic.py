"""What the floats of a run are: the program's own formats, real numbers as doubles, or exact fractions."""

import copy
import math
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Self

import ml_dtypes
import numpy as np

from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.tensors import Array, Element, Tensor
from eggfold.verify.interpret.values import Datum, Undefined

TERMS_AT_ONCE = 1 << 20


class Arithmetic:
    """Each op rounds to its type. A sum rounds once, and does not depend on the order of its terms, which is open."""

    is_real = False

    def read(self, tensor: Tensor) -> Array:
        """The elements that an op computes with. A subclass may perturb them, or make them exact fractions."""
        return tensor.array

    def result(self, array: Array, element: Element, operands: Sequence[Tensor]) -> Array:
        return element.fit(array)

    def approximate(self, function: Callable[..., Array], *operands: Array) -> Array:
        """NumPy's last bit can depend on the layout."""
        return function(*(np.array(each, order="C") for each in operands))

    def total(self, terms: Array) -> Array:
        """Along the last axis. It is -0.0 if all terms are."""
        if terms.dtype.kind not in "fc":
            return np.add.reduce(terms, axis=-1, dtype=terms.dtype)
        total: Array = np.add.reduce(np.ascontiguousarray(np.sort(terms)), axis=-1, initial=-0.0)
        if terms.dtype.kind == "c":
            return total
        total = np.array(total)
        is_finite = np.abs(terms).max(-1, initial=0) < sys.float_info.max / (terms.shape[-1] + 1)
        total[is_finite] = [*map(math.fsum, terms[is_finite].tolist())]
        return np.where(total == 0, np.where(np.signbit(terms).all(-1), -0.0, 0.0), total)

    def product(self, left: Array, right: Array, element: Element) -> Array:
        """Of two stacks of matrices. Only the sum is rounded to the element type."""
        if self.is_real or not element.is_inexact:
            return left @ right
        rows = max(TERMS_AT_ONCE // max(right.size, 1), 1)
        pieces = (left[:, start : start + rows, None] for start in range(0, max(left.shape[1], 1), rows))
        return 0.0 + np.concatenate([self.total(each * right.mT[:, None]) for each in pieces], axis=1)

    def scalar(self, value: Datum, type_: str, operands: Sequence[Datum]) -> Datum:
        """The result of a scalar op that rounds."""
        return value


class Reordered(Arithmetic):
    """Each sum moves at random by about what another order of its terms could change. All else rounds as usual."""

    def __init__(self, seed: int) -> None:
        self.generator = np.random.default_rng(seed)


class Real(Arithmetic):
    """Tensors are computed in doubles. An op that makes an infinity or a NaN of finite numbers is undefined."""

    is_real = True
    is_strict = True

    def lenient(self) -> Self:
        """The same, but infinities and NaNs are passed on. One that no result depends on then does no harm."""
        other = copy.copy(self)
        other.is_strict = False
        return other

    def result(self, array: Array, element: Element, operands: Sequence[Tensor]) -> Array:
        if not element.is_inexact:
            return element.fit(array)
        array = element.wide(array)
        are_finite = (np.isfinite(each.element.wide(each.array)).all() for each in operands)
        if self.is_strict and not np.isfinite(array).all() and all(are_finite):
            raise Undefined("a float that is not finite")
        return array

    def total(self, terms: Array) -> Array:
        return np.add.reduce(terms, axis=-1, dtype=terms.dtype)

    def scalar(self, value: Datum, type_: str, operands: Sequence[Datum]) -> Datum:
        are_finite = (math.isfinite(each) for each in operands if isinstance(each, float))
        if self.is_strict and not math.isfinite(value) and all(are_finite):
            raise Undefined("a float that is not finite")
        return value


class Shaken(Real):
    """Each float moves at random by about one rounding error of its type, which shows what rounding can explain."""

    def __init__(self, seed: int) -> None:
        self.generator = np.random.default_rng(seed)

    def read(self, tensor: Tensor) -> Array:
        if not tensor.element.is_inexact:
            return tensor.array
        error = float(ml_dtypes.finfo(tensor.element.stored).eps)
        return tensor.array * (1 + error * self.generator.uniform(-1, 1, tensor.shape))

    def scalar(self, value: Datum, type_: str, operands: Sequence[Datum]) -> Datum:
        error = 2.0 ** (1 - FORMATS[type_].precision) * self.generator.choice((-1, 1))
        return FORMATS[type_].round(super().scalar(value, type_, operands) * (1 + float(error)))


fractions = np.frompyfunc(lambda x: Fraction(x) if isinstance(x, Fraction) or math.isfinite(x) else x, 1, 1)


class Exact(Real):
    """Tensors hold fractions. `exp` and its kin are some fixed function near the true one."""

    def read(self, tensor: Tensor) -> Array:
        return np.asarray(fractions(tensor.array), object) if tensor.element.kind == "f" else tensor.array

    def result(self, array: Array, element: Element, operands: Sequence[Tensor]) -> Array:
        checked = super().result(array, element, operands)
        return np.asarray(fractions(array), object) if element.kind == "f" else checked

    def approximate(self, function: Callable[..., Array], *operands: Array) -> Array:
        return super().approximate(
            function, *(each.astype(float) if each.dtype == object else each for each in operands)
        )


ROUNDED, REAL, EXACT = Arithmetic(), Real(), Exact()
