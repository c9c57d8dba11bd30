"""A whole-program optimizer for MLIR, built on equality saturation.

These names, and those of `eggfold.testing` and `eggfold.jax`, are the public interface. The rest may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eggfold.extract.cost import OpFacts
    from eggfold.ir.errors import InputError, InternalError
    from eggfold.optimizer import Options, Result, optimize
    from eggfold.statistics import Report

__all__ = ["InputError", "InternalError", "OpFacts", "Options", "Report", "Result", "optimize"]

_HOMES = {
    "InputError": "ir.errors",
    "InternalError": "ir.errors",
    "OpFacts": "extract.cost",
    "Options": "optimizer",
    "Report": "statistics",
    "Result": "optimizer",
    "optimize": "optimizer",
}


def __getattr__(name: str) -> Any:
    """Imports a public name on first use, so that `eggfold --help` loads neither MLIR nor egglog."""
    if name not in _HOMES:
        raise AttributeError(f"module 'eggfold' has no attribute '{name}'")
    return getattr(import_module(f"eggfold.{_HOMES[name]}"), name)
