"""What a run can be told."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    """Each field is the option of `eggfold opt` with the same name."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    rules: tuple[Any, ...] = ()
    """Paths of rule files, texts of rules, or rules and rulesets of egglog's Python API."""
    default_rules: bool = True
    disable: tuple[str, ...] = ()
    dialects: tuple[Path, ...] = ()
    cost: str | Path | Callable[[Any], float] = "size"
    extractor: Literal["greedy", "ilp"] = "greedy"
    hoist: bool = True
    allow_unregistered_dialect: bool = False
    foreign: bool = False
    max_iterations: int = Field(10_000, ge=1)
    max_nodes: int = Field(5_000_000, ge=1)
    max_seconds: float = Field(300, gt=0)
    time_limit: float = Field(10, gt=0)
