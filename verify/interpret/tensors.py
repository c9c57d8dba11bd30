"""Tensors as values. Whatever the element type, the array holds the widest NumPy type of its kind."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

Array = Any
MOST_ELEMENTS = 1 << 24  # a larger tensor can only be passed on
SHOWN_ELEMENTS = 16
FLOATS: dict[str, Any] = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
    **{f"f6{name}": getattr(ml_dtypes, f"float6_{name.lower()}") for name in ("E2M3FN", "E3M2FN")},
    **{
        f"f8{name}": getattr(ml_dtypes, f"float8_{name.lower()}")
        for name in ("E3M4", "E4M3", "E4M3FN", "E4M3FNUZ", "E4M3B11FNUZ", "E5M2", "E5M2FNUZ", "E8M0FNU")
    },
}
WIDEST = {"b": np.bool_, "i": np.int64, "u": np.uint64, "f": np.float64, "c": np.complex128}


@dataclass(frozen=True, slots=True)
class Element:
    name: str
    kind: str  # NumPy's letter
    width: int
    stored: Any  # the NumPy type of its bytes

    @property
    def is_inexact(self) -> bool:
        return self.kind in "fc"

    @property
    def bounds(self) -> tuple[int, int]:
        least = -(1 << self.width - 1) if self.kind == "i" else 0
        return least, least + (1 << self.width) - 1

    def wide(self, array: Array) -> Array:
        return np.asarray(array).astype(WIDEST[self.kind], copy=False)

    def fit(self, array: Array) -> Array:
        """Integers wrap, and floats round to the nearest."""
        with np.errstate(all="ignore"):
            if self.is_inexact:
                return self.wide(np.asarray(array).astype(self.stored, copy=False))
            spare = 64 - self.width
            return self.wide(array if self.kind == "b" else self.wide(array) << spare >> spare)


@cache
def element_of(name: str) -> Element | None:
    if name in FLOATS:
        return Element(name, "f", ml_dtypes.finfo(FLOATS[name]).bits, FLOATS[name])
    if found := re.fullmatch(r"complex<f(32|64)>", name):
        return Element(name, "c", 2 * int(found[1]), np.dtype(f"complex{2 * int(found[1])}"))
    if name == "index":
        return Element(name, "i", 64, np.int64)
    if name == "i1":
        return Element(name, "b", 1, np.bool_)
    if found := re.fullmatch(r"(u?)i(2|4|8|16|32|64)", name):
        return Element(name, found[1] or "i", int(found[2]), np.dtype(f"{found[1]}int{max(int(found[2]), 8)}"))
    return None


@cache
def tensor_parts(type_: str) -> tuple[tuple[int, ...], Element] | None:
    """The shape, with -1 where it is dynamic, and the element type of a tensor that the interpreter can hold."""
    found = re.fullmatch(r"tensor<((?:(?:\d+|\?)x)*)([\w<>]+)>", type_)
    if not found or not (element := element_of(found[2])):
        return None
    shape = tuple(map(int, found[1].replace("?", "-1").split("x")[:-1]))
    return (shape, element) if abs(math.prod(shape)) <= MOST_ELEMENTS else None


@dataclass(frozen=True, slots=True, eq=False)
class Tensor:
    element: Element
    array: Array  # never changed
    poison: Array | None = None  # which elements are, if any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    def __deepcopy__(self, memo: object) -> Tensor:
        return self

    def __eq__(self, other: object) -> bool:
        """Whether `other` may be seen in its place, which goes one way if either holds poison."""
        return isinstance(other, Tensor) and self.shape == other.shape and not self.unlike(other).any()

    def __repr__(self) -> str:
        if 0 < self.array.size <= SHOWN_ELEMENTS:
            shown = self.array if self.poison is None else np.where(self.poison, "poison", self.array.astype(object))
            return self.show(shown.tolist())
        canonical = np.where(self.array == self.array, self.array, math.nan) if self.element.is_inexact else self.array
        contents = hashlib.blake2b(self.element.wide(canonical).tobytes(), digest_size=4).hexdigest()
        return f"<{'x'.join([*map(str, self.shape), self.element.name])} {contents}>"

    def show_at(self, index: Sequence[int]) -> str:
        return "poison" if self.poison is not None and self.poison[*index] else self.show(self.array.item(*index))

    def show(self, value: Any) -> str:
        """An element, with no more digits than its type needs, or nested lists of them."""
        if isinstance(value, list):
            return f"[{', '.join(map(self.show, value))}]"
        is_single = self.element.name == "f32" and isinstance(value, float) and self.element.fit(value) == value
        return str(np.float32(value) if is_single else value).lower()

    def unlike(self, other: Tensor) -> Array:
        """Where the elements differ. The two zeros do, and NaNs do not. Where this one is poison, any will do."""
        ours, theirs = self.array, other.array
        if self.element.kind == "c":
            found = unlike(ours.real, theirs.real) | unlike(ours.imag, theirs.imag)
        else:
            found = unlike(ours, theirs)
        found = found if other.poison is None else found | other.poison
        return found if self.poison is None else found & ~self.poison


def unlike(one: Array, other: Array) -> Array:
    signs = one.dtype.kind == other.dtype.kind == "f" and np.signbit(one) != np.signbit(other)
    return np.asarray(((one != other) | signs) & ((one == one) | (other == other)))  # fractions have no `isnan`


def from_raw(raw: bytes, shape: tuple[int, ...], element: Element) -> Tensor:
    cells: Array = np.frombuffer(raw, element.stored)
    if element.kind == "b" and len(cells) < math.prod(shape):
        cells = np.unpackbits(cells.view(np.uint8), count=math.prod(shape), bitorder="little")
    return shaped(element.fit(cells), shape, element)


def from_text(text: str, shape: tuple[int, ...], element: Element) -> Tensor:
    """From what stands inside `dense<>`."""
    words = re.findall(r"[^\[\](), ]+", text)
    if not element.is_inexact:
        cells: Array = np.array(
            [int({"true": "1", "false": "0"}.get(word, word)) for word in words], WIDEST[element.kind]
        )
        return shaped(element.fit(cells), shape, element)
    part = np.dtype(element.stored if element.kind == "f" else f"float{element.width // 2}")
    numbers = [np.array(int(word, 16), f"u{part.itemsize}").view(part) if "x" in word else word for word in words]
    cells = np.array([*map(float, numbers)], np.float64).view(WIDEST[element.kind])
    return shaped(element.fit(cells), shape, element)


def shaped(cells: Array, shape: tuple[int, ...], element: Element) -> Tensor:
    return Tensor(element, np.broadcast_to(cells[0], shape) if len(cells) == 1 else cells.reshape(shape))


def seeded(shape: tuple[int, ...], element: Element, seed: int) -> Tensor:
    """Floats are normally distributed, and integers are small."""
    generator = np.random.default_rng(seed)
    if element.is_inexact:
        return Tensor(element, element.fit(generator.standard_normal(shape)))
    return Tensor(element, element.fit(generator.integers(*(0, 2) if element.kind == "b" else (-2, 7), shape)))
