"""What a load sees: the last store to its place, or else the epoch in which the place last may have changed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

EVERYTHING = -1


class Content(NamedTuple):
    epoch: int
    stored: int | None = None  # the handle of a value


@dataclass(slots=True, eq=False)
class Memory:
    """What is known of memory in one stretch of straight-line code.
    It no longer changes once another continues from it."""

    before: Memory | None
    clobbered: int  # the places that may have changed on the way in
    epoch: int
    known: dict[int, Content] = field(default_factory=dict)

    def read(self, place: int) -> Content:
        stretch = self
        while place not in stretch.known and not stretch.clobbered >> place & 1 and stretch.before:
            stretch = stretch.before
        content = self.known[place] = stretch.known.get(place) or Content(stretch.epoch)
        return content
