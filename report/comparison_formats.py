"""The rows of a comparison as a table, JSON or CSV."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence

from eggfold.report.comparison import COUNTS, Row

NOT_TEXT = re.compile(r"^(?=[=+\-@\s\d'])")  # a spreadsheet would take such a cell for a formula or a number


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
