"""HiGHS, in a process of its own.

HiGHS looks at neither the clock nor an interrupt during some long steps, and a thread cannot be
stopped. A process can, and it reports each solution as it goes, so that little is lost.
"""

import atexit
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import inf
from multiprocessing.connection import Pipe
from time import monotonic

from eggfold.ir.errors import InternalError


@dataclass(slots=True)
class Model:
    """Minimize the cost of variables, which are 0 or 1 unless they have a range, under linear rows."""

    costs: list[float]
    ones: list[int]  # the variables that are fixed at 1
    ranges: dict[int, tuple[float, float, bool]] = field(default_factory=dict)  # bounds, and whether it is an integer
    row_lower: list[float] = field(default_factory=list)
    row_upper: list[float] = field(default_factory=list)
    row_starts: list[int] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)
    factors: list[float] = field(default_factory=list)

    def variable(self, lower: float, upper: float, cost: float = 0, *, is_whole: bool = False) -> int:
        self.ranges[column := len(self.costs)] = lower, upper, is_whole
        self.costs.append(cost)
        return column

    def row(self, factors: Mapping[int, float], lower: float = -inf, upper: float = 0) -> None:
        self.row_lower.append(lower)
        self.row_upper.append(upper)
        self.row_starts.append(len(self.columns))
        self.columns += factors
        self.factors += factors.values()

    def at_most(self, plus: Iterable[int], minus: Iterable[int], lower: float = -inf) -> None:
        self.row(dict.fromkeys(plus, 1) | dict.fromkeys(minus, -1), lower)

    def equal(self, plus: Iterable[int], minus: Iterable[int]) -> None:
        self.at_most(plus, minus, lower=0)


@dataclass(slots=True)
class Progress:
    ones: list[int] | None  # a solution, as the variables that are 1
    bound: float
    finished: bool = False
    optimal: bool = False


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "eggfold.extract.solvers.highs"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # Ctrl-C is for the parent to handle
            )

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()


# Starting a worker takes far longer than solving a small model, so they are kept.
_idle: list[_Worker] = []
os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop().stop()


def solve(model: Model, start: list[int], deadline: float) -> Iterator[Progress]:
    """Yield better solutions and bounds until the model is solved or the time is up."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _Worker()
    finished = False
    try:
        worker.connection.send((model, start, deadline - monotonic()))
        while not finished and (seconds := deadline - monotonic()) > 0:
            if worker.connection.poll(min(seconds, 60)):
                progress = worker.connection.recv()
                finished = progress.finished
                yield progress
    except (EOFError, OSError) as error:
        raise InternalError("the process that runs HiGHS ended without an answer") from error
    finally:
        if finished:
            _idle.append(worker)
        else:
            worker.stop()
