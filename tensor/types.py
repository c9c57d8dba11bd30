"""Tensor types and constant tensors as plain Python values, which rules and the records of ops compute with."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from iree.compiler import ir

from eggfold.ir.model import Type

Array = Any  # a NumPy array; NumPy is imported only for programs with tensors
Ints = tuple[int, ...]
DotAxes = tuple[Ints, Ints, Ints, Ints]  # the batch axes of a product's two operands, then their summed axes
GatherAxes = tuple[Ints, Ints, Ints, Ints, Ints, int]  # the parts of a gather's `dimension_numbers`, in MLIR's order
INTEGERS = ("signed", "unsigned")
MAX_ELEMENTS = 4096  # rules neither read nor make a larger constant, unless it is a splat: one value repeated
# The float types that rules and folds cover: for each, its bits of exponent and its bits of precision.
FLOAT_FORMATS = {"f16": (5, 11), "bf16": (8, 8), "f32": (8, 24), "f64": (11, 53)}


class NoMatch(Exception):
    """A computation has no result, so the rule that asked for it does not match."""


class Element(NamedTuple):
    kind: str  # "boolean", "signed", "unsigned" or "float"; "" for any that tensor rules leave alone
    width: int


@cache
def element_of(text: str) -> Element:
    if text in FLOAT_FORMATS:
        return Element("float", sum(FLOAT_FORMATS[text]))
    if (found := re.fullmatch(r"(u?)i([1-9]\d?)", text)) and int(found[2]) <= 64:
        return Element("unsigned" if found[1] else "boolean" if text == "i1" else "signed", int(found[2]))
    return Element("", 0)


@dataclass(frozen=True, slots=True)
class Tensor:
    """A ranked tensor type with no encoding. A dynamic size is -1."""

    shape: Ints
    element: str

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def kind(self) -> str:
        return element_of(self.element).kind

    @property
    def is_static(self) -> bool:
        return min(self.shape, default=0) >= 0

    def sizes(self, axes: Ints) -> Ints:
        return tuple(self.shape[axis] for axis in axes)

    def other_axes(self, axes: Ints) -> Ints:
        return tuple(axis for axis in range(self.rank) if axis not in axes)

    def __str__(self) -> str:
        return f"tensor<{''.join(f'{size}x' if size >= 0 else '?x' for size in self.shape)}{self.element}>"


def is_plain_tensor(type_: Type) -> bool:
    return isinstance(type_.handle, ir.RankedTensorType) and not type_.handle.encoding


def type_value(type_: Type) -> Tensor | str:
    """A type as rules see it: a `Tensor` if it is ranked and has no encoding, and otherwise its text."""
    return Tensor(type_.shape, type_.element.text) if type_.element and is_plain_tensor(type_) else type_.text


@dataclass(frozen=True, slots=True, eq=False)
class Dense:
    """A constant tensor. Two are equal if their types and their bits are, so 0.0 differs from -0.0."""

    type: Tensor
    array: Array

    @property
    def is_splat(self) -> bool:
        array = self.array
        if not array.size or not any(array.strides):
            return bool(array.size)
        return bool(array.tobytes() == array.flat[:1].tobytes() * array.size)

    def key(self) -> tuple[Tensor, bytes]:
        return self.type, (self.array.flat[:1] if self.is_splat else self.array).tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dense) and self.key() == other.key()

    def __hash__(self) -> int:
        return hash(self.key())


def dense(element: str, array: Array) -> Dense:
    return Dense(Tensor(array.shape, element), array)
