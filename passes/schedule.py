"""Which passes run, and in what order."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from eggfold.engine.encode.encoding import Encoding
from eggfold.extract.cost import CostModel, growth_bounds
from eggfold.extract.emit.placement import Placer
from eggfold.extract.frequency import Frequency, within
from eggfold.extract.plan import Plan
from eggfold.extract.structure import NUDGE
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.analysis.twins import definition_bodies, function_bodies
from eggfold.ir.editing.edits import drop_symbols, drop_unused_symbols
from eggfold.ir.hooks import hooks
from eggfold.ir.model import Block, Op, Program, walk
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
TOPICS |= dict.fromkeys(["last-trip", "batch-outputs", "batch-sums"], "tensor")
INEXACT = {"batch-sums"}  # these regroup floats, and so need fast math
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
        if self.cost.file.trip_counts:
            written_in = {op: {blocks.get(it, it.block) for it in (op, *rest)} for op, rest in placer.merged.items()}
            self.on_loops(encoding, written_in, cap)
        if "straighten" in self.enabled:
            self.applied["straighten"] += straighten(self.program, encoding.frozen)
        for op, others in placer.merged.items():
            op.origins += tuple(origin for other in others for origin in other.origins)

    def on_loops(self, encoding: Encoding, written_in: Mapping[Op, Collection[Block | None]], cap: float) -> None:
        """Moves work to before loops, to after them, and into those that would fuse it."""
        if "hoist" in self.enabled:
            move_invariants(self.program, encoding.frozen, cap)
        moved = Counter[str]()
        for dialect in hooks("outputs").values():
            moved += dialect.move_outputs(self.program, encoding.frozen, self.enabled, partial(self.pays, cap))
        self.applied.update(moved)
        if rematerialize(self.program, encoding.frozen, written_in) or moved:
            sweep(Analysis(Symbols(self.program)), encoding.rings)

    def pays(self, cap: float, trips: int | None, old: Sequence[Op], new: Sequence[Op], once: Sequence[Op]) -> bool:
        """Whether a loop gains if each trip runs the `new` ops in place of the `old`, and others run `once`."""
        times = trips or self.cost.file.loop_factor

        def is_within(cost: CostModel, factor: float) -> bool:
            before, after, extra = (sum(price_with_regions(op, cost) for op in ops) for ops in (old, new, once))
            return times * after + extra <= factor * times * before and (before > 0 or factor >= 1)

        fits = all(bytes_of(value.type) <= cap for op in (*new, *once) for value in op.results)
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


def price_with_regions(op: Op, cost: CostModel) -> float:
    blocks = within(op, Frequency(), cost).items()
    return cost.of_op(op, 0) + sum(frequency.price(each, cost) for block, frequency in blocks for each in block.ops)
