"""Which passes run, and in what order."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial

from eggfold.extract.cost import CostModel, growth_bounds
from eggfold.extract.emit.placement import Placer
from eggfold.extract.plan import Plan
from eggfold.extract.structure import NUDGE
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.analysis.twins import definition_bodies, function_bodies
from eggfold.ir.editing.edits import drop_symbols, drop_unused_symbols
from eggfold.ir.hooks import hooks
from eggfold.ir.model import Op, Program, walk
from eggfold.ir.work import bytes_of
from eggfold.passes.hoist import hoist
from eggfold.passes.immutable import mark_immutable
from eggfold.passes.inline import Inliner
from eggfold.passes.invariants import move_invariants
from eggfold.passes.liveness import sweep
from eggfold.passes.moves import move_loads, move_stores
from eggfold.passes.rematerialize import rematerialize
from eggfold.passes.straighten import straighten
from eggfold.passes.twins import Families, merge_twins, possible_twins

# The passes that `--disable` takes and the statistics count, each with the topic that it is listed under.
TOPICS = {"merge-twins": "symbols", "straighten": "control", "store-moves-in": "globals", "mark-immutable": "globals"}
TOPICS |= {"batch-outputs": "tensor"}
GROWTH, LEAST_ROOM = 10, 10_000  # inlining may make a program this many times as large, or add this many ops


class Passes:
    def __init__(
        self,
        program: Program,
        cost: CostModel,
        enabled: Collection[str],
        applied: Counter[str],
        on_merge: Callable[[dict[Op, Op]], None],
    ) -> None:
        self.program, self.cost, self.enabled, self.applied, self.on_merge = program, cost, enabled, applied, on_merge
        self.most_ops = GROWTH * len(walk(program.root)) + LEAST_ROOM if "inline" in enabled else 0

    def on_bodies(self, plan: Plan, placer: Placer, cap: float) -> None:
        """Runs the passes on function bodies. No tensor of more than `cap` bytes is made, or leaves a loop."""
        encoding = placer.encoding
        analysis = move_loads(plan.loads, encoding) if plan.loads else encoding.analysis
        if plan.stores:
            analysis = move_stores(plan.stores, Analysis(Symbols(self.program)) if not plan.loads else analysis)
            self.applied["store-moves-in"] += len(plan.stores)
        sweep(analysis, encoding.rings)
        blocks = {op: op.block for op in placer.placed}
        hoist(placer, analysis, self.cost, constants_only="hoist" not in self.enabled)
        if self.cost.file.trip_counts and "hoist" in self.enabled:
            move_invariants(self.program, encoding.frozen, cap)
        if self.cost.file.trip_counts and "batch-outputs" in self.enabled:
            pays = partial(self.pays, cap)
            for dialect in hooks("outputs").values():
                self.applied["batch-outputs"] += dialect.batch_outputs(self.program, encoding.frozen, pays)
        if self.cost.file.trip_counts:
            written_in = {op: {blocks.get(it, it.block) for it in (op, *rest)} for op, rest in placer.merged.items()}
            if rematerialize(self.program, encoding.frozen, written_in):
                sweep(Analysis(Symbols(self.program)), encoding.rings)
        if "straighten" in self.enabled:
            self.applied["straighten"] += straighten(self.program, encoding.frozen)
        for op, others in placer.merged.items():
            op.origins += tuple(origin for other in others for origin in other.origins)

    def pays(self, cap: float, trips: int, old_step: Sequence[Op], new_step: Sequence[Op], once: Sequence[Op]) -> bool:
        def is_within(cost: CostModel, factor: float) -> bool:
            old, new, extra = (sum(cost.of_op(op, 0) for op in ops) for ops in (old_step, new_step, once))
            return trips * new + extra <= factor * trips * old

        fits = all(bytes_of(value.type) <= cap for op in once for value in (*op.operands, *op.results))
        bounds = [(self.cost, 1 - self.cost.file.min_gain - NUDGE), *growth_bounds(self.cost)]
        return fits and all(is_within(*bound) for bound in bounds)

    def on_symbols(self, analysis: Analysis | None, apart: set[Op], families: Families) -> Analysis:
        """Runs the passes on symbols: inlines, then merges the twin functions that are not in `apart`. `analysis`, if
        given, is what `merge_definitions` just gave, and the same object is returned only if nothing changed."""
        analysis = analysis or self.merge_definitions()
        if (
            "inline" in self.enabled
            and Inliner(analysis, self.cost, self.most_ops - len(walk(self.program.root))).run()
        ):
            analysis = Analysis(drop_unused_symbols(self.program))
        if "merge-twins" in self.enabled and possible_twins(analysis):
            bodies = {function: body for function, body in function_bodies(analysis).items() if function not in apart}
            if survivors := self.merge(bodies, analysis.symbols):
                families.add(survivors, analysis)
                analysis = Analysis(drop_unused_symbols(self.program))
        return analysis

    def merge_definitions(self) -> Analysis:
        """Merges twin executables and constants, which never loses a gain, and marks globals immutable."""
        symbols = drop_unused_symbols(self.program)
        named = (symbol for members in symbols.members.values() for symbol in members.values())
        if "merge-twins" in self.enabled and self.merge(definition_bodies(named, self.program), symbols):
            symbols = drop_unused_symbols(self.program)
        analysis = Analysis(symbols)
        if "mark-immutable" in self.enabled:
            self.applied["mark-immutable"] += mark_immutable(analysis)
        return analysis

    def merge(self, bodies: dict[Op, int], symbols: Symbols) -> dict[Op, Op]:
        if survivors := merge_twins(bodies, symbols):
            self.on_merge(survivors)
            self.applied["merge-twins"] += len(survivors)
            drop_symbols(survivors.keys())
        return survivors
