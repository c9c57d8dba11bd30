"""The record that says what a tensor op means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from eggfold.tensor.types import Array, Dense, Tensor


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
