"""The garbage collector took an eighth of some tests' time, in walking JAX and the collected tests again and again."""

import gc


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_sessionfinish():
    gc.unfreeze()  # or IREE's bindings report leaks at exit
