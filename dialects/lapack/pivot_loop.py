"""The loop by which JAX turns the pivots of an LU factorization into a permutation:

for i in range(n):
    j = pivots[..., i]
    p[..., i], p[..., j] = p[..., j], p[..., i]
"""

import math
from collections.abc import Hashable, Mapping
from functools import cache
from typing import NamedTuple

from eggfold.dialects.lapack.idioms import counts_along, dimension_numbers, is_view, number, returned, source, wrapped
from eggfold.ir.analysis.loops import trip_count
from eggfold.ir.editing.edits import Edits, copy_of
from eggfold.ir.model import Op, Value, inputs_of, is_inside, substitute, walk
from eggfold.ir.tables import Effect
from eggfold.rules.language.attributes import field_of

# The loop's body as nested tuples. "wrapped" is JAX's `where(i < 0, i + n, i)`.
J = ("wrapped", ("get", "pivots", "i"))
SWAPPED = ("set", ("set", "p", "i", ("get", "p", J)), J, ("get", "p", "i"))


class PivotLoop(NamedTuple):
    """A detached copy of JAX's loop, with its calls inlined, from which new loops are made."""

    loop: Op
    pivots: Value
    position: int  # of the permutation, among its results

    def instance(self, pivots: Value) -> tuple[list[Op], Value]:
        """New ops that run the loop on other pivots, and the permutation that they give."""
        starts = {each: copy_of(each.op, []) for each in inputs_of(self.loop) if each.op and each is not self.pivots}
        loop = copy_of(self.loop, list(self.loop.operands))
        substitute(loop, {old: new.results[0] for old, new in starts.items()} | {self.pivots: pivots})
        return [*starts.values(), loop], loop.results[self.position]


def pivot_loop(written: Op, callees: Mapping[Op, Op]) -> PivotLoop | None:
    position = next((place for place, each in enumerate(written.operands) if counts_along(each, -1)), None)
    if position is None or trip_count(written) != written.operands[position].type.shape[-1]:
        return None
    loop = without_calls(written, callees)
    if any(op.effect is not Effect.PURE for op in walk(loop)):
        return None
    body, pivots = loop.regions[1][0], set[Value]()
    type_, ends = body.args[position].type, body.ops[-1].operands

    @cache
    def meaning(value: Value) -> Hashable:
        """The value as an expression in the notation of `SWAPPED`, or None."""
        if not is_inside(value, loop) and value.type is type_:
            pivots.add(value)
            return "pivots"
        if value.owner is body:
            place = body.args.index(value)
            step = source(ends[place], "add")
            if step and step.operands[0] is value and number(step.operands[1]) == 1:
                return "i" if number(loop.operands[place]) == 0 and is_index(value) and not value.type.shape else None
            return "p" if place == position else meaning(loop.operands[place]) if ends[place] is value else None
        if index := wrapped(value, type_.shape[-1]):
            return "i" if meaning(index) == "i" else ("wrapped", meaning(index))
        if (op := value.op) and (is_view(op) or (source(value, "convert") and is_index(value))):
            return meaning(op.operands[0])
        return (name, *map(meaning, op.operands)) if op and (name := access(op, type_.shape)) else None

    if type_.scalar.text != "i32" or meaning(ends[position]) != SWAPPED or len(pivots) != 1:
        return None
    are_leaves = all(each in pivots or (each.op and not inputs_of(each.op)) for each in inputs_of(loop))
    return PivotLoop(loop, pivots.pop(), position) if are_leaves else None


def is_index(value: Value) -> bool:
    return value.type.scalar.text in ("i32", "i64")


def access(op: Op, shape: tuple[int, ...]) -> str | None:
    """Gives "get" or "set" if the op reads or writes one element of each row, by a shared index or one for each."""
    if len(op.operands) < 2 or op.operands[0].type.shape != shape:
        return None
    if op.name == "stablehlo.dynamic_slice":
        return "get" if field_of(op, "slice_sizes") == (1,) else None
    if op.name == "stablehlo.gather":
        name, elements, is_single = "get", op.results[0], field_of(op, "slice_sizes")[-1] == 1
    elif op.name == "stablehlo.scatter" and len(op.results) == 1 and returned(op) is op.regions[0][0].args[1]:
        name, elements, is_single = "set", op.operands[2], dimension_numbers(op)[1] == (len(shape) - 1,)
    else:
        return None
    batch = () if op.operands[1].type.shape == (1,) else tuple(range(len(shape) - 1))
    is_along_rows = dimension_numbers(op)[2:5] == (batch, batch, (len(shape) - 1,))
    has_one_each = is_single and math.prod(elements.type.shape) == math.prod(shape[:-1])
    return name if is_along_rows and has_one_each and op.operands[1].type.shape == (*shape[: len(batch)], 1) else None


def without_calls(written: Op, callees: Mapping[Op, Op]) -> Op:
    """A copy of a loop, with the body of each function that it calls in place of the call."""
    loop, edits = copy_of(written, list(written.operands)), Edits()
    for old, call in zip(walk(written), walk(loop), strict=True):
        if (function := callees.get(old)) and len(function.regions[0]) == 1:
            (body,) = copy_of(function, []).regions[0]
            edits.values.update(zip(body.args, call.operands, strict=True))
            edits.replace(call, body.ops[:-1], body.ops[-1].operands)
    edits.apply(loop)
    return loop
