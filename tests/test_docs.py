"""The commands and the code in the docs run."""

import os
import re
import subprocess
import sys

import pytest
from support import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "rules/README.md",
    ROOT / "dialects/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def run_in(folder, command):
    (folder / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=folder, env={**os.environ, "PATH": path}, **options)


@pytest.mark.parametrize("page", ["tutorial.md", "command.md", "checking.md"])
def test_a_pages_commands_print_what_it_shows(page, tmp_path):
    lines = "".join(blocks(page, "console")).splitlines()
    printed = run_in(tmp_path, ["bash", "-c", "\n".join(line[2:] for line in lines if line.startswith("$ "))]).stdout
    rest = printed
    for line in (line for line in lines if not line.startswith("$ ")):
        _, found, rest = rest.partition(line)
        assert found, f"{line!r} is not in:\n{printed[-3000:]}"


@pytest.mark.parametrize("page", ["command.md", "rule-language.md", "costs.md", "jax.md"])
def test_a_pages_python_runs(page, tmp_path):
    (tmp_path / "page.py").write_text("".join(blocks(page, "python")))
    done = run_in(tmp_path, [sys.executable, "page.py"])
    assert done.returncode == 0, done.stdout


def test_the_worked_example_is_what_comes_out():
    import eggfold

    before, after = blocks("architecture.md", "mlir")
    assert eggfold.optimize(before).text.split() == f"module {{ {after} }}".split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], name
