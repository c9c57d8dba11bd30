"""What a running program handles, and the ways in which it stops early.

An integer is an unsigned Python `int`, a float is a Python `float` that its own format can hold, and an aggregate is a
list. So is a vector, with its lanes in row-major order. Types are text.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cache
from typing import Any

from eggfold.ir.io.lift import place
from eggfold.ir.model import Op

Datum = Any
POINTER = "!llvm.ptr"
MOST_REPEATS = 1 << 20  # elements of a view, or cells between them, beyond those of its buffer
MEMREF = re.compile(
    r"memref<((?:(?:\d+|\?)x)*)(\w+)(?:, strided<\[([-\d?, ]*)\](?:, offset: ([-\d?]+))?>)?(?:, \d+(?: : i\d+)?)?>"
)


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
class View:
    """A memref that shows a buffer in part, or in another shape or order."""

    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def positions(self) -> list[int]:
        """Of its elements in the buffer, in row-major order."""
        if math.prod(self.shape) > max(len(self.buffer.cells), MOST_REPEATS):
            raise Unsupported("a view that is far larger than its buffer")
        found = [] if 0 in self.shape else [self.offset]
        for size, stride in zip(self.shape, self.strides, strict=True):
            found = [start + index * stride for start in found for index in range(size)]
        return found


def row_major(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def view_of(memref: Buffer | View) -> View:
    return memref if isinstance(memref, View) else View(memref, 0, memref.shape, row_major(memref.shape))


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
    """The shape, with -1 where it is dynamic, and the element type of a memref with a plain or strided layout."""
    found = MEMREF.fullmatch(type_)
    return (tuple(map(int, found[1].replace("?", "-1").split("x")[:-1])), found[2]) if found else None


@cache
def memref_layout(type_: str, shape: tuple[int, ...]) -> tuple[int | None, tuple[int | None, ...]]:
    """The offset and the strides that the type asks of a memref of this shape. None is any."""
    found = MEMREF.fullmatch(type_)
    if not found or found[3] is None:
        return 0, row_major(shape)
    offset, *strides = (
        None if each == "?" else int(each) for each in re.findall(r"[-\d?]+", f"{found[4] or 0} {found[3]}")
    )
    return offset, tuple(strides)


def laid_out(plain: Buffer, type_: str, gap: int = 0) -> Buffer | View:
    """The same elements, where the type's layout puts them. An open offset or stride skips `gap` cells."""
    offset, wanted = memref_layout(type_, plain.shape)
    strides = list(wanted)
    extent = 1 + sum(abs(each or 0) * max(size - 1, 0) for each, size in zip(wanted, plain.shape, strict=True))
    for axis in reversed(range(len(wanted))):
        if wanted[axis] is None:
            strides[axis] = extent + gap
            extent += (extent + gap) * max(plain.shape[axis] - 1, 0)
    view = View(plain, gap if offset is None else offset, plain.shape, tuple(each or 0 for each in strides))
    if view == view_of(plain):
        return plain
    positions = view.positions()
    if min(positions, default=0) < 0 or view.offset + extent > len(plain.cells) + MOST_REPEATS:
        raise Unsupported(f"the layout of {type_}")
    cells = (plain.cells[:1] or [POISON]) * (view.offset + extent)
    for at, cell in zip(positions, plain.cells, strict=True):
        cells[at] = cell
    return replace(view, buffer=Buffer(plain.element, (len(cells),), cells, plain.constant))


@cache
def vector_parts(type_: str) -> tuple[tuple[int, ...], str] | None:
    """The shape and the element type of a vector that is not scalable."""
    found = re.fullmatch(r"vector<((?:\d+x)*)([a-z]\w*)>", type_)
    return (tuple(map(int, found[1].split("x")[:-1])), found[2]) if found else None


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
