"""The few cheapest different programs."""

from collections.abc import Iterator
from itertools import chain, islice

from eggfold.engine.saturate import Scope
from eggfold.ir.analysis.hashing import StructuralHash
from eggfold.passes.twins import Families
from eggfold.pipeline import Run, opened, prepared
from eggfold.round import Observer, Round, State, Tally

TRIES = 8  # plans for each program that is wanted, since several may give the same one


def cheapest_programs(run: Run, count: int) -> list[State]:
    """The `count` cheapest different programs. It searches two e-graphs: the result's, for programs near the best, and
    the input's, for those near the input."""
    hashes, found = StructuralHash(), dict[int, State]()
    for start in (run.result, run.start):
        seen = set()
        for state in islice(neighbours(run, start), TRIES * count):
            seen.add(number := hashes.of(run.program.root)[0])
            found[number] = min(found.get(number, state), state)
            if len(seen) > count:
                break
    return sorted(found.values())[:count]


def neighbours(run: Run, start: State) -> Iterator[State]:
    """Puts the program at `start`, and then in each state that one round leads to, with no helper ops."""
    run.input.restore()
    tally = Tally(Observer(), builders=run.tally.builders)
    round_ = Round(run.program, run.setup, tally, run.round.traced)
    round_.room = run.round.room
    with opened(run.program, run.setup):
        first = round_.back_to(start)
        first = prepared(round_, first, set(), Families()) if start is run.start else first
        steps = round_.steps(first, Families(), Scope())
        cheapest = next(steps)
    steps = chain([first, cheapest], steps)
    while True:
        run.input.restore()
        with opened(run.program, run.setup):
            if not (step := next(steps, None)):
                return
            step.state.snapshot.restore()
        yield round_.state()
