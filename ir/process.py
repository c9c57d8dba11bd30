"""The settings of Python's garbage collector and recursion limit while eggfold works."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

MAX_NESTING = 500


class ProcessState:
    """Counts the threads in `working`.
    Its settings are process-wide, so the first in sets them and the last restores."""

    lock, workers, restore = threading.Lock(), 0, ExitStack()


@contextmanager
def working() -> Iterator[None]:
    """Turns off the garbage collector, which would walk every record again and again, and raises the recursion limit,
    as regions are visited by recursion."""
    with ProcessState.lock:
        if not ProcessState.workers:
            ProcessState.restore.callback(gc.enable if gc.isenabled() else gc.disable)
            ProcessState.restore.callback(sys.setrecursionlimit, sys.getrecursionlimit())
            gc.disable()
            sys.setrecursionlimit(max(sys.getrecursionlimit(), 16 * MAX_NESTING))
        ProcessState.workers += 1
    try:
        yield
    finally:
        with ProcessState.lock:
            ProcessState.workers -= 1
            if not ProcessState.workers:
                ProcessState.restore.close()
