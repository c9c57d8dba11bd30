"""What a run did."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from eggfold.engine.budget import Stop
from eggfold.units import cost_text, size, work


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Counts(Model):
    """Arguments and results are those of private functions; functions are those with a body, outside executables."""

    ops: int = 0
    functions: int = 0
    arguments: int = 0
    results: int = 0
    block_arguments: int = 0
    globals: int = 0
    executables: int = 0
    duplicate_executables: int = 0
    unique_executables: int = 0
    cost: float = 0


class LongestPath(Model):
    """Of the function whose paths cost most."""

    function: str
    """For an initializer, which has no name, that of its op."""
    length: float
    per_tile: float | None = None
    """The work for each tile, if the cost model has tiles."""
    ops: list[str]

    def text(self) -> str:
        runs = ((name, len(list(run))) for name, run in groupby(self.ops))
        ops = " > ".join(name if count == 1 else f"{name} x{count}" for name, count in runs) or "no op"
        tiles = "" if self.per_tile is None else f", and {self.per_tile:g} for each tile"
        return f"{self.length:g} in @{self.function}{tiles}: {ops}"


class Figure(NamedTuple):
    name: str
    before: float
    after: float
    spell: Callable[[float], str]


class Report(Model):
    format: Literal[1] = 1
    before: Counts
    after: Counts
    cost_model: str
    cost_unit: Literal["ns"] | None = None
    """That of a cost model which estimates run time."""
    flops: tuple[float, float] | None = None
    """Before and after, under such a model."""
    peak_memory: tuple[int, int] | None = None
    """Estimated bytes before and after, where they are bounded."""
    longest_path: tuple[LongestPath, LongestPath] | None = None
    """Before and after, under a cost model that prices it."""
    matches: dict[str, int]
    """By `file/rule`, over all rounds."""
    nodes: int
    """Of the largest e-graph."""
    classes: int
    growth: list[int]
    """E-nodes after each iteration."""
    rounds: int
    optimistic_rounds: int
    stop_reason: Stop
    backed_off: list[str]
    extraction_gap: float | None
    """How much cheaper a choice of nodes could at most have been: 0 is optimal, and None is unknown."""
    seconds: dict[str, float]
    warnings: list[str]

    def figures(self) -> list[Figure]:
        """Each count, and the cost."""
        pairs = [(name, (old, getattr(self.after, name))) for name, old in self.before]
        *counts, (_, costs) = pairs
        figures = [Figure(name.replace("_", " "), *pair, "{:.0f}".format) for name, pair in counts]
        if self.peak_memory and any(self.peak_memory):
            figures.append(Figure("peak memory (estimated)", *self.peak_memory, size))
        figures += [Figure("flops", *self.flops, work)] if self.flops else []
        if self.longest_path:
            old, new = self.longest_path
            figures.append(Figure("longest path", old.length, new.length, "{:g}".format))
        return [*figures, Figure("cost (estimated time)" if self.cost_unit else "cost", *costs, self.spell_cost)]

    def spell_cost(self, cost: float) -> str:
        return cost_text(cost, self.cost_unit)

    def table(self) -> str:
        gap = self.extraction_gap
        proof = "not proven optimal" if gap is None else f"within {self.spell_cost(gap)} of optimal"
        proof = "optimal" if gap == 0 else proof
        rows = [("", "before", "after"), *((name, spell(old), spell(new)) for name, old, new, spell in self.figures())]
        width = max(10, 2 + max(len(cell) for row in rows for cell in row[1:]))
        lines = [f"{name:24}{old:>{width}}{new:>{width}}" for name, old, new in rows]
        if self.longest_path:
            lines += ["", f"longest path before: {self.longest_path[0].text()}"]
            lines += [f"longest path after: {self.longest_path[1].text()}"]
        lines += ["", f"e-graph: {self.nodes} e-nodes in {self.classes} classes"]
        steps = f"{len(self.growth)} iterations and {self.optimistic_rounds} optimistic rounds"
        lines += [f"rounds: {self.rounds}, with {steps}"]
        lines += [f"stopped: {self.stop_reason}", f"extraction under '{self.cost_model}': {proof}", "", "matches"]
        lines += [f"  {name:42}{count:10}" for name, count in self.matches.items() if count]
        lines += ["", "seconds", *(f"  {phase:42}{seconds:10.3f}" for phase, seconds in self.seconds.items())]
        return "\n".join(lines)


def combined(reports: list[Report], warnings: list[str]) -> Report:
    """One report that sums those of the chunks of a file."""

    def total(parts: Iterable[Iterable[tuple[str, Any]]]) -> dict[str, Any]:
        sums: dict[str, Any] = {}
        for key, value in (item for part in parts for item in part):
            sums[key] = sums.get(key, 0) + value
        return sums

    largest = max(reports, key=lambda report: report.nodes)
    gaps = [report.extraction_gap for report in reports]
    paths = [report.longest_path for report in reports if report.longest_path]
    merged = {
        "before": Counts(**total(report.before for report in reports)),
        "after": Counts(**total(report.after for report in reports)),
        "flops": largest.flops and tuple(map(sum, zip(*(each.flops or () for each in reports), strict=True))),
        "peak_memory": max((each.peak_memory for each in reports if each.peak_memory), default=None),
        "longest_path": tuple(max(each, key=lambda path: path.length) for each in zip(*paths, strict=True)) or None,
        "matches": total(report.matches.items() for report in reports),
        "seconds": total(report.seconds.items() for report in reports),
        "growth": [size for report in reports for size in report.growth],
        "rounds": sum(report.rounds for report in reports),
        "optimistic_rounds": sum(report.optimistic_rounds for report in reports),
        "stop_reason": next((each.stop_reason for each in reports if each.stop_reason != "saturated"), "saturated"),
        "backed_off": list(dict.fromkeys(name for report in reports for name in report.backed_off)),
        "extraction_gap": None if None in gaps else sum(filter(None, gaps)),
        "warnings": warnings,
    }
    return largest.model_copy(update=merged)
