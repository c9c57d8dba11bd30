"""A deep model repeats one layer many times. The first and the last of those layers are searched as a sample, and the
layers between them only if the sample gains."""

from collections.abc import Iterable

from eggfold.engine.saturate import Scope
from eggfold.extract.frequency import frequencies
from eggfold.ir.analysis.repeats import Repeat, repeats_in
from eggfold.ir.graphs import reachable
from eggfold.ir.model import Block, Op, blocks_of, sources
from eggfold.passes.twins import Families
from eggfold.round import Round, Step

LEAST_OPS = 500  # a smaller program is searched whole
LEAST_HIDDEN = 2 / 3  # of all ops, or the further rounds would take longer than the sample could save
NEGLIGIBLE = 1 / 2  # a projected gain below this share of the cost's `min_gain` is not worth a search


def sampled_step(round_: Round, now: Step, scope: Scope) -> Step:
    """Runs one round. If the program is mostly repeated layers, runs up to three: one to simplify, one to search the
    sample, and one to search the other layers."""

    def step(start: Step, scope: Scope) -> Step:
        return next(round_.steps(start, Families(), scope))

    if scope.skips_algebra or not round_.cost.prices_tensors or not repeated_layers(round_, now):
        return step(now, scope)
    now = step(now, Scope(skips_algebra=True))  # so that what the next round gains is the algebra's
    repeats = repeated_layers(round_, now)
    prices = prices_in(round_, {each.block for each in repeats})
    now = step(now, Scope(hidden={op for each in repeats for op in each.middle}))
    later = prices_in(round_, {each.block for each in repeats})
    missed = sum(projected_gain(each, prices, later) for each in repeats)
    if missed <= NEGLIGIBLE * round_.cost.file.min_gain * now.state.score.cost:
        return now
    return step(now, Scope(hidden=past_the_middles(repeats)))


def repeated_layers(round_: Round, now: Step) -> list[Repeat]:
    """The program's runs of repeated layers, if they are most of it."""
    count = now.state.score.ops
    blocks = blocks_of(round_.program.root) if count >= LEAST_OPS else ()
    repeats = [each for block in blocks for each in repeats_in(block)]
    return repeats if sum(len(each.middle) for each in repeats) >= LEAST_HIDDEN * count else []


def prices_in(round_: Round, blocks: Iterable[Block]) -> dict[Op, float]:
    runs = frequencies(round_.program, round_.cost)
    return {op: runs[block].price(op, round_.cost) for block in blocks if block in runs for op in block.ops}


def projected_gain(repeat: Repeat, before: dict[Op, float], after: dict[Op, float]) -> float:
    """What the middle would gain, at the rate of the better of the two layers beside it."""

    def rate(layer: list[Op]) -> float:
        own, ops, was = set(layer), repeat.block.ops, sum(map(before.__getitem__, layer))
        kept = [place for place, op in enumerate(ops) if op in own]
        span = ops[kept[0] : kept[-1] + 1] if kept else []
        return 1 - sum(after.get(op, 0) for op in span if op in own or op not in before) / was if was else 0

    return max(rate(repeat.before), rate(repeat.after), 0) * sum(map(before.__getitem__, repeat.middle))


def past_the_middles(repeats: list[Repeat]) -> set[Op]:
    """The ops that neither feed a run's middle nor read it directly. The last round hides them, as they have been
    searched: a slice among them would otherwise be moved back through every layer again."""
    ops, middle = {op for each in repeats for op in each.block.ops}, {op for each in repeats for op in each.middle}
    return ops.difference(reachable((op for op in ops if op in middle or middle.intersection(sources(op))), sources))
