"""What the definitions of `linalg` and the rules that lead back to it compute of loops, maps and shapes."""

import json
import math
from typing import Any

from iree.compiler import ir

from eggfold.rules.language.attributes import read_spelt
from eggfold.rules.language.literals import float_of
from eggfold.rules.language.registry import function
from eggfold.rules.linalg.maps import loops_of
from eggfold.rules.linalg.nests import COUNT, FLOAT, GATHER, OPERAND, UNIT, Nest, Scalar, operand, product_body, widens
from eggfold.rules.linalg.scalars import scalar_op
from eggfold.tensor.types import DotAxes, GatherAxes, Ints, Tensor

NAMED: dict[tuple[int, int, DotAxes], str] = {
    (2, 2, ((), (), (1,), (0,))): "matmul",
    (3, 3, ((0,), (0,), (2,), (1,))): "batch_matmul",
    (2, 1, ((), (), (1,), (0,))): "matvec",
}
Part = tuple[Tensor, Any, Nest]  # the type and the two fields of a generic


def part(nest: Nest) -> Part:
    return Tensor(nest.shape(nest.maps[-1]), nest.body.element), nest.kind, nest


def parallel(sizes: Ints, maps: tuple[Ints, ...], body: Scalar) -> Nest:
    return Nest(sizes, (*maps, tuple(range(len(sizes)))), body)


# Taking a nest apart.


@function
def nest_number(nest: Nest) -> Any:
    """The constant, or the loop's number, of a body that is a single leaf."""
    return float_of(nest.body.fields[0]) if nest.body.op == FLOAT else nest.body.fields[0]


@function
def nest_as_copy(nest: Nest) -> tuple[Tensor, Tensor, Ints, Ints]:
    """A copy as a reshape, a transpose and a broadcast: the types after the first two, the order, and the axes."""
    loops = tuple(each for each in nest.maps[0] if each != UNIT)
    order = tuple(sorted(loops))
    squeezed, ordered = (Tensor(nest.shape(each), nest.body.element) for each in (loops, order))
    return squeezed, ordered, tuple(map(loops.index, order)), order


@function
def nest_without_first(nest: Nest) -> Part:
    body = nest.body.renumbered(OPERAND, {place: place - 1 for place in nest.body.reads()})
    return part(Nest(nest.sizes, nest.maps[1:], body))


@function
def nest_with_new_output(nest: Nest) -> Part:
    return part(parallel(nest.sizes, nest.maps, nest.body))


@function
def nest_split(nest: Nest) -> tuple[Part, ...]:
    """The last op of the body alone, and then a nest for each of its operands."""
    body = nest.body
    last = body._replace(operands=tuple(operand(place, each.element) for place, each in enumerate(body.operands)))
    outer = parallel(nest.sizes, (nest.loops,) * len(body.operands), last)
    return part(outer), *(part(nest._replace(body=each)) for each in body.operands)


@function
def nest_split_reduction(nest: Nest) -> tuple[Part, Part]:
    """The reduction alone, and a nest for the terms that it combines."""
    terms = parallel(nest.sizes, nest.maps[:-1], nest.body.operands[1])
    return part(reduction_nest(part(terms)[0], nest.reduced, (nest.body.op,))), part(terms)


@function
def nest_as_reduce(nest: Nest) -> tuple[Ints, str]:
    return nest.reduced, nest.body.op.partition(".")[2]


@function
def nest_as_product(nest: Nest) -> tuple[Tensor, DotAxes | None, Ints]:
    """The type and the axes of a `dot_general`, and the transpose that follows it."""
    left, right, output = nest.maps
    batch = [loop for loop in output if loop in left and loop in right]
    order = (*batch, *(loop for loop in (*left, *right) if loop in output and loop not in batch))
    return Tensor(nest.shape(order), nest.body.element), nest.axes(), tuple(map(order.index, output))


@function
def nest_as_gather(nest: Nest) -> tuple[Any, ...]:
    return nest.body.fields


@function
def mapped_product(maps: str, left: Tensor, right: Tensor, result: Tensor) -> Part | None:
    """A named product with these `indexing_maps`, as a nest."""
    attribute = read_spelt(maps) if isinstance(maps, str) else None
    found = loops_of(attribute, (left, right, result)) if isinstance(attribute, ir.ArrayAttr) else None
    if not found or not multiplies_in(left, right, result):
        return None
    return part(Nest.of(*found, product_body(left.element, result.element)))


@function
def multiplies_in(left: Tensor, right: Tensor, result: Tensor) -> bool:
    are_tensors = all(isinstance(each, Tensor) for each in (left, right, result))
    return are_tensors and left.element == right.element and widens(left.element, result.element)


@function
def combines(op: tuple[str, ...], type_: Tensor) -> bool:
    """Whether a body can hold this op on two elements of this type."""
    return bool(scalar_op(Scalar(op[0], type_.element, (operand(0, type_.element),) * 2)))


# Making a nest.


@function
def elementwise_nest(op: tuple[str, ...], result: Tensor, *operands: Tensor) -> Nest | None:
    leaves = tuple(operand(place, each.element) for place, each in enumerate(operands))
    body = Scalar(op[0], result.element, leaves, op[1:])
    if not scalar_op(body) or any(each.shape != result.shape for each in operands):
        return None
    return parallel(result.shape, (tuple(range(result.rank)),) * len(operands), body)


@function
def broadcast_nest(result: Tensor, x: Tensor, loops: Ints) -> Nest | None:
    if not (x.kind and x.kind != "unsigned"):
        return None
    read = tuple(loop if size == result.shape[loop] else UNIT for size, loop in zip(x.shape, loops, strict=True))
    return parallel(result.shape, (read,), operand(0, x.element))


@function
def count_nest(result: Tensor, loop: int) -> Nest | None:
    return parallel(result.shape, (), Scalar(COUNT, result.element, (), (loop,))) if result.kind == "signed" else None


@function
def reduction_nest(x: Tensor, reduced: Ints, op: tuple[str, ...]) -> Nest:
    loops, body = tuple(range(x.rank)), Scalar(op[0], x.element, (operand(1, x.element), operand(0, x.element)))
    return Nest(x.shape, (loops, tuple(loop for loop in loops if loop not in reduced)), body)


@function
def product_name(result: Tensor, left: Tensor, right: Tensor, axes: DotAxes) -> str | None:
    """The op of `linalg` that is written for this `dot_general`."""
    return NAMED.get((left.rank, right.rank, axes), "generic") if multiplies_in(left, right, result) else None


@function
def product_nest(result: Tensor, left: Tensor, right: Tensor, axes: DotAxes) -> Nest | None:
    left_batch, right_batch, left_summed, right_summed = axes
    if not left_summed or not (left.size and right.size):
        return None
    shared = (*range(len(left_batch)), *range(result.rank, result.rank + len(left_summed)))
    own = iter(range(len(left_batch), result.rank))

    def loops(rank: int, places: Ints) -> Ints:
        return tuple(shared[places.index(axis)] if axis in places else next(own) for axis in range(rank))

    maps = loops(left.rank, left_batch + left_summed), loops(right.rank, right_batch + right_summed)
    sizes = (*result.shape, *(left.shape[axis] for axis in left_summed))
    return Nest(sizes, (*maps, tuple(range(result.rank))), product_body(left.element, result.element))


@function
def gather_nest(result: Tensor, x: Tensor, starts: Tensor, axes: GatherAxes, sizes: Ints) -> Nest | None:
    """The nest for a gather that picks one place along one dimension, and takes the others whole or as a batch."""
    offsets, collapsed, batching, _, picked, vector = axes
    is_whole = all(sizes[axis] == x.shape[axis] for axis in range(x.rank) if axis not in collapsed + batching)
    is_plain = len(picked) == 1 and collapsed == picked and vector == starts.rank - 1
    if not (is_whole and is_plain and x.size and starts.kind == "signed" and x.kind != "unsigned"):
        return None
    places = (*(loop for loop in range(result.rank) if loop not in offsets), UNIT)
    return parallel(result.shape, ((), places), Scalar(GATHER, x.element, (), (axes, sizes)))


# Reshapes and slices.


@function
def reassociation(wide: Tensor, narrow: Tensor) -> str | None:
    """For each dimension of the type of lower rank, the neighbouring dimensions of the other that make it."""
    if not (narrow.rank < wide.rank and wide.size):
        return None
    groups: list[list[int]] = []
    end = 0
    for size in narrow.shape:
        start, end = end, end + 1
        while end < wide.rank and math.prod(wide.shape[start:end]) < size:
            end += 1
        if end > wide.rank or math.prod(wide.shape[start:end]) != size:
            return None
        groups.append(list(range(start, end)))
    if groups:
        groups[-1] += range(end, wide.rank)  # these have size 1
    return json.dumps(groups)


@function
def flat_between(result: Tensor, x: Tensor) -> Tensor | None:
    """The vector through which a reshape must go if it neither only merges dimensions nor only splits them."""
    is_direct = result == x or reassociation(x, result) or reassociation(result, x)
    return None if is_direct or not x.size else Tensor((x.size,), x.element)
