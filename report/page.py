"""The page that `--report` writes: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from eggfold.optimizer import Result
from eggfold.report.comparison import Row
from eggfold.report.comparison_formats import cells, path_lines, speller
from eggfold.report.page_egraph import Drawing, draw
from eggfold.report.page_listings import Listings, listings_of
from eggfold.report.page_plot import Plot, plots
from eggfold.report.watching import Watcher
from eggfold.statistics import Report
from eggfold.units import duration


@dataclass(frozen=True, slots=True)
class Section:
    """All that the page says about one input."""

    name: str
    report: Report
    extractor: str
    rows: Sequence[Row]  # none on the page of `opt`
    drawing: Drawing
    listings: Listings
    derivations: Sequence[tuple[str, str]]  # a value, and the steps by which it changed


def section_of(
    name: str, results: Sequence[Result], report: Report, watcher: Watcher, rows: Sequence[Row] = ()
) -> Section:
    drawing = draw(watcher.graph, watcher.solution().choices, watcher.start)
    derivations = list(watcher.derivations.told()) if watcher.derivations else []
    return Section(name, report, watcher.setup.options.extractor, rows, drawing, listings_of(results), derivations)


def opt_page(name: str, results: Sequence[Result], report: Report, watcher: Watcher) -> str:
    return render("opt", [section_of(name, results, report, watcher)])


def compare_page(sections: Sequence[Section]) -> str:
    return render("compare", sections, plots({section.name: section.rows for section in sections}))


def figure(number: float) -> str:
    return f"{number:,.10g}"


def render(command: str, sections: Sequence[Section], plots: Sequence[Plot] = ()) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": figure, "cells": cells, "path_lines": path_lines}
    templates.globals |= {"duration": duration, "speller": speller}
    return templates.get_template("page.html").render(command=command, sections=sections, plots=plots)
