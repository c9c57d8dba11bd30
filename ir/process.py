"""How the interpreter is set while eggfold works."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

MAX_NESTING = 500


class ProcessState:
    """It belongs to the whole process, so the first thread in sets it and the last one out puts it back."""

    lock, workers, restore = threading.Lock(), 0, ExitStack()


@contextmanager
def working() -> Iterator[None]:
    """The collector would walk every record again and again, and regions are visited by recursion."""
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
