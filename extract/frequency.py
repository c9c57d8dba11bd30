"""How often each block is taken to run."""

from collections import defaultdict
from typing import NamedTuple

from eggfold.extract.cost import MAX_COST, CostModel
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.loops import trip_count
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.hooks import hooks
from eggfold.ir.model import Block, Op, Program
from eggfold.ir.schema import Choice, For, Function, While

RARELY = 1e-3  # how often a fallback runs


class Frequency(NamedTuple):
    """How often a block runs. A cost model with `trip_counts` uses `times`, and any other `depth`."""

    function: Op | None = None
    depth: int = 0  # the loops around it
    times: float = 1
    outside: float = 1  # the times, were it moved out of the loops right around it

    def in_loop(self, trips: int | None, cost: CostModel) -> "Frequency":
        if not cost.file.trip_counts:
            return self._replace(depth=self.depth + 1)
        times = min(self.times * (cost.file.loop_factor if trips is None else trips), MAX_COST)
        return self._replace(times=times, outside=min(self.outside, times))

    def if_fixed(self, cost: CostModel) -> "Frequency":
        """This frequency for work on fixed values alone: at most the cost file's `fixed_factor`."""
        return self._replace(times=min(cost.file.fixed_factor, self.times))

    def price(self, op: Op, cost: CostModel) -> float:
        return cost.of_op(op, self.depth) * self.times


Frequencies = dict[Block, Frequency]


def frequencies(program: Program, cost: CostModel) -> Frequencies:
    """The frequency of every block in the program, outer blocks first."""
    found = within(program.root, Frequency(), cost)
    if not cost.file.trip_counts:
        return found
    analysis, runs = Analysis(Symbols(program)), dict[Op | None, float]()
    blocks = defaultdict(list)
    for block, frequency in found.items():
        blocks[frequency.function].append(block)
    for function in (function for group in reversed(analysis.bottom_up) for function in group):
        sites = [found[call.block] for call in analysis.calls[function] if call.block]
        called = sum(site.times for site in sites if site.function in runs)
        runs[function] = min(called + (not sites or not analysis.symbols.is_closed(function)), MAX_COST) or 1
        for block in blocks[function]:
            own = found[block]
            found[block] = own._replace(times=own.times * runs[function], outside=own.outside * runs[function])
    return found


def within(root: Op, start: Frequency, cost: CostModel) -> Frequencies:
    """The frequency of each block inside `root`, which itself runs at `start`."""
    found: Frequencies = {}
    pending = [(root, start)]
    for op, frequency in pending:
        role = op.traits.role
        if isinstance(role, For | While):
            frequency = frequency.in_loop(trip_count(op) if cost.file.trip_counts else None, cost)
        elif isinstance(role, Function):
            frequency = frequency._replace(function=op)
        elif frequency.outside != frequency.times:
            frequency = frequency._replace(outside=frequency.times)
        is_choice = isinstance(role, Choice) and cost.file.trip_counts
        for region in op.regions:
            depths = Cfg(region).loop_depths() if cost.counts_loops and len(region) > 1 else {}
            for block in region:
                inner = frequency
                if is_choice and any(each.is_fallback(block) for each in hooks("fallbacks").values()):
                    inner = inner._replace(times=RARELY * inner.times)
                for _ in range(depths.get(block, 0)):
                    inner = inner.in_loop(None, cost)
                found[block] = inner if inner is frequency else inner._replace(outside=inner.times)
                pending += [(each, found[block]) for each in block.ops if each.regions]
    return found
