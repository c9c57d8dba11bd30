"""The source lines that cost most, and why one stayed as it was written."""

from collections import defaultdict
from collections.abc import Iterator
from math import fsum

from eggfold.ir.model import Op, string_of
from eggfold.report.changes import History, Version
from eggfold.report.sources import span_of

MOST_LINES = 5
SMALLEST_SHARE = 0.05


def costliest_lines(history: History, before: Version, after: Version) -> Iterator[str]:
    """Each has its share of the input's cost, its costliest op, and what became of that op."""
    lines = defaultdict[str, list[Op]](list)
    for op in before.costs:
        span = span_of(op)
        lines[span.place(history.program.name) if span else history.program.name].append(op)
    total = fsum(before.costs.values())
    shares = {place: fsum(map(before.costs.__getitem__, ops)) / (total or 1) for place, ops in lines.items()}
    for place in sorted(shares, key=shares.__getitem__, reverse=True)[:MOST_LINES]:
        if shares[place] >= SMALLEST_SHARE:
            op = max(lines[place], key=before.costs.__getitem__)
            outcome = fate(op, before, after, has_rivals=not history.has_rivals.isdisjoint(lines[place]))
            yield f"{place}: {shares[place]:.0%} of the cost; its {title(op)} {outcome}"
            if (span := span_of(op)) and (source := span.source()):
                yield f"  {source}"


def title(op: Op) -> str:
    target = op.attributes.get("call_target_name")
    return f"call of {string_of(target)}" if target is not None else op.name.rpartition(".")[2]


def fate(op: Op, before: Version, after: Version, *, has_rivals: bool) -> str:
    if op not in after.costs:
        return "was replaced"
    if after.costs[op] < before.costs[op]:
        return "runs less often"
    if op.traits.obstacle:
        return f"stayed: no table explains its attribute '{op.traits.obstacle}'"
    if has_rivals:
        return "stayed: the other forms that were found gain too little"
    return "stayed: no other form of it was found"
