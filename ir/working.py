"""How the interpreter is set while eggfold works."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

MAX_NESTING = 500


@contextmanager
def working() -> Iterator[None]:
    """The collector would walk every record again and again, and regions are visited by recursion."""
    collects, limit = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    sys.setrecursionlimit(max(limit, 16 * MAX_NESTING))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collects:
            gc.enable()
