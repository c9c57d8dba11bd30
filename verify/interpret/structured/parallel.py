"""Loops whose iterations may run in any order. They run in the plain one, and a data race is undefined."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from eggfold.ir.model import Op
from eggfold.verify.interpret.constants import elements
from eggfold.verify.interpret.elementwise import ATOMIC_KINDS, identity, note_order, operator
from eggfold.verify.interpret.machine import Frame, Machine, ParallelLoop, Step, types_of
from eggfold.verify.interpret.operands import (
    Compiler,
    RegionOps,
    as_index,
    indices,
    mixed,
    numbers,
    segments,
    split,
    step_with_frame,
)
from eggfold.verify.interpret.structured.affine import bounds
from eggfold.verify.interpret.structured.maps import map_of
from eggfold.verify.interpret.values import Datum, Undefined

Iteration = Callable[[Sequence[Datum], Sequence[Datum]], Sequence[Datum]]  # counters and carried values, to the next


def counters(ranges: Sequence[range]) -> Iterator[tuple[Datum, ...]]:
    """Unlike `itertools.product`, it does not first list each range, which may be vast."""
    if not ranges:
        yield ()
    elif all(ranges):
        yield from ((as_index(first), *rest) for first in ranges[0] for rest in counters(ranges[1:]))


def iterate(
    machine: Machine, op: Op, limits: Sequence[Sequence[int]], carried: Sequence[Datum], iteration: Iteration
) -> Sequence[Datum]:
    """`limits` are the lower bounds, the upper bounds and the steps."""
    if any(stride <= 0 for stride in limits[2]):
        raise Undefined("a loop step that is not positive")
    machine.parallel.append(loop := ParallelLoop())
    partial_results = list(carried)
    for loop.iteration, point in enumerate(counters([*map(range, *limits)])):
        partial_results += (carried := iteration(point, carried))
    machine.parallel.pop()
    note_order(machine, op, partial_results, types_of(op.results))
    return carried


def affine_parallel(op: Op, compiler: Compiler) -> Step:
    maps = [map_of(op.attributes[f"{side}BoundsMap"]) for side in ("lower", "upper")]
    groups = [elements(op.attributes[f"{side}BoundsGroups"], "i32") for side in ("lower", "upper")]
    body, strides = compiler.region(op.regions[0]), numbers(op, "steps")
    kinds = [*zip((ATOMIC_KINDS[kind] for kind in numbers(op, "reductions")), types_of(op.results), strict=True)]
    operators, start = [operator(op, *kind) for kind in kinds], [identity(*kind) for kind in kinds]

    def iteration(machine: Machine, frame: Frame, point: Sequence[Datum], totals: Sequence[Datum]) -> list[Datum]:
        return [add(machine, *pair) for add, *pair in zip(operators, totals, body(machine, frame, point), strict=True)]

    def run(machine: Machine, frame: Frame, *operands: Datum) -> Sequence[Datum]:
        sides = zip((max, min), maps, split(operands, [each.inputs for each in maps]), groups, strict=True)
        limits = [[*map(pick, split(bounds(each, given), group))] for pick, each, given, group in sides]
        return iterate(machine, op, [*limits, strides], start, partial(iteration, machine, frame))

    return step_with_frame(op, run)


def scf_parallel(op: Op, compiler: Compiler) -> Step:
    body, sizes = compiler.region(op.regions[0]), segments(op)
    reducers = [*map(compiler.region, op.regions[0][0].ops[-1].regions)]

    def iteration(machine: Machine, frame: Frame, point: Sequence[Datum], totals: Sequence[Datum]) -> list[Datum]:
        terms = body(machine, frame, point)
        return [add(machine, frame, pair)[0] for add, *pair in zip(reducers, totals, terms, strict=True)]

    def run(machine: Machine, frame: Frame, *operands: Datum) -> Sequence[Datum]:
        *limits, start = split(operands, sizes)
        return iterate(machine, op, [*map(indices, limits)], start, partial(iteration, machine, frame))

    return step_with_frame(op, run)


def forall(op: Op, compiler: Compiler) -> Step:
    """Each op in its terminator replaces the value of the shared tensor that it writes to."""
    (block,), sizes = op.regions[0], segments(op)
    static = [numbers(op, f"static{name}") for name in ("LowerBound", "UpperBound", "Step")]
    body, (last,) = compiler.region([block]), block.ops[-1].regions[0]
    writes = [*map(compiler.step, last.ops)]

    def iteration(machine: Machine, frame: Frame, point: Sequence[Datum], shared: Sequence[Datum]) -> list[Datum]:
        body(machine, frame, (*point, *shared))
        compiler.reached.add(last)
        for write in writes:
            write(machine, frame)
        return [frame[argument] for argument in block.args[len(point) :]]

    def run(machine: Machine, frame: Frame, *operands: Datum) -> Sequence[Datum]:
        *dynamic, shared = split(operands, sizes)
        return iterate(machine, op, [*map(mixed, static, dynamic)], shared, partial(iteration, machine, frame))

    return step_with_frame(op, run)


REGION_OPS: RegionOps = {"affine.parallel": affine_parallel, "scf.parallel": scf_parallel, "scf.forall": forall}
