"""The optimizer: rounds, until the program stops getting cheaper."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from eggfold.engine.classes import Contradiction
from eggfold.engine.saturate import Scope
from eggfold.focus import Focus
from eggfold.ir.editing.edits import drop_unreachable_blocks
from eggfold.ir.editing.snapshot import Snapshot
from eggfold.ir.hooks import hooks
from eggfold.ir.io.blobs import share_equal_blobs
from eggfold.ir.model import Op, Program
from eggfold.passes.twins import Families, possible_twins
from eggfold.round import Observer, Round, State, Step, Tally
from eggfold.rules.language.rule_set import NORMALIZE
from eggfold.sampling import sampled_step
from eggfold.setup import Setup
from eggfold.specializing import merged_or_specialized


@dataclass(frozen=True, slots=True)
class Run:
    """A finished run. Its states hold the dialects' helper ops, so they are restored only inside `opened`."""

    program: Program
    setup: Setup
    round: Round
    tally: Tally
    input: Snapshot
    start: State
    result: State


def run_rounds(program: Program, setup: Setup, observer: Observer, traced: bool) -> Run:
    """Runs all the rounds. Leaves the program in its cheapest state,
    or as it was if the rules contradict each other."""
    tally, given = Tally(observer), Snapshot(program.root)
    try:
        with opened(program, setup):
            round_ = Round(program, setup, tally, traced or observer.traces)
            with tally.phase("passes"):
                analysis = round_.passes.merge_definitions()
                start = round_.state()
            best = merged_or_specialized(Step(start, analysis), round_, descend)
            result = best if is_clear_gain(start, best, round_) else start
            result.snapshot.restore()
            observer.finished(program.root)
    except Contradiction:
        given.restore()
        raise
    return Run(program, setup, round_, tally, given, start, result)


@contextmanager
def opened(program: Program, setup: Setup) -> Iterator[None]:
    """Turns the input into the form that rounds work on, and on leaving turns whatever it has become back."""
    share_equal_blobs(program)
    with ExitStack() as stack:
        has_algebra = any(rule.ruleset == NORMALIZE for rule in setup.rules)
        for dialect in (*hooks("helpers").values(), *(hooks("terms").values() if has_algebra else ())):
            stack.enter_context(dialect.opened(program))
        drop_unreachable_blocks(program.root)
        yield


def descend(round_: Round, start: Step, apart: set[Op], families: Families) -> State:
    """Runs rounds until one gains too little or hits a limit, and returns the cheapest state. In the first, functions
    that may yet turn out to be twins learn nothing from their callers."""
    record, now, focus = round_.tally.record, prepared(round_, start, apart, families), Focus()
    scope = Scope(general=possible_twins(now.analysis) - apart)
    while True:
        after = next(round_.steps(now, families, scope)) if scope.general else sampled_step(round_, now, scope)
        gains = after.state < now.state if after.lacked_fast_math else is_clear_gain(now.state, after.state, round_)
        after = focus.follow(now, after, scope.general)
        if not (gains or scope.general or focus.has_spread) or record.stop != "saturated":
            return min(now.state, after.state)
        now = round_.back_to(now.state) if after.state > now.state else after
        scope = Scope(skips_algebra=after.is_searched)


def prepared(round_: Round, start: Step, apart: set[Op], families: Families) -> Step:
    """The step after inlining calls and merging twins, except the functions in `apart`."""
    with round_.tally.phase("passes"):
        analysis = round_.passes.on_symbols(start.analysis, apart, families)
        return start if analysis is start.analysis else Step(round_.state(), analysis)


def is_clear_gain(before: State, after: State, round_: Round) -> bool:
    return after < before and after.score.cost <= (1 - round_.cost.file.min_gain) * before.score.cost
