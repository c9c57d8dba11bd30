"""The optimizer: encode, saturate, extract and emit, until the program stops getting cheaper."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum, auto

from eggfold.engine.classes import Classes
from eggfold.engine.encode.program import encode
from eggfold.engine.runner import Limits, Record, Stop
from eggfold.engine.saturate import equal_symbols, saturate
from eggfold.extract.cost import CostModel
from eggfold.extract.plan import emit, extract
from eggfold.extract.score import Score, score
from eggfold.extract.solvers.choose import Extractor
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.analysis.twins import definition_bodies, function_bodies
from eggfold.ir.edits import drop_symbols, drop_unreachable_blocks, drop_unused_symbols
from eggfold.ir.hooks import hooks
from eggfold.ir.io.blobs import share_equal_blobs
from eggfold.ir.model import Op, Program
from eggfold.ir.snapshot import Snapshot
from eggfold.passes.moves import has_moves, move_accesses
from eggfold.passes.twins import may_specialize, merge_twins, rivals
from eggfold.rules.language.loader import Rule
from eggfold.setup import Setup

PATIENCE = 3  # rounds without a new best; a step that costs more may open the way to one that costs less


class Observer:
    """Told what a run does as it goes."""

    def phase(self, name: str, round_: int) -> None: ...

    def saturated(self, classes: Classes) -> None: ...

    def merged(self, survivors: dict[Op, Op]) -> None: ...


class Stage(Enum):
    SPARE_RIVALS = auto()  # functions that may yet turn out to be twins learn nothing from their callers
    KEEP_TWINS = auto()
    EVERYTHING = auto()


@dataclass(frozen=True, slots=True)
class Opening:
    """The first saturation, which no cost model has yet had a say in."""

    snapshot: Snapshot
    analysis: Analysis
    classes: Classes
    stop: Stop


@dataclass(frozen=True, slots=True)
class State:
    score: Score
    snapshot: Snapshot


class Run:
    def __init__(self, program: Program, setup: Setup, observer: Observer | None = None, traced: bool = False) -> None:
        self.program, self.options, self.observer = program, setup.options, observer or Observer()
        self.seconds: dict[str, float] = defaultdict(float)
        self.record, self.rounds = Record(), 0
        self.builders: dict[Op, list[Rule]] = {}  # for each op that was built, the rules that reached its class
        with self.phase("compile rules"):
            self.rule_set = setup.rule_set(program, traced=traced)
        self.input = Snapshot(program.root)
        self.opening: Opening | None = None
        self.contested = False  # twins merged that might have been better off apart

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.observer.phase(name, self.rounds)
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start

    def optimize(self, cost: CostModel, extractor: Extractor) -> None:
        """May be called again, with another cost or extractor: the input is saturated only once."""
        self.input.restore()
        share_equal_blobs(self.program)
        with ExitStack() as stack:
            for dialect in hooks("helpers").values():
                stack.enter_context(dialect.opened(self.program))
            drop_unreachable_blocks(self.program.root)
            self.search(cost, extractor)

    def search(self, cost: CostModel, extractor: Extractor) -> None:
        options = self.options
        self.cost, self.extractor, self.extracting = cost, extractor, options.time_limit
        self.limits = Limits(options.max_iterations, options.max_nodes, time.monotonic() + options.max_seconds)
        self.gap: float | None = 0
        if self.opening:
            self.opening.snapshot.restore()
            analysis, state = self.opening.analysis, State(score(self.program, cost), self.opening.snapshot)
        else:
            analysis = self.merge(functions=False)
            self.start = Snapshot(self.program.root)
            merged = self.merge_functions(analysis)
            snapshot = self.start if merged is analysis else Snapshot(self.program.root)
            analysis, state = merged, State(score(self.program, cost), snapshot)
            classes = self.saturate(analysis, rivals(analysis))
            self.opening = Opening(snapshot, analysis, classes, self.record.stop)
        self.best = state  # dropping and merging symbols never costs
        self.record.stop = self.opening.stop

        # Merging twins can cost them their constant arguments, and inlining those can keep them from merging.
        state, analysis = self.descend(state, analysis, Stage.SPARE_RIVALS, self.opening.classes)
        if rivals(analysis):
            self.descend(state, analysis, Stage.EVERYTHING)
        if self.contested and self.record.stop == "saturated":
            self.start.restore()
            analysis = self.merge(functions=False)
            self.descend(self.checkpoint(), analysis, Stage.KEEP_TWINS)
            analysis = self.merge(functions=True)
            self.descend(self.checkpoint(), analysis, Stage.EVERYTHING)
        self.best.snapshot.restore()

    def descend(
        self, state: State, analysis: Analysis, stage: Stage, classes: Classes | None = None
    ) -> tuple[State, Analysis]:
        lowest, patience = state.score, PATIENCE
        while patience and (classes or self.record.stop == "saturated"):
            classes = classes or self.saturate(analysis, rivals(analysis) if stage is Stage.SPARE_RIVALS else ())
            analysis = self.round(classes, state, stage)
            before, state, classes = state, self.checkpoint(), None
            patience = PATIENCE if state.score < lowest else 0 if state.score == before.score else patience - 1
            lowest = min(lowest, state.score)
        return state, analysis

    def checkpoint(self) -> State:
        with self.phase("emit"):
            state = State(score(self.program, self.cost), Snapshot(self.program.root))
        self.best = min(self.best, state, key=lambda each: each.score)
        return state

    def saturate(self, analysis: Analysis, general: Collection[Op]) -> Classes:
        self.rounds += 1
        with self.phase("encode"):
            encoding = encode(analysis, self.rule_set, general)
        with self.phase("saturate"):
            classes = saturate(encoding, self.rule_set, self.limits, self.record)
        self.observer.saturated(classes)
        return classes

    def round(self, classes: Classes, state: State, stage: Stage) -> Analysis:
        with self.phase("extract"):
            start = time.monotonic()
            plan = extract(classes, self.cost, self.extractor, self.extracting)
            if self.extractor == "ilp":  # the limit is for all rounds together
                self.extracting = max(self.extracting - (time.monotonic() - start), self.options.time_limit / 20)
            self.gap = None if plan.gap is None or self.gap is None else max(self.gap, plan.gap)
        with self.phase("emit"):
            built = emit(plan, classes, hoists=self.options.hoist)
            self.builders |= {op: classes.fired[number] for op, number in built.items()}
            if has_moves(classes) and not score(self.program, self.cost) < state.score:
                state.snapshot.restore()
                move_accesses(classes)
        return self.merge(functions=stage is not Stage.KEEP_TWINS)

    def merge(self, *, functions: bool) -> Analysis:
        with self.phase("merge twins"):
            symbols = drop_unused_symbols(self.program)
            named = (symbol for members in symbols.members.values() for symbol in members.values())
            analysis = Analysis(self.merge_equal(definition_bodies(named, self.program), symbols))
        return self.merge_functions(analysis) if functions else analysis

    def merge_functions(self, analysis: Analysis) -> Analysis:
        with self.phase("merge twins"):
            symbols = self.merge_equal(function_bodies(analysis) if rivals(analysis) else {}, analysis.symbols)
            return analysis if symbols is analysis.symbols else Analysis(symbols)

    def merge_equal(self, bodies: dict[Op, int], symbols: Symbols) -> Symbols:
        survivors = merge_twins(equal_symbols(bodies, self.rule_set, self.record), symbols)
        if not survivors:
            return symbols
        self.observer.merged(survivors)
        self.contested |= may_specialize({*survivors, *survivors.values()}, symbols)
        drop_symbols(survivors.keys())
        return drop_unused_symbols(self.program)
