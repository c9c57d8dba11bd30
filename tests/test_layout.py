"""Imports run one way between folders, and the optimizer names no dialect but `arith`."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest
from support import ROOT

FOLDERS = ("ir", "tensor", "rules", "engine", "extract", "passes", "verify", "dialects", "api", "report", "cli")
# Each gathers its folder and the folders in it, and so is a layer of its own above them.
FRONTS = (
    "api/__main__",
    "cli/main",
    "verify/generate/programs",
    "verify/interpret/interpreter",
    "verify/prove/verdicts",
)


def sources(*folders):
    return [path for folder in folders for path in sorted((ROOT / folder).rglob("*.py"))]


def layer_of(path):
    name = path.relative_to(ROOT).with_suffix("").as_posix()
    return name if name in FRONTS or path.is_dir() else path.parent.relative_to(ROOT).as_posix()


def imports():
    """For each folder, the others that it imports. Imports inside functions count too."""
    found = defaultdict(set)
    for path in sources(*FOLDERS):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("eggfold"):
                parts = node.module.split(".")[1:]
                found[layer_of(path)].add(
                    layer_of(ROOT.joinpath("" if parts and parts[0] in FOLDERS else "api", *parts))
                )
    return {folder: others - {folder} for folder, others in found.items()}


def test_no_folders_import_each_other():
    order = list(TopologicalSorter(imports()).static_order())
    assert order.index("ir") < order.index("engine") < order.index("extract/emit") < order.index("api")


def test_each_folder_imports_only_what_the_docs_say():
    rows = re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    allowed = {
        name: {name.partition("/")[0], *(FOLDERS if "all" in cell else re.findall(r"\w+", cell))} for name, cell in rows
    }
    for folder, others in imports().items():
        row = allowed.get(folder) or allowed[folder.partition("/")[0]]
        assert folder == "api/__main__" or {other.partition("/")[0] for other in others} <= row, folder


def test_a_dialects_folder_is_reached_only_by_its_hooks():
    for folder, others in imports().items():
        assert not [other for other in others if other.startswith("dialects/")], folder


@pytest.mark.parametrize("folder", ["ir", "engine", "extract", "passes"])
def test_the_optimizer_names_no_dialect_but_arith(folder):
    names = "llvm|stream|flow|hal|util|neura|stablehlo|chlo|sdy|scf|cf|memref|linalg|ml_program|func"
    for path in sources(folder):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        prose = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and id(node) not in prose]
        assert not [text for text in texts if re.search(rf"\b({names})\.\w|^(llvm|neura|stablehlo|stream)$", text)], (
            path
        )
