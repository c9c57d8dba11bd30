"""One program under several cost models, extractors and sets of rules."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from eggfold.engine.classes import Classes, Contradiction
from eggfold.engine.runner import Stop
from eggfold.extract.cost import CostModel
from eggfold.extract.emit import Extractor
from eggfold.ir.counts import count
from eggfold.ir.model import Program
from eggfold.optimizer import Result, counts_of, inside, report_of, verified_module
from eggfold.pipeline import Observer, Run
from eggfold.report import Counts, Model
from eggfold.setup import Setup

COUNTS = [name for name in Counts.model_fields if name != "cost"]
NOT_TEXT = re.compile(r"^(?=[=+\-@\s\d'])")  # a spreadsheet would take such a cell for a formula or a number


class Row(Model):
    """The row of the input itself has only costs and counts."""

    costs: dict[str, float]
    """Under every model."""
    counts: dict[str, int]
    cost_model: str | None = None
    extractor: Extractor | None = None
    without: str | None = None
    """The rule file that was left out."""
    seconds: float | None = None
    """What the row would take alone: the saturation that rows share counts in each."""
    gap: float | None = None
    """How much cheaper a choice of nodes could at most have been: 0 is optimal, and None is unknown."""
    stop_reason: Stop | None = None

    @property
    def label(self) -> str:
        label = f"{self.cost_model}, {self.extractor}" if self.extractor else "input"
        return f"{label}, without {self.without}" if self.without else label


class Comparison(NamedTuple):
    rows: list[Row]
    first: Result  # under the first cost model and extractor, with every rule
    warnings: list[str]


def compare_program(
    program: Program,
    setup: Setup,
    costs: Sequence[CostModel],
    extractors: Sequence[Extractor],
    observer: Observer,
    *,
    ablate: bool = False,
) -> Comparison:
    """Tree-cost extraction is always among the extractors. `ablate` adds a row for each rule file left out."""
    with inside(program):
        for cost in costs:
            replace(setup, cost=cost).check_cost(program)
        comparer = Comparer(program, costs, observer)
        given = comparer.measure()
        outcomes = comparer.optimize(setup, list(product(costs, dict.fromkeys([*extractors, "tree"]))))
        rows = [given, *with_known_bounds([row for row, _ in outcomes])]
        for file in dict.fromkeys(rule.file for rule in setup.rules if ablate):
            fewer = replace(setup, rules=tuple(rule for rule in setup.rules if rule.file != file))
            ((row, _),) = comparer.optimize(fewer, [(costs[0], extractors[0])])
            rows.append(row.model_copy(update={"without": file}))
    warnings = dict.fromkeys(warning for _, result in outcomes for warning in result.report.warnings)
    return Comparison(rows, outcomes[0][1], list(warnings))


def with_known_bounds(rows: list[Row]) -> Iterator[Row]:
    """An extractor that proves no bound is measured against one that another proved under the same cost."""
    bounds = {row.cost_model: own_cost(row) - row.gap for row in rows if row.gap is not None}
    for row in rows:
        gap = own_cost(row) - bounds.get(row.cost_model, math.inf)
        yield row.model_copy(update={"gap": gap}) if row.gap is None and gap >= 0 else row


def own_cost(row: Row) -> float:
    assert row.cost_model
    return row.costs[row.cost_model]


class Opening(Observer):
    """How a run stood when it had saturated its input, which is where each of its rows begins."""

    def __init__(self, observer: Observer) -> None:
        self.observer, self.seconds = observer, 0.0
        self.run: Run | None = None

    def phase(self, name: str, round_: int) -> None:
        self.observer.phase(name, round_)

    def saturated(self, classes: Classes) -> None:
        if self.run and self.run.rounds == 1:
            self.seconds = sum(self.run.seconds.values())
        self.observer.saturated(classes)


@dataclass(frozen=True, slots=True)
class Comparer:
    program: Program
    costs: Sequence[CostModel]
    observer: Observer

    def measure(self) -> Row:
        counts = count(self.program)
        costs = {cost.name: cost.score(self.program).cost for cost in self.costs}
        return Row(costs=costs, counts={name: counts[name] for name in COUNTS})

    def optimize(
        self, setup: Setup, ways: Sequence[tuple[CostModel, Extractor]], *, traced: bool = False
    ) -> list[tuple[Row, Result]]:
        """Leaves the program as it found it."""
        before = {cost: counts_of(self.program, replace(setup, cost=cost)) for cost in dict(ways)}
        opening = Opening(self.observer)
        run = opening.run = Run(self.program, setup, opening, traced)
        try:
            return [self.outcome(run, opening, before[cost], cost, extractor) for cost, extractor in ways]
        except Contradiction as contradiction:
            if traced:
                raise contradiction.as_error() from None
        finally:
            run.input.restore()
        return self.optimize(setup, ways, traced=True)

    def outcome(
        self, run: Run, opening: Opening, before: Counts, cost: CostModel, extractor: Extractor
    ) -> tuple[Row, Result]:
        spent = sum(run.seconds.values()) - opening.seconds if run.rounds else 0
        run.optimize(cost, extractor)
        with run.phase("build and verify"):
            module = verified_module(run)
        measured = self.measure()
        row = Row(
            costs=measured.costs,
            counts=measured.counts,
            cost_model=cost.name,
            extractor=extractor,
            seconds=sum(run.seconds.values()) - spent,
            gap=run.gap,
            stop_reason=run.record.stop,
        )
        report = report_of(run, before, Counts(**row.counts, cost=own_cost(row)))
        return row, Result(module, report, self.program)


def cells(rows: Sequence[Row]) -> list[list[str]]:
    """A heading, then each row, for people to read. A count that is 0 throughout is left out."""
    counted = [name for name in COUNTS if any(row.counts[name] for row in rows)]
    heading = [*(f"cost: {name}" for name in rows[0].costs), *(name.replace("_", " ") for name in counted)]
    table = [["", *heading, "seconds", "gap"]]
    for row in rows:
        label = row.label if row.stop_reason in (None, "saturated") else f"{row.label} ({row.stop_reason})"
        figures = [f"{figure:.10g}" for figure in (*row.costs.values(), *(row.counts[name] for name in counted))]
        gap = "unknown" if row.gap is None else f"{row.gap:.6g}"
        table.append([label, *figures, *([f"{row.seconds:.2f}", gap] if row.extractor else ["", ""])])
    return table


def as_table(inputs: Mapping[str, Sequence[Row]]) -> str:
    lines = []
    for name, rows in inputs.items():
        table = cells(rows)
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        aligned = ("  ".join([label.ljust(first), *map(str.rjust, rest, widths)]) for label, *rest in table)
        lines += [name, *map(str.rstrip, aligned), ""]
    return "\n".join(lines)


def as_json(inputs: Mapping[str, Sequence[Row]]) -> str:
    records = [{"input": name, **row.model_dump()} for name, rows in inputs.items() for row in rows]
    return json.dumps({"format": 1, "rows": records}, indent=2) + "\n"


def as_csv(inputs: Mapping[str, Sequence[Row]]) -> str:
    records = [
        {
            "input": name,
            **row.model_dump(exclude={"costs", "counts"}),
            **{f"cost: {model}": cost for model, cost in row.costs.items()},
            **row.counts,
        }
        for name, rows in inputs.items()
        for row in rows
    ]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(records[0])
    for record in records:
        writer.writerow(NOT_TEXT.sub("'", cell) if isinstance(cell, str) else cell for cell in record.values())
    return text.getvalue()
