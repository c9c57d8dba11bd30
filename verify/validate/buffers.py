"""Memory as formulas. A buffer holds elements of one type, and its contents are the list of writes to it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eggfold.verify.validate.logic import Condition, Number, all_of, equal
from eggfold.verify.validate.values import Scalar, merged

Reader = Callable[[Number], Scalar]  # from an element's position


class Write(NamedTuple):
    when: Condition
    read: Reader
    position: Number | None = None  # None if it is to every element
    earlier: Write | None = None

    def at(self, position: Number) -> Scalar:
        """What is there after this write. The earliest write is certain."""
        possible, write = [], self
        while True:
            hits = all_of(write.when, write.position is None or equal(write.position, position))
            if hits is True or not write.earlier:
                break
            possible += [(hits, write.read(position))] if hits is not False else []
            write = write.earlier
        value = write.read(position)
        for hits, newer in reversed(possible):
            value = merged(hits, newer, value)
        return value


def listed(cells: Sequence[Scalar]) -> Reader:
    def read(position: Number) -> Scalar:
        if isinstance(position, int):
            return cells[position % len(cells)]  # an access out of bounds is undefined anyway
        value = cells[-1]
        for at, cell in enumerate(cells[:-1]):
            value = merged(position == at, cell, value)
        return value

    return read


@dataclass(eq=False, slots=True)
class Buffer:
    element: str  # empty behind a pointer from outside, until it is accessed
    shape: tuple[Number, ...]
    contents: Write
    label: str = ""  # what the outside knows it as
    exposed: Condition = False  # whether the outside can reach it
    constant: bool = False
    mergeable: bool = False  # its address may equal that of a like one
    on_stack: bool = False
    freed: Condition = False
    bounds: tuple[Number, Number] | None = None  # the offsets in bytes between which a pointer may go; None in a memref

    @property
    def size(self) -> Number:
        return math.prod(self.shape)

    def write(self, when: Condition, read: Reader, position: Number | None = None) -> None:
        if when is not False:
            self.contents = Write(when, read, position, self.contents)
