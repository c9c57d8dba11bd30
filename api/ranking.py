"""The few cheapest different programs."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from eggfold.engine.encode.program import encode
from eggfold.engine.runner import Record
from eggfold.engine.saturate import saturate
from eggfold.extract.plan import plans
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.hashing import StructuralHash
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.editing.snapshot import Snapshot
from eggfold.passes.twins import Families
from eggfold.pipeline import Run, State

TRIES = 8  # plans for each program that is wanted, since several may give the same one


def cheapest_programs(run: Run, count: int) -> list[State]:
    """After `run.optimize`. The result's e-graph has its every gain, and the first has what rules led away from."""
    hashes, found, applied = StructuralHash(), dict[int, State](), run.applied.copy()
    for start in filter(None, (run.result, run.first)):
        seen = set()
        for state in islice(variants(run, start.snapshot), TRIES * count):
            seen.add(number := hashes.of(run.program.root)[0])
            found[number] = min(found.get(number, state), state)
            if len(seen) > count:
                break
    run.applied = applied
    return sorted(found.values())[:count]


def variants(run: Run, start: Snapshot) -> Iterator[State]:
    """Puts the program at `start`, and then in each state that one round can lead to, cheapest first."""
    options, moves_stores = run.options, "store-moves-in" in run.passes.enabled
    limits = replace(run.limits, deadline=time.monotonic() + options.max_seconds)
    with run.opened():
        start.restore()
        encoding = encode(Analysis(Symbols(run.program)), run.rule_set, ())
        classes = saturate(encoding, run.rule_set, limits, Record())
        choices = plans(classes, run.cost, run.extractor, options.time_limit, moves_stores=moves_stores)
        cheapest = next(choices)
    yield run.state()
    for plan in chain([cheapest], choices):
        with run.opened():
            start.restore()
            run.carry_out(plan, classes, Families())
        yield run.state()
