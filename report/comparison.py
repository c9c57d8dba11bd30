"""One program under several cost models, extractors and sets of rules."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainSerializer

from eggfold.engine.budget import Stop
from eggfold.extract.cost import CostModel
from eggfold.extract.score import score
from eggfold.extract.solvers.choose import Extractor
from eggfold.ir.analysis.counts import count
from eggfold.ir.io.text import print_module
from eggfold.ir.model import Program
from eggfold.optimizer import Result, counts_of, longest_path, report_of
from eggfold.pipeline import run_rounds
from eggfold.round import Observer
from eggfold.runs import blaming_rules, check_input, verified_module
from eggfold.setup import Setup
from eggfold.statistics import Counts, LongestPath, Model
from eggfold.verify.measure.backends import Backend

COUNTS = [name for name in Counts.model_fields if name != "cost"]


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
    """Of optimizing, without reading the file."""
    gap: float | None = None
    """How much cheaper a choice of nodes could at most have been: 0 is optimal, and None is unknown."""
    stop_reason: Stop | None = None
    cost_units: dict[str, str] = Field(default_factory=dict)
    """Of the models that have one."""
    paths: dict[str, LongestPath] = Field(default_factory=dict)
    """Under the models that price one."""
    measured_seconds: float | None = None
    """Of one call, on a real back end."""
    error: Annotated[float, PlainSerializer(lambda error: min(error, sys.float_info.max))] | None = None
    """The largest difference from the input's results, relative to their size. JSON has no infinity."""

    @property
    def label(self) -> str:
        label = f"{self.cost_model}, {self.extractor}" if self.extractor else "input"
        return f"{label}, without {self.without}" if self.without else label


class Comparison(NamedTuple):
    rows: list[Row]
    results: list[Result]  # of each row but the input's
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
    """`setup` is for the first cost. Tree-cost extraction is always among the extractors. `ablate` adds a row for
    each rule file left out."""
    with program.inside():
        check_input(program)
        for cost in costs:
            replace(setup, cost=cost).check_cost(program)
        comparer = Comparer(program, costs, observer)
        given = comparer.measure()
        setups = [setup, *(Setup.of(setup.options, cost) for cost in costs[1:])]  # a cost model may bring rules
        outcomes = [comparer.optimize(*way) for way in product(setups, dict.fromkeys([*extractors, "tree"]))]
        rows = [given, *with_known_bounds([row for row, _ in outcomes])]
        results = [result for _, result in outcomes]
        for file in dict.fromkeys(rule.file for rule in setup.rules if ablate):
            fewer = replace(setup, rules=tuple(rule for rule in setup.rules if rule.file != file))
            row, result = comparer.optimize(fewer, extractors[0])
            rows.append(row.model_copy(update={"without": file}))
            results.append(result)
    warnings = dict.fromkeys(warning for _, result in outcomes for warning in result.report.warnings)
    return Comparison(rows, results, list(warnings))


def with_measurements(comparison: Comparison, program: Program, backend: Backend) -> list[Row]:
    """Raises `CannotRun`."""
    from eggfold.verify.measure.programs import measure  # NumPy is slow to import

    texts = [program.spell(print_module(program.module)), *(result.text for result in comparison.results)]
    return [
        row.model_copy(update={"measured_seconds": each.seconds, "error": each.error})
        for row, each in zip(comparison.rows, measure(texts, backend), strict=True)
    ]


def with_known_bounds(rows: list[Row]) -> Iterator[Row]:
    """An extractor that proves no bound is measured against one that another proved under the same cost."""
    bounds = {row.cost_model: own_cost(row) - row.gap for row in rows if row.gap is not None}
    for row in rows:
        gap = own_cost(row) - bounds.get(row.cost_model, math.inf)
        yield row.model_copy(update={"gap": gap}) if row.gap is None and gap >= 0 else row


def own_cost(row: Row) -> float:
    assert row.cost_model
    return row.costs[row.cost_model]


@dataclass(frozen=True, slots=True)
class Comparer:
    program: Program
    costs: Sequence[CostModel]
    observer: Observer

    def measure(self, **fields: Any) -> Row:
        counts = count(self.program)
        costs = {cost.name: score(self.program, cost).cost for cost in self.costs}
        units: dict[str, str] = {cost.name: cost.unit for cost in self.costs if cost.unit}
        paths = {cost.name: path for cost in self.costs if (path := longest_path(self.program, cost))}
        return Row(costs=costs, counts={name: counts[name] for name in COUNTS}, cost_units=units, paths=paths, **fields)

    def optimize(self, setup: Setup, extractor: Extractor) -> tuple[Row, Result]:
        """Leaves the program as it found it."""
        cost, before = setup.cost, counts_of(self.program, setup.cost)
        setup = replace(setup, options=setup.options.replace(extractor=extractor))
        run = blaming_rules(partial(run_rounds, self.program, setup, self.observer))
        module = verified_module(run)
        row = self.measure(
            cost_model=cost.name,
            extractor=extractor,
            seconds=sum(run.tally.seconds.values()),
            gap=run.tally.gap,
            stop_reason=run.tally.record.reason,
        )
        report = report_of(run, before, Counts(**row.counts, cost=own_cost(row)))
        run.input.restore()
        return row, Result(module, report, self.program)
