"""The options of a run. `--help` shows their defaults, so this imports neither MLIR nor pydantic."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from eggfold.ir.entries import Checked, Entry

MAX_ITERATIONS = 10_000
MAX_NODES = 5_000_000
MAX_SECONDS = 300
TIME_LIMIT = 10
MAX_BEST = 1000


class OptionFields:
    rules: tuple[Any, ...] = ()
    """Paths of rule files, texts of rules, or rules and rulesets of egglog's Python API."""
    functions: tuple[Callable[..., Any], ...] = ()
    """For rules to call, each by its name with dashes for underscores."""
    default_rules: bool = True
    disable: tuple[str, ...] = ()
    dialects: tuple[Path, ...] = ()
    cost: str | Path | Callable[[Any], float] = "size"
    extractor: Literal["greedy", "ilp"] = "greedy"
    best: Annotated[int, Checked(ge=1, le=MAX_BEST)] = 1
    """How many of the cheapest different programs to give."""
    hoist: bool = True
    inline: bool = False
    fast_math: bool = False
    allow_unregistered_dialect: bool = False
    foreign: bool = False
    max_iterations: Annotated[int, Checked(ge=1)] = MAX_ITERATIONS
    max_nodes: Annotated[int, Checked(ge=1)] = MAX_NODES
    max_seconds: Annotated[float, Checked(gt=0)] = MAX_SECONDS
    time_limit: Annotated[float, Checked(gt=0)] = TIME_LIMIT


class Settings(OptionFields, Entry):
    """Options that are known to be valid. A command makes these, since click has checked its arguments."""
