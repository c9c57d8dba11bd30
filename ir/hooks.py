"""Where a table is not enough, a dialect has a folder of hooks: modules of agreed names, which no other code imports.

dialects/README.md lists them.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

FOLDER = Path(import_module("eggfold.dialects").__path__[0])


@cache
def hooks(name: str) -> dict[str, Any]:
    """The module of this name, for each dialect that has one."""
    dialects = sorted(path.parent.name for path in FOLDER.glob(f"*/{name}.py"))
    return {dialect: import_module(f"eggfold.dialects.{dialect}.{name}") for dialect in dialects}
