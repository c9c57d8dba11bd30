"""Times of calls that take turns, and the distance between their results."""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

Clock = Callable[[], float]
ROUNDS = 15
FEWEST_ROUNDS = 3
TURN = 0.005  # seconds; a call that is quicker is repeated


def fastest_times(
    calls: Sequence[Callable[[], object]], seconds: float = math.inf, clock: Clock = perf_counter
) -> list[float]:
    """Each call's best time in seconds, as noise only adds. Past `seconds` in all, there are fewer rounds."""
    deadline, best = perf_counter() + seconds, [math.inf] * len(calls)
    for round_ in range(ROUNDS):
        if round_ >= FEWEST_ROUNDS and perf_counter() > deadline:
            break
        best = [min(time, turn(call, clock)) for time, call in zip(best, calls, strict=True)]
    return best


def turn(call: Callable[[], object], clock: Clock = perf_counter) -> float:
    times: list[float] = []
    end = clock() + TURN
    while (start := clock()) < end or not times:
        call()
        times.append(clock() - start)
    return sorted(times)[len(times) // 2]


def error(expected: Sequence[Any], actual: Sequence[Any]) -> float:
    """The largest difference in any result, relative to that result's largest finite value.

    It is infinite if an integer, a truth value, an infinity or a NaN differs.
    """
    pairs = zip(map(np.asarray, expected), map(np.asarray, actual), strict=True)
    return max((distance(one, other) for one, other in pairs), default=0)


def distance(expected: Any, actual: Any) -> float:
    if expected.dtype.kind in "biu":
        return 0 if np.array_equal(expected, actual) else math.inf
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    expected, actual = expected.astype(wide), actual.astype(wide)
    finite = np.isfinite(expected) & np.isfinite(actual)
    if not np.array_equal(expected[~finite], actual[~finite], equal_nan=True):
        return math.inf
    difference, scale = (np.abs(each).max(initial=0) for each in (expected[finite] - actual[finite], expected[finite]))
    return float(difference / scale) if scale else math.inf if difference else 0
