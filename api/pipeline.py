"""The optimizer: rounds of encode, saturate, extract and emit, until the program stops getting cheaper."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from eggfold.engine.budget import Limits
from eggfold.engine.classes import Classes, Contradiction
from eggfold.engine.encode.program import encode
from eggfold.engine.runner import Record
from eggfold.engine.saturate import saturate
from eggfold.extract.cost import CostModel
from eggfold.extract.emit.emit import emit
from eggfold.extract.plan import Plan, plans
from eggfold.extract.score import Score, score
from eggfold.extract.solvers.choose import Extractor
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.editing.edits import drop_unreachable_blocks
from eggfold.ir.editing.snapshot import Snapshot
from eggfold.ir.hooks import hooks
from eggfold.ir.io.blobs import share_equal_blobs
from eggfold.ir.model import Op, Program
from eggfold.passes.schedule import Passes
from eggfold.passes.twins import Families, possible_twins
from eggfold.rules.language.rule import Rule, exact
from eggfold.rules.language.rule_set import RuleSet
from eggfold.setup import Setup


class Observer:
    """Told what a run does as it goes."""

    def phase(self, name: str, round_: int) -> None: ...

    def saturated(self, classes: Classes) -> None: ...

    def merged(self, survivors: dict[Op, Op]) -> None: ...


@dataclass(frozen=True, slots=True, order=True)
class State:
    score: Score
    snapshot: Snapshot = field(compare=False)

    def cost_of(self, functions: Iterable[Op | None]) -> float:
        return sum(self.score.functions.get(function, 0) for function in functions)


class Run:
    def __init__(self, program: Program, setup: Setup, observer: Observer | None = None, traced: bool = False) -> None:
        self.program, self.setup, self.options = program, setup, setup.options
        self.observer, self.traced = observer or Observer(), traced
        self.seconds: dict[str, float] = defaultdict(float)
        self.record, self.rounds, self.applied = Record(), 0, Counter[str]()
        self.builders: dict[Op, list[Rule]] = {}  # for each op that was built, the rules that reached its class
        with self.phase("compile rules"):
            self.rule_set = setup.rule_set(program, traced=traced)
        self.input = Snapshot(program.root)

    def optimize(self, cost: CostModel, extractor: Extractor) -> None:
        """May be called again, with another cost or extractor."""
        options, cost = self.options, cost.for_one_run()
        self.cost, self.extractor, self.extracting = cost, extractor, options.time_limit
        self.limits = Limits(options.max_iterations, options.max_nodes, time.monotonic() + options.max_seconds)
        self.gap: float | None = 0
        self.first: State | None = None  # what the first round began with
        self.record.stop = "saturated"
        self.input.restore()
        self.passes = Passes(self.program, cost, self.setup.passes(cost), self.applied, self.observer.merged)
        with self.opened():
            with self.phase("passes"):
                analysis, start = self.passes.merge_definitions(), self.state()
            best = self.search(start, analysis)
            self.result = best if self.is_clear_gain(start, best) else start
            self.result.snapshot.restore()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """The input, in the form that rounds work on. A state of the search is restored only in here."""
        self.input.restore()
        share_equal_blobs(self.program)
        with ExitStack() as stack:
            for dialect in hooks("helpers").values():
                stack.enter_context(dialect.opened(self.program))
            drop_unreachable_blocks(self.program.root)
            yield

    def is_clear_gain(self, before: State, after: State) -> bool:
        return after < before and after.score.cost <= (1 - self.cost.file.min_gain) * before.score.cost

    def search(self, start: State, analysis: Analysis) -> State:
        """Twins that merge lose their own constants, and twins that get them no longer merge. So try both."""
        families = Families()
        together = self.descend(start, analysis, set(), families)
        if not families.special or self.record.stop != "saturated":
            return together
        together.snapshot.restore()
        if not (doubtful := families.in_doubt(Symbols(self.program))):
            return together
        apart = self.descend(start, None, {function for family in doubtful for function in family}, Families())
        better = [family for family in doubtful if apart.cost_of(family) < together.cost_of(family)]
        if len(better) in (0, len(doubtful)) or self.record.stop != "saturated":
            return min(together, apart)
        mixed = self.descend(start, None, {function for family in better for function in family}, Families())
        return min(together, apart, mixed)

    def descend(self, start: State, analysis: Analysis | None, apart: set[Op], families: Families) -> State:
        """In the first round, functions that may yet turn out to be twins learn nothing from their callers."""
        with self.phase("passes"):
            if not analysis:
                start.snapshot.restore()
            merged = self.passes.on_symbols(analysis, apart, families)
            state, general = start if merged is analysis else self.state(), possible_twins(merged) - apart
        self.record.is_searched = False
        while True:
            merged, after = self.round(merged, state, general, families if general else Families())
            self.record.is_searched &= not general
            gains = after < state if self.is_held_back else self.is_clear_gain(state, after)
            if not (gains or general) or self.record.stop != "saturated":
                return min(state, after)
            if after > state:
                state.snapshot.restore()
                merged, after = self.passes.merge_definitions(), state
            state, general = after, set()

    def round(
        self, analysis: Analysis, before: State, general: Collection[Op], families: Families
    ) -> tuple[Analysis, State]:
        self.rounds, self.is_held_back = self.rounds + 1, False
        self.first = self.first or before
        classes = self.saturate(analysis, general)
        self.observer.saturated(classes)
        with self.phase("extract"):
            plan = self.extract(classes)
        applied = self.applied.copy()
        after = self.carry_out(plan, classes, families)
        # The extractor pays for a value once in a function, where several branches may each have to compute it.
        dearer = {each for each, _ in plan.nodes if after[1].cost_of([each]) > before.cost_of([each])}
        if dearer and not after[1] < before:
            before.snapshot.restore()
            self.applied &= applied
            after = self.carry_out(plan.without(dearer), classes, families)
        return after

    def saturate(self, analysis: Analysis, general: Collection[Op]) -> Classes:
        """Under fast math, two orders of one sum of constants may round apart. An exact round then folds them first."""
        try:
            return self.saturate_with(self.rule_set, analysis, general)
        except Contradiction:
            if not self.options.fast_math or any(rule.fast_math and not rule.built_in for rule in self.setup.rules):
                raise
            rule_set = replace(self.setup, rules=exact(self.setup.rules)).rule_set(self.program, traced=self.traced)
            classes = self.saturate_with(rule_set, analysis, general)
            self.record.is_searched, self.is_held_back = False, True
            return classes

    def saturate_with(self, rule_set: RuleSet, analysis: Analysis, general: Collection[Op]) -> Classes:
        with self.phase("encode"):
            encoding = encode(analysis, rule_set, general)
        with self.phase("saturate"):
            return saturate(encoding, rule_set, self.limits, self.record)

    def extract(self, classes: Classes) -> Plan:
        start = time.monotonic()
        moves_stores = "store-moves-in" in self.passes.enabled
        plan = next(plans(classes, self.cost, self.extractor, self.extracting, moves_stores=moves_stores))
        if self.extractor == "ilp":  # the limit is for all rounds together
            self.extracting = max(self.extracting - (time.monotonic() - start), self.options.time_limit / 20)
        self.gap = None if plan.gap is None or self.gap is None else max(self.gap, plan.gap)
        return plan

    def carry_out(self, plan: Plan, classes: Classes, families: Families) -> tuple[Analysis, State]:
        with self.phase("emit"):
            placer = emit(plan, classes, self.cost)
            self.builders |= {op: classes.fired[placer.placed[op]] for op in placer.built if op in placer.placed}
        with self.phase("passes"):
            self.passes.on_bodies(plan, placer)
            return self.passes.on_symbols(None, set(), families), self.state()

    def state(self) -> State:
        return State(score(self.program, self.cost), Snapshot(self.program.root))

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.observer.phase(name, self.rounds)
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start
