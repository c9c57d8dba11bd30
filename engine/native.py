"""egglog's bindings, which this process and the trial process both drive."""

import importlib.machinery
import importlib.util
import sys
import tempfile
from types import ModuleType
from typing import Any


def import_bindings() -> ModuleType:
    """Imports `egglog.bindings` without the `egglog` package around it, whose import takes longer than most runs."""
    if "egglog.bindings" not in sys.modules:
        package = importlib.util.find_spec("egglog")
        assert package
        spec = importlib.machinery.PathFinder.find_spec("egglog.bindings", package.submodule_search_locations)
        assert spec and spec.loader
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
    return sys.modules["egglog.bindings"]


bindings = import_bindings()


def fill(egraph: Any, relations: dict[str, str]) -> None:
    """Fills each relation from lines of tab-separated integers,
    through a file, which is by far egglog's fastest way in."""
    with tempfile.NamedTemporaryFile("w", prefix="eggfold-") as file:
        for relation, lines in relations.items():
            file.seek(0)
            file.write(lines)
            file.truncate()
            egraph.run_program(bindings.Input(bindings.PanicSpan(), relation, file.name))


def table_sizes(egraph: Any) -> dict[str, int]:
    """The number of rows in each table that has any."""
    printed = egraph.run_program(bindings.PrintSize(bindings.PanicSpan(), None))[0]
    return {table: size for table, size in printed.sizes if size}
