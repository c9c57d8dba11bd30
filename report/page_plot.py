"""Estimates against measured times, on logarithmic axes."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eggfold.report.comparison import Row
from eggfold.report.comparison_formats import agreement, speller
from eggfold.units import duration

MOST_TICKS = 7


class Point(NamedTuple):
    x: float
    y: float
    title: str


@dataclass(frozen=True, slots=True)
class Plot:
    caption: str
    is_time: bool  # then both axes are the same, and a true estimate lies on the diagonal
    inputs: list[list[Point]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    width, height = 520, 400
    left, right, top, bottom = 76, 496, 10, 360


class Axis:
    """Whole powers of ten, around the values. What is 0 lies at its start."""

    def __init__(self, values: Iterable[float], start: int, end: int) -> None:
        powers = [math.log10(value) for value in values if value > 0] or [0]
        self.low, self.high, self.start, self.end = math.floor(min(powers)), math.floor(max(powers)) + 1, start, end

    def place(self, value: float) -> float:
        share = (math.log10(value) - self.low) / (self.high - self.low) if value > 0 else 0
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, spell: Callable[[float], str]) -> list[tuple[float, str]]:
        powers = range(self.low, self.high + 1, (self.high - self.low) // MOST_TICKS + 1)
        return [(self.place(10.0**power), spell(10.0**power)) for power in powers]


def plots(inputs: Mapping[str, Sequence[Row]]) -> list[Plot]:
    """One for each cost model, if any row was run."""
    measured = {name: rows for name, rows in inputs.items() if rows[0].measured_seconds}
    return [plot(measured, model) for rows in list(measured.values())[:1] for model in rows[0].costs]


def plot(inputs: Mapping[str, Sequence[Row]], model: str) -> Plot:
    every = [row for rows in inputs.values() for row in rows]
    is_time, spell = model in every[0].cost_units, speller(every[0], model)
    times, costs = [nanoseconds(row) for row in every], [row.costs[model] for row in every]
    x = Axis(times + costs * is_time, Plot.left, Plot.right)
    y = Axis(costs + times * is_time, Plot.bottom, Plot.top)

    def point(name: str, row: Row) -> Point:
        title = f"{name}, {row.label}: estimated {spell(row.costs[model])}, measured {duration(nanoseconds(row) / 1e9)}"
        return Point(x.place(nanoseconds(row)), y.place(row.costs[model]), title)

    points = [[point(name, row) for row in rows] for name, rows in inputs.items()]
    return Plot(agreement(inputs, model), is_time, points, x.ticks(lambda time: duration(time / 1e9)), y.ticks(spell))


def nanoseconds(row: Row) -> float:
    return 1e9 * (row.measured_seconds or 0)
