"""What a run can be told."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from eggfold import defaults
from eggfold.ir.files import Entry


class Options(Entry):
    """Each field is the option of `eggfold opt` with the same name."""

    rules: tuple[Any, ...] = ()
    """Paths of rule files, texts of rules, or rules and rulesets of egglog's Python API."""
    default_rules: bool = True
    disable: tuple[str, ...] = ()
    dialects: tuple[Path, ...] = ()
    cost: str | Path | Callable[[Any], float] = "size"
    extractor: Literal["greedy", "ilp"] = "greedy"
    hoist: bool = True
    inline: bool = False
    fast_math: bool = False
    allow_unregistered_dialect: bool = False
    foreign: bool = False
    max_iterations: int = Field(defaults.MAX_ITERATIONS, ge=1)
    max_nodes: int = Field(defaults.MAX_NODES, ge=1)
    max_seconds: float = Field(defaults.MAX_SECONDS, gt=0)
    time_limit: float = Field(defaults.TIME_LIMIT, gt=0)
