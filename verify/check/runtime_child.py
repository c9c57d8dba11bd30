"""The process in which IREE's runtime runs a compiled module, which may crash or hang. Pickles in, pickles out."""

import pickle
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from iree import runtime


def results_of(binary: bytes, calls: list[tuple[str, list[Any]]]) -> Iterator[list[Any] | str]:
    """Make the calls on a fresh instance, up to the first that fails."""
    config = runtime.Config("local-sync")
    module = runtime.load_vm_module(runtime.VmModule.copy_buffer(config.vm_instance, binary), config)
    for name, arguments in calls:
        try:
            returned = module[name](*arguments)
        except (RuntimeError, ValueError, IndexError) as error:
            yield str(error)[:1000]
            return
        values = () if returned is None else returned if isinstance(returned, tuple | list) else (returned,)
        yield [np.array(value.to_host()) if isinstance(value, runtime.DeviceArray) else value for value in values]


if __name__ == "__main__":
    compiled, sequences = pickle.load(sys.stdin.buffer)
    pickle.dump([list(results_of(compiled, calls)) for calls in sequences], sys.stdout.buffer)
