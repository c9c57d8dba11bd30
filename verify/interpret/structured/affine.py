"""The `affine` dialect, but for its parallel loop and its vectors."""

import math
from collections.abc import Callable, Sequence

from eggfold.ir.model import Op
from eggfold.verify.interpret import memory
from eggfold.verify.interpret.integers import fits
from eggfold.verify.interpret.machine import Frame, Machine, Step, defined, step_of
from eggfold.verify.interpret.operands import (
    Compiler,
    Ops,
    RegionOps,
    as_index,
    indices,
    mixed,
    numbers,
    segments,
    split,
    step_with_frame,
)
from eggfold.verify.interpret.structured.maps import Map, map_of
from eggfold.verify.interpret.values import POISON, Datum, Undefined


def applying(pick: Callable[[Sequence[int]], int]) -> Callable[[Op], Step]:
    def compile_op(op: Op) -> Step:
        apply = map_of(op.attributes["map"]).apply

        def run(machine: Machine, *operands: Datum) -> Datum:
            results = apply(operands)
            return POISON if POISON in results else as_index(pick(results))

        return step_of(op, run)

    return compile_op


def subscripts(op: Op) -> Callable[[Sequence[Datum]], Sequence[Datum]]:
    map_ = map_of(op.attributes["map"])
    return tuple if map_.plain == tuple(range(map_.inputs)) else map_.apply


def load(op: Op) -> Step:
    apply = subscripts(op)
    return step_of(op, lambda machine, memref, *operands: memory.load(machine, memref, *apply(operands)))


def store(op: Op) -> Step:
    apply = subscripts(op)
    return step_of(op, lambda machine, value, memref, *rest: memory.store(machine, value, memref, *apply(rest)))


def bounds(map_: Map, operands: Sequence[Datum]) -> list[int]:
    return [defined(each, "a loop bound") for each in map_.apply(operands)]


def loop(op: Op, compiler: Compiler) -> Step:
    lower, upper = map_of(op.attributes["lowerBoundMap"]), map_of(op.attributes["upperBoundMap"])
    body, (stride,), sizes = compiler.region(op.regions[0]), numbers(op, "step"), segments(op)

    def run(machine: Machine, frame: Frame, *operands: Datum) -> Sequence[Datum]:
        low, high, carried = split(operands, sizes)
        for counter in range(max(bounds(lower, low)), min(bounds(upper, high)), stride):
            carried = body(machine, frame, (as_index(counter), *carried))
        return carried

    return step_with_frame(op, run)


def choice(op: Op, compiler: Compiler) -> Step:
    constraints, (then, otherwise) = map_of(op.attributes["condition"]), map(compiler.region, op.regions)

    def run(machine: Machine, frame: Frame, *operands: Datum) -> Sequence[Datum]:
        holds = all(defined(each, "a branch condition") for each in constraints.apply(operands))
        return (then if holds else otherwise)(machine, frame, ())

    return step_with_frame(op, run)


def basis_of(static: Sequence[int], dynamic: Sequence[Datum], digits: int) -> list[int]:
    """The weight of each digit. A bound on the first digit does not count."""
    basis = mixed(static, dynamic)
    if any(size <= 0 for size in basis):
        raise Undefined("a basis that is not positive")
    inner = basis[len(basis) - digits + 1 :]
    return [math.prod(inner[digit:]) for digit in range(digits)]


def delinearize(op: Op) -> Step:
    static = numbers(op, "static_basis")

    def run(machine: Machine, frame: Frame, linear: Datum, *dynamic: Datum) -> list[Datum]:
        weights = basis_of(static, dynamic, len(op.results))
        if linear is POISON:
            return [POISON] * len(weights)
        digits, (rest,) = [], indices([linear])
        if len(static) == len(weights) and not 0 <= rest < math.prod(mixed(static, dynamic)):
            return [POISON] * len(weights)
        for weight in weights:
            digit, rest = divmod(rest, weight)
            digits.append(as_index(digit))
        return digits

    return step_with_frame(op, run)


def linearize(op: Op) -> Step:
    static, sizes, disjoint = numbers(op, "static_basis"), segments(op), "disjoint" in op.attributes

    def run(machine: Machine, *operands: Datum) -> Datum:
        digits, dynamic = split(operands, sizes)
        weights = basis_of(static, dynamic, len(digits))
        if POISON in digits:
            return POISON
        if disjoint and any(
            digit >= size for digit, size in zip(digits[::-1], mixed(static, dynamic)[::-1], strict=False)
        ):
            return POISON
        total = sum(digit * weight for digit, weight in zip(indices(digits), weights, strict=True))
        return as_index(total) if fits(total, 64) else POISON

    return step_of(op, run)


OPS: Ops = {
    "affine.apply": applying(min),
    "affine.min": applying(min),
    "affine.max": applying(max),
    "affine.load": load,
    "affine.store": store,
    "affine.prefetch": lambda op: step_of(op, lambda *unused: None),
    "affine.delinearize_index": delinearize,
    "affine.linearize_index": linearize,
}
REGION_OPS: RegionOps = {"affine.for": loop, "affine.if": choice}
