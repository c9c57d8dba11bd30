"""What a rule's functions are given and give back, besides numbers, tuples and strings."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol

from iree.compiler import ir

from eggfold.ir.model import Type

Array = Any  # NumPy's, which is imported only for programs with tensors
Ints = tuple[int, ...]
MAX_ELEMENTS = 4096  # of a constant that rules can read or make, unless it is a splat
# The float types that rules and folds cover: their bits of exponent, and of precision.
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

    def __str__(self) -> str:
        return f"tensor<{''.join(f'{size}x' if size >= 0 else '?x' for size in self.shape)}{self.element}>"


def is_plain_tensor(type_: Type) -> bool:
    return isinstance(type_.handle, ir.RankedTensorType) and not type_.handle.encoding


def type_value(type_: Type) -> Tensor | str:
    return Tensor(type_.shape, type_.element.text) if type_.element and is_plain_tensor(type_) else type_.text


@dataclass(frozen=True, slots=True, eq=False)
class Dense:
    """A tensor's elements. Two are equal if their bits are."""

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


class Arithmetic(Protocol):
    """What elements are: NumPy's numbers for folding, and symbols or exact numbers for proofs."""

    def map(self, op: str, element: str, operands: Sequence[Dense], *attributes: Any) -> Array:
        """An elementwise op, named without its dialect, on operands of one shape. `element` is the result's."""

    def numbers(self, element: str, array: Array) -> Array:
        """Plain numbers as elements."""

    def indices(self, x: Dense) -> Array:
        """Elements as plain integers."""


def no_multiplies(*_: Any) -> int:
    return 0


@dataclass(frozen=True, slots=True)
class Operation:
    """What an op on static tensors means. Each function ends with the op's operands, then its attributes."""

    result: Callable[..., Tensor | None]
    """From the stated result type, or None, and the operands' types: the result type if the op is valid."""
    evaluate: Callable[..., Array] | None = None
    """From an `Arithmetic`, the result type, and `Dense` operands."""
    multiplies: Callable[..., int] = no_multiplies
    """From the result type and the operands' types."""
    infers: bool = True
    """Whether `result` can do without a stated type."""
    elementwise: bool = False
    copies: int | None = 0
    """The result is made of elements of this many first operands, unchanged. None stands for all."""


def dense(element: str, array: Array) -> Dense:
    return Dense(Tensor(array.shape, element), array)


DotAxes = tuple[Ints, Ints, Ints, Ints]
GatherAxes = tuple[Ints, Ints, Ints, Ints, Ints, int]
