"""The rows of a comparison as a table, JSON or CSV."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations

from eggfold.report.comparison import COUNTS, Row
from eggfold.units import cost_text, duration

CLEAR_RATIO = 1.2
NOT_TEXT = re.compile(r"^(?=[=+\-@\s\d'])")  # a spreadsheet would take such a cell for a formula or a number


def speller(row: Row, model: str | None) -> Callable[[float], str]:
    return partial(cost_text, unit=row.cost_units.get(model or ""))


def agreement(inputs: Mapping[str, Sequence[Row]], model: str) -> str:
    """How often the model orders two rows as their times do. Equal programs count once, and a tie counts as wrong."""
    right = []
    for rows in inputs.values():
        programs = sorted({(row.measured_seconds, row.costs[model]) for row in rows if row.measured_seconds})
        pairs = combinations(programs, 2)
        right += [quick[1] < slow[1] for quick, slow in pairs if slow[0] >= CLEAR_RATIO * quick[0]]
    return f"'{model}' orders {sum(right)} of {len(right)} pairs rightly, among those whose times differ by a fifth."


def cells(rows: Sequence[Row]) -> list[list[str]]:
    """A heading, then each row, for people to read. A count that is 0 throughout is left out."""
    counted = [name for name in COUNTS if any(row.counts[name] for row in rows)]
    heading = [*(f"cost: {name}" for name in rows[0].costs), *(f"path: {name}" for name in rows[0].paths)]
    heading += [name.replace("_", " ") for name in counted]
    was_run = rows[0].measured_seconds is not None
    table = [["", *heading, *["measured", "error"] * was_run, "seconds", "gap"]]
    for row in rows:
        label = row.label if row.stop_reason in (None, "saturated") else f"{row.label} ({row.stop_reason})"
        figures = [speller(row, model)(cost) for model, cost in row.costs.items()]
        figures += [f"{row.paths[name].length:g}" if name in row.paths else "" for name in rows[0].paths]
        figures += [str(row.counts[name]) for name in counted]
        figures += [] if row.measured_seconds is None else [duration(row.measured_seconds), f"{row.error:.2g}"]
        gap = "unknown" if row.gap is None else speller(row, row.cost_model)(float(f"{row.gap:.6g}"))
        table.append([label, *figures, *([f"{row.seconds:.2f}", gap] if row.extractor else ["", ""])])
    return table


def path_lines(rows: Sequence[Row], model: str) -> list[tuple[str, str]]:
    """Each different longest path under a model, with the rows that have it."""
    labels = defaultdict(list)
    for row in (row for row in rows if model in row.paths):
        labels[row.paths[model].text()].append(row.label)
    return [("; ".join(each), text) for text, each in labels.items()]


def as_table(inputs: Mapping[str, Sequence[Row]]) -> str:
    lines = []
    for name, rows in inputs.items():
        table = cells(rows)
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        aligned = ("  ".join([label.ljust(first), *map(str.rjust, rest, widths)]) for label, *rest in table)
        lines += [name, *map(str.rstrip, aligned), ""]
        for model in rows[0].paths:
            paths = (f"  {who}\n    {text}" for who, text in path_lines(rows, model))
            lines += [f"longest path under {model}", *paths, ""]
    if measured := [rows for rows in inputs.values() if rows[0].measured_seconds]:
        lines += [*(agreement(inputs, model) for model in measured[0][0].costs), ""]
    return "\n".join(lines)


def unused_fields(inputs: Mapping[str, Sequence[Row]]) -> set[str]:
    optional = {"cost_units", "paths", "measured_seconds", "error"}
    return {name for name in optional if all(getattr(rows[0], name) in (None, {}) for rows in inputs.values())}


def as_json(inputs: Mapping[str, Sequence[Row]]) -> str:
    unused = unused_fields(inputs)
    records = [
        {"input": name, **row.model_dump(mode="json", exclude=unused)} for name, rows in inputs.items() for row in rows
    ]
    return json.dumps({"format": 1, "rows": records}, indent=2) + "\n"


def as_csv(inputs: Mapping[str, Sequence[Row]]) -> str:
    timed = dict.fromkeys(model for rows in inputs.values() for model in rows[0].paths)
    unused = unused_fields(inputs)
    records = [
        {
            "input": name,
            **row.model_dump(exclude={"costs", "counts", "cost_units", "paths", *unused}),
            **{f"cost: {model}": cost for model, cost in row.costs.items()},
            **{f"path: {model}": row.paths[model].length if model in row.paths else None for model in timed},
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
