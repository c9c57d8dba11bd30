"""What is known of one integer, and how that is combined where values meet."""

from functools import cache, lru_cache
from typing import NamedTuple

REMEMBERED = 1 << 15  # results of each function of facts; most come again, in the next round if not before


class Facts(NamedTuple):
    """The ranges and known bits of an integer, as in rules/facts.egg.
    None in its place means no value, as in dead code."""

    width: int
    smin: int
    smax: int
    umin: int
    umax: int
    zeros: int
    ones: int

    @property
    def is_constant(self) -> bool:
        return self.smin == self.smax


@cache
def unknown(width: int) -> Facts:
    half = 1 << width - 1
    return Facts(width, -half, half - 1, 0, 2 * half - 1, 0, 0)


@lru_cache(maxsize=REMEMBERED)
def join(*values: Facts | None) -> Facts | None:
    """The facts that hold of all these values, ignoring any None."""
    if not (known := [each for each in values if each]):
        return None
    width, smin, smax, umin, umax, zeros, ones = known[0]
    for each in known[1:]:
        smin, smax, umin, umax = min(smin, each.smin), max(smax, each.smax), min(umin, each.umin), max(umax, each.umax)
        zeros, ones = zeros & each.zeros, ones & each.ones
    return Facts(width, smin, smax, umin, umax, zeros, ones)


@lru_cache(maxsize=REMEMBERED)
def widen(old: Facts, new: Facts) -> Facts:
    """Each bound that moved jumps to one of a few limits, so that a loop is followed only a few times.

    The limits below the greatest number leave a counter room for one more step before its test.
    """
    top = unknown(old.width)
    limits = (top.smax >> 1, top.smax - 1, top.smax, top.umax - 1, top.umax)

    def raised(before: int, after: int) -> int:
        return before if after <= before else next(limit for limit in limits if limit >= after)

    def kept(before: int, after: int) -> int:
        """The known bits that survive: those below the lowest one that was lost, as a carry changes those above."""
        lost = before & ~after
        return before & (lost & -lost) - 1

    smin = 0 if 0 <= new.smin < old.smin else ~raised(~old.smin, ~new.smin)
    umin = old.umin if new.umin >= old.umin else 0
    smax, umax = raised(old.smax, new.smax), raised(old.umax, new.umax)
    return Facts(old.width, smin, smax, umin, umax, kept(old.zeros, new.zeros), kept(old.ones, new.ones))
