"""Stands in for NumPy, and imports it on first use.

Every run loads the declarations of the tensor ops, and importing NumPy takes longer than optimizing a small program.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # a tool is inspecting this module
        raise AttributeError(name)
    import numpy

    return globals().setdefault(name, getattr(numpy, name))
