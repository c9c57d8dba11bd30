"""The page that `--report` writes."""

import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import pytest

import eggfold
from eggfold.cli.main import run
from eggfold.extract.solvers.choose import choose
from eggfold.extract.solvers.graph import Graph, Node
from eggfold.report import page_egraph, page_listings
from eggfold.report.page_egraph import draw
from eggfold.report.page_listings import listings_of

CHROMIUM = shutil.which("chromium")
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
TAG = "<img src=x onerror=alert(1)>"
SOURCE = f"""
func.func private @unused() {{
  return
}}
func.func @"{TAG}"(%x: i32) -> i32 {{
  %two = arith.constant 2 : i32
  %y = arith.muli %x, %two : i32
  return %y : i32
}}
"""


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def page(tmp_path, monkeypatch):
    """Every name that a user chooses looks like a tag."""
    monkeypatch.chdir(tmp_path)
    Path("<b>.egg").write_text('(rewrite (arith.muli t x (Int t 2)) (arith.addi t x x) :name "<u>")')
    Path("<i>.toml").write_text("")

    def write(command, *options, source=SOURCE):
        Path("<s>.mlir").write_text(source)
        assert run([command, "<s>.mlir", "--rules=<b>.egg", "--cost=<i>.toml", "--report=page.html", *options]) == 0
        return Path("page.html").read_text(encoding="utf-8")

    return write


def assert_names_are_text(document):
    assert not document.tags & {"img", "b", "u", "i", "s", "script"}
    for name in (f'func.func @"{TAG}"', "<b>/<u>", "<i>.toml", "<s>.mlir"):
        assert name in document.text


@pytest.mark.parametrize("command", [["opt"], ["compare", "--ablate", "--no-default-rules"]], ids=" ".join)
def test_the_page_is_whole_and_fetches_nothing(page, command):
    document = Document(html := page(*command))
    assert_names_are_text(document)
    for part in ("cost 6 → 3", "Growth", "Matches by rule", "arith.addi %arg0, %arg0", "@unused removed"):
        assert part in document.text
    assert ("without <b>.egg" in document.text) == (command[0] == "compare")
    assert re.findall(r'"node chosen">.*?<text.*?>(.*?)<', html, re.DOTALL) == ["arith.addi", "argument"]
    assert not [name for name, _ in document.attributes if name in ("src", "href")]
    assert not re.search(r"url\(|@import", html)


def browse(path, profile):
    """The document as Chromium built it, and what it wrote to the console."""
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = ["--headless", *QUIET.split(), "--disable-sync", f"--user-data-dir={profile}", *as_root]
    command = [CHROMIUM, *options, "--enable-logging=stderr", "--dump-dom", path.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120)
    return Document(done.stdout), [line for line in done.stderr.splitlines() if ":CONSOLE" in line]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_chromium_shows_the_page(page, tmp_path):
    html = page("compare")
    document, console = browse(tmp_path / "page.html", tmp_path / "profile")
    assert console == []
    assert_names_are_text(document)

    # The console is heard: the same page with a broken chart draws a complaint.
    (broken := tmp_path / "broken.html").write_text(html.replace('points="', 'points="x'), encoding="utf-8")
    assert "polyline" in "".join(browse(broken, tmp_path / "other-profile")[1])


@pytest.mark.parametrize("command", ["opt", "compare"])
def test_an_empty_module(page, command):
    assert "nothing to draw" in page(command, source="")


def test_each_part_of_a_split_file_is_listed(page):
    text = Document(page("opt", "--split-input-file", source=f"{SOURCE}// -----{SOURCE}")).text
    assert all(f"part {number}: func.func @unused" in text for number in (1, 2))


def test_each_input_has_its_own_drawing(page):
    Path("other.mlir").write_text(SOURCE.replace("muli", "shrui"))
    drawings = re.findall(r'<svg class="egraph".*?</svg>', page("compare", "other.mlir"), re.DOTALL)
    assert ["arith.shrui" in drawing for drawing in drawings] == [False, True]


@pytest.mark.parametrize("foreign", [False, True])
def test_functions_are_found_in_nested_modules_and_in_generic_form(foreign):
    branching = "func.func @g() {\n cf.br ^next\n^next:\n return\n}"
    source = eggfold.optimize(f"module @inner {{ {SOURCE} }}\n{SOURCE}").print(generic=foreign)
    titles = [each.title for each in listings_of([eggfold.optimize(source, foreign=foreign)]).listings]
    assert [title.count(TAG) for title in titles] == [1, 1]
    assert ["inner" in title for title in titles] == [True, False]
    (listing,) = listings_of([eggfold.optimize(branching)]).listings
    assert (listing.title, listing.status, listing.lines) == ("func.func @g", "changed", (5, 3))


def test_a_large_program_gives_a_small_page(page):
    steps = "\n".join(f"%v{n + 1} = arith.shli %v{n}, %v0 : i32" for n in range(2500))
    source = f"""
    func.func @long(%v0: i32) -> (i32, tensor<5000xi32>) {{
      %weights = arith.constant dense<{list(range(5000))}> : tensor<5000xi32>
      %two = arith.constant 2 : i32
      {steps}
      %y = arith.muli %v2500, %two : i32
      return %y, %weights : i32, tensor<5000xi32>
    }}"""
    text = Document(html := page("opt", source=source)).text
    assert len(html) < 50_000
    for part in ("__elided__", "lines alike", "the rest is left out", "Only a part", "holds a choice", "arith.muli"):
        assert part in text


def test_a_full_page_still_names_every_function(page, monkeypatch):
    monkeypatch.setattr(page_listings, "MAX_TOTAL_ROWS", 1)
    text = Document(page("opt")).text
    assert "arith.addi %arg0, %arg0" in text
    assert re.search(r"@unused removed.*no room", text)


@pytest.mark.parametrize("size", [1, 10, 500])
def test_a_drawing_with_cycles_has_no_overlap(size):
    nodes = [Node("leaf", 0, (), 1)]
    for eclass in range(1, size + 1):
        nodes += [Node("down" * eclass, eclass, (eclass // 4,), 1), Node("around", eclass, (eclass, size), 2)]
    graph = Graph(nodes, list(range(size + 1)), size + 1)
    drawing = draw(graph, choose(graph, "greedy", 10).choices, {})
    assert len(drawing.nodes) == len(nodes) if size < 500 else len(drawing.nodes) <= page_egraph.PART_NODES
    assert {node.label[:4] for node in drawing.nodes if node.chosen} <= {"leaf", "down"}
    assert sum(node.chosen for node in drawing.nodes) == len(drawing.classes)
    for one, other in combinations(drawing.classes, 2):
        assert abs(one.y - other.y) >= one.height or one.along(1) <= other.x or other.along(1) <= one.x
