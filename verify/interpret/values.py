"""What a running program handles, and the ways in which it stops early.

An integer is an unsigned Python `int`, a float is a Python `float` that its own format can hold, and an aggregate is a
list. Types are text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import Any

from eggfold.ir.io.lift import place
from eggfold.ir.model import Op

Datum = Any
POINTER = "!llvm.ptr"


class Poison(Enum):
    POISON = "poison"

    def __repr__(self) -> str:
        return "poison"


POISON = Poison.POISON


class Stop(Exception):
    """A call did not return."""


class Undefined(Stop):
    """Undefined behaviour."""


class OutOfSteps(Stop):
    pass


class Aborted(Stop):
    """A failed assertion or a trap. That is defined behaviour, so it has to be kept."""


class Unsupported(Stop):
    """The checker has no faithful model of something: `what`, or else the op as a whole."""

    def __init__(self, what: str = "", op: Op | None = None) -> None:
        super().__init__(what)
        self.what, self.op, self.file = what, op, "-"

    def __str__(self) -> str:
        where = mention(self.op, self.file) if self.op else ""
        return "no model of " + ", in ".join(filter(None, (self.what, where)))


def mention(op: Op, file: str) -> str:
    return f"'{op.name}' at {place(op, file)}"


@contextmanager
def modelling(op: Op, file: str) -> Iterator[None]:
    """Name the op in whatever stops it from being compiled."""
    try:
        try:
            yield
        except (LookupError, ValueError, TypeError, AttributeError) as error:  # unregistered ops are not verified
            raise Unsupported("these operands or attributes") from error
    except Unsupported as error:
        error.op, error.file = error.op or op, file
        raise


@dataclass(eq=False, slots=True)
class Buffer:
    """A memref, a global, or what a pointer points into."""

    element: str | None  # None where the cells are bytes, as `llvm` sees memory
    shape: tuple[int, ...]
    cells: list[Datum]
    constant: bool = False
    freed: bool = False
    mergeable: bool = False  # its address may equal that of a like one
    declared: str | None = None  # the `llvm` type of a global, which says where the outside would put a pointer
    remarks: frozenset[str] = frozenset()  # the attributes of a global that have no model


@dataclass(frozen=True, slots=True)
class Pointer:
    buffer: Buffer | None
    offset: int = 0
    guards: tuple[object, ...] = field(default=(), compare=False)  # of the parameters that it is based on


NULL = Pointer(None)


@dataclass(eq=False, slots=True)
class Token:
    """A value of a type that the checker knows nothing of."""

    digest: int
    unique: bool = False  # told apart from others by identity, like an allocation

    def __repr__(self) -> str:
        return f"<value {self.digest & 0xFFFF:04x}>"


@dataclass(frozen=True, slots=True)
class Address:
    """What the outside can tell of where a buffer or a function is."""

    label: str
    mergeable: bool  # any other address will do, if it has the same contents or behaviour
    code: Any = None

    def __repr__(self) -> str:
        return self.label


@cache
def integer_width(type_: str) -> int:
    """0 for any other type."""
    found = re.fullmatch(r"[su]?i(\d+)", type_)
    return int(found[1]) if found else 64 if type_ == "index" else 0


@cache
def memref_parts(type_: str) -> tuple[tuple[int, ...], str] | None:
    """The shape, with -1 where it is dynamic, and the element type of a memref with the plain layout."""
    found = re.fullmatch(r"memref<((?:(?:\d+|\?)x)*)(\w+)(?:, \d+(?: : i\d+)?)?>", type_)
    return (tuple(map(int, found[1].replace("?", "-1").split("x")[:-1])), found[2]) if found else None


def signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def holds_poison(value: Datum) -> bool:
    return value is POISON or (isinstance(value, list | tuple) and any(map(holds_poison, value)))


def refines(before: Datum, after: Datum) -> bool:
    """Whether `after` may be seen in place of `before`."""
    if before is POISON:
        return True
    if type(before) is not type(after):
        return False
    if isinstance(before, float):
        return repr(before) == repr(after)  # tells the zeros apart, and the NaNs not
    if isinstance(before, Address):
        return before.mergeable or before.label == after.label
    if isinstance(before, tuple | list):
        return len(before) == len(after) and all(map(refines, before, after))
    if isinstance(before, dict):
        return all(refines(value, after[name]) for name, value in before.items() if name in after)
    return bool(before == after)
