"""How the interpreter is set while eggfold works."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

MAX_NESTING = 500


class Settings:
    """They belong to the whole process, so the first thread in sets them and the last one out puts them back."""

    lock, workers, restore = threading.Lock(), 0, ExitStack()


@contextmanager
def working() -> Iterator[None]:
    """The collector would walk every record again and again, and regions are visited by recursion."""
    with Settings.lock:
        if not Settings.workers:
            Settings.restore.callback(gc.enable if gc.isenabled() else gc.disable)
            Settings.restore.callback(sys.setrecursionlimit, sys.getrecursionlimit())
            gc.disable()
            sys.setrecursionlimit(max(sys.getrecursionlimit(), 16 * MAX_NESTING))
        Settings.workers += 1
    try:
        yield
    finally:
        with Settings.lock:
            Settings.workers -= 1
            if not Settings.workers:
                Settings.restore.close()
