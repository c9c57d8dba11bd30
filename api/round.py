"""One round: encode, saturate, extract and emit."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from eggfold.engine.budget import Limits
from eggfold.engine.classes import Classes, Contradiction, Reader
from eggfold.engine.encode.program import encode
from eggfold.engine.runner import Record
from eggfold.engine.saturate import Scope, saturate
from eggfold.extract.emit.emit import emit
from eggfold.extract.emit.placement import Placer
from eggfold.extract.emit.precompute import precompute
from eggfold.extract.plan import Plan, plans
from eggfold.extract.room import Room
from eggfold.extract.score import Score, score
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.editing.snapshot import Snapshot
from eggfold.ir.model import Op, Program, Value
from eggfold.passes.schedule import INEXACT, Passes
from eggfold.passes.twins import Families
from eggfold.rules.language.rule import Rule, exact
from eggfold.rules.language.rule_set import RuleSet
from eggfold.setup import Setup


class Observer:
    """Told what a run does as it goes."""

    traces = False  # whether it needs to know the rules that reached each class, which slows saturation

    def phase(self, name: str, round_: int) -> None: ...

    def read(self, reader: Reader) -> None: ...

    def saturated(self, classes: Classes) -> None: ...

    def emitted(self, placer: Placer) -> None: ...

    def finished(self, root: Op) -> None: ...

    def merged(self, survivors: dict[Op, Op]) -> None: ...


@dataclass(frozen=True, slots=True, order=True)
class State:
    """The program at one moment, which it can be put back to."""

    score: Score
    snapshot: Snapshot = field(compare=False)

    def cost_of(self, functions: Iterable[Op | None]) -> float:
        return sum(self.score.functions.get(function, 0) for function in functions)


class Step(NamedTuple):
    """The state that the program is in now, with its analysis."""

    state: State
    analysis: Analysis
    lacked_fast_math: bool = False  # so the next round may gain even if this one hardly did
    learnt: Mapping[Value, object] = {}  # what the round knew of arguments, and of calls' results
    is_searched: bool = False  # the next round has no need of the tensor algebra


@dataclass(slots=True)
class Tally:
    """What the rounds of one run did, for its report."""

    observer: Observer
    record: Record = field(default_factory=Record)
    rounds: int = 0
    gap: float | None = 0
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    applied: Counter[str] = field(default_factory=Counter)  # by the name of a pass
    builders: dict[Op, list[Rule]] = field(default_factory=dict)  # the rules that reached the class of each new op

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.observer.phase(name, self.rounds)
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start


class Round:
    def __init__(self, program: Program, setup: Setup, tally: Tally, traced: bool) -> None:
        self.program, self.setup, self.tally, self.traced = program, setup, tally, traced
        with tally.phase("compile rules"):
            self.rule_set = setup.rule_set(program, traced=traced)
        self.cost = setup.cost.for_one_run()
        self.room = Room(program, self.cost, is_bounded=setup.options.fast_math or self.cost.prices_tensors)
        options = setup.options
        enabled = setup.passes(self.cost) - (set() if options.fast_math else INEXACT)
        self.passes = Passes(program, self.cost, enabled, tally.applied, tally.observer.merged)
        self.limits = Limits(options.max_iterations, options.max_nodes, time.monotonic() + options.max_seconds)
        self.extraction_seconds = options.time_limit

    def state(self) -> State:
        return State(score(self.program, self.cost), Snapshot(self.program.root))

    def back_to(self, state: State) -> Step:
        state.snapshot.restore()
        with self.tally.phase("passes"):
            return Step(state, self.passes.merge_definitions())

    def steps(self, start: Step, families: Families, scope: Scope) -> Iterator[Step]:
        """Puts the program in each state that one round leads to, cheapest first. None passes the memory bound.

        Twins that merge are noted in `families`.
        """
        self.tally.rounds += 1
        classes, lacked_fast_math = self.saturate(start.analysis, scope)
        self.tally.observer.saturated(classes)
        while True:
            choices = self.extract(classes)
            if step := self.carry_out(start.state, next(choices), classes, families):
                break
            if not self.room.tighten():
                yield self.back_to(start.state)
                return
        is_searched = classes.is_searched and not (lacked_fast_math or scope.general)
        yield Step(step.state, step.analysis, lacked_fast_math, classes.learnt_across_calls(), is_searched)
        for plan in choices:
            start.state.snapshot.restore()
            if step := self.emit(start.state, plan, classes, families):
                yield step

    def saturate(self, analysis: Analysis, scope: Scope) -> tuple[Classes, bool]:
        """Encodes and saturates. Returns the classes, and whether it fell back to exact rules, which it does if fast
        math let two orders of one sum of constants round apart."""
        setup = self.setup
        try:
            return self.saturate_with(self.rule_set, analysis, scope), False
        except Contradiction:
            if not setup.options.fast_math or any(rule.fast_math and not rule.built_in for rule in setup.rules):
                raise
            rule_set = replace(setup, rules=exact(setup.rules)).rule_set(self.program, traced=self.traced)
            return self.saturate_with(rule_set, analysis, scope), True

    def saturate_with(self, rule_set: RuleSet, analysis: Analysis, scope: Scope) -> Classes:
        with self.tally.phase("encode"):
            encoding = encode(analysis, rule_set, scope.general)
        with self.tally.phase("saturate"):
            return saturate(encoding, rule_set, scope, self.limits, self.tally.record, self.tally.observer.read)

    def extract(self, classes: Classes) -> Iterator[Plan]:
        tally, seconds, start = self.tally, self.extraction_seconds, time.monotonic()
        extractor, moves_stores = self.setup.options.extractor, "store-moves-in" in self.passes.enabled
        with tally.phase("extract"):
            choices = plans(classes, self.cost, extractor, seconds, self.room.cap, moves_stores=moves_stores)
            plan = next(choices)
        if extractor == "ilp":  # the limit is for all rounds together
            self.extraction_seconds = max(seconds - (time.monotonic() - start), self.setup.options.time_limit / 20)
        tally.gap = None if plan.gap is None or tally.gap is None else max(tally.gap, plan.gap)
        yield plan
        yield from choices

    def carry_out(self, before: State, plan: Plan, classes: Classes, families: Families) -> Step | None:
        """Emits a plan. If the program gains nothing, tries again without the functions that got dearer. None, with the
        program restored, if the result is over the memory bound or too slow to fold."""
        applied = self.tally.applied.copy()
        step = self.emit(before, plan, classes, families)
        # The extractor pays for a value once in a function, where several branches may each have to compute it.
        dearer = {each for each, _ in plan.nodes if step and step.state.cost_of([each]) > before.cost_of([each])}
        if step and (not dearer or step.state < before):
            return step
        before.snapshot.restore()
        self.tally.applied &= applied
        return step and self.carry_out(before, plan.without(dearer), classes, families)

    def emit(self, before: State, plan: Plan, classes: Classes, families: Families) -> Step | None:
        tally = self.tally
        with tally.phase("emit"):
            placer = emit(plan, classes, self.cost)
            tally.builders |= {op: classes.fired[placer.placed[op]] for op in placer.built if op in placer.placed}
            tally.observer.emitted(placer)
            if not precompute(placer, self.cost):
                return None
        with tally.phase("passes"):
            self.passes.on_bodies(plan, placer, self.room.cap)
            if not self.room.admits(before.snapshot.ops):
                return None
            analysis = self.passes.on_symbols(None, set(), families)
            return Step(self.state(), analysis)
