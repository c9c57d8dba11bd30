"""The ops of `vector` that rearrange lanes or reduce them."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from eggfold.ir.model import Op
from eggfold.verify.interpret.elementwise import combining_kind, identity, note_order, operator
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.machine import Frame, Machine, Step, defined, step_of, types_of
from eggfold.verify.interpret.operands import (
    Compiler,
    Ops,
    RegionOps,
    array_of,
    element_in,
    from_array,
    indices,
    mixed,
    numbers,
    points,
    shape_in,
    step_with_frame,
)
from eggfold.verify.interpret.scalars import evaluate
from eggfold.verify.interpret.structured.maps import extents, maps_in
from eggfold.verify.interpret.tensors import Array
from eggfold.verify.interpret.values import POISON, Datum, Unsupported

MASKABLE = ("transfer_read", "transfer_write", "reduction", "multi_reduction", "contract")
Rearranging = Callable[..., Callable[..., Array]]  # from an op and its result's shape, to a function of its operands


def rearranging(make: Rearranging) -> Callable[[Op], Step]:
    def compile_op(op: Op) -> Step:
        types, type_ = types_of(op.operands), op.results[0].type.text
        function = make(op, shape_in(type_))

        def run(machine: Machine, *operands: Datum) -> Datum:
            return from_array(function(*map(partial(array_of, machine), operands, types)), type_)

        return step_of(op, run)

    return compile_op


def located(op: Op) -> Callable[[Array, Sequence[Array]], tuple[int, ...] | None]:
    """Where `extract` or `insert` works. Out of bounds, their result is poison."""
    static = numbers(op, "static_position")

    def locate(array: Array, dynamic: Sequence[Array]) -> tuple[int, ...] | None:
        values = [each.item() for each in dynamic]
        if POISON in values:
            return None
        at = tuple(mixed(static, values))
        return at if all(0 <= index < size for index, size in zip(at, array.shape, strict=False)) else None

    return locate


def extract(op: Op, shape: tuple[int, ...]) -> Callable[..., Array]:
    locate = located(op)
    return lambda array, *dynamic: np.full(
        shape, POISON if (at := locate(array, dynamic)) is None else array[*at, ...], object
    )


def insert(op: Op, shape: tuple[int, ...]) -> Callable[..., Array]:
    locate = located(op)

    def run(part: Array, array: Array, *dynamic: Array) -> Array:
        if (at := locate(array, dynamic)) is None:
            return np.full(shape, POISON)
        array[*at, ...] = part
        return array

    return run


def shuffle(op: Op, shape: tuple[int, ...]) -> Callable[..., Array]:
    picked, spare = numbers(op, "mask"), np.full((1, *shape[1:]), POISON)  # which -1 picks
    return lambda a, b: np.concatenate([np.atleast_1d(a), np.atleast_1d(b), spare])[picked]


def window(offsets: Sequence[int], sizes: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(first, first + size) for first, size in zip(offsets, sizes, strict=True))


def extract_window(op: Op, shape: tuple[int, ...]) -> Callable[..., Array]:
    where = window(numbers(op, "offsets"), numbers(op, "sizes"))
    return lambda array: array[where]


def insert_window(op: Op, shape: tuple[int, ...]) -> Callable[..., Array]:
    sizes = shape_in(op.operands[0].type.text)
    where = window(numbers(op, "offsets"), (1,) * (len(shape) - len(sizes)) + sizes)

    def run(part: Array, array: Array) -> Array:
        array[where] = part
        return array

    return run


def prefix_mask(op: Op, shape: tuple[int, ...]) -> Callable[..., Array]:
    static = numbers(op, "mask_dim_sizes")

    def run(*dynamic: Array) -> Array:
        if POISON in (values := [each.item() for each in dynamic]):
            return np.full(shape, POISON)
        ends = static or indices(values)
        lanes = [
            int(all(index < end for index, end in zip(point or (0,), ends, strict=True))) for point in points(shape)
        ]
        return np.array(lanes, object).reshape(shape)

    return run


def transpose(op: Op, shape: tuple[int, ...]) -> Callable[..., Array]:
    return partial(np.transpose, axes=numbers(op, "permutation"))


def to_elements(op: Op) -> Step:
    return step_with_frame(op, lambda machine, frame, lanes: [POISON] * len(op.results) if lanes is POISON else lanes)


def deinterleave(op: Op) -> Step:
    source, type_ = op.operands[0].type.text, op.results[0].type.text
    return step_with_frame(
        op,
        lambda machine, frame, lanes: [
            from_array(array_of(machine, lanes, source)[..., at::2], type_) for at in (0, 1)
        ],
    )


def enabled(machine: Machine, op: Op, frame: Frame) -> Callable[[Sequence[int]], bool]:
    """Whether the `vector.mask` around the op, if there is one, lets it work at a point."""
    if not op.parent or op.parent.name != "vector.mask":
        return lambda point: True
    return mask_test(machine, frame[op.parent.operands[0]], op.parent.operands[0].type.text)


def mask_test(machine: Machine, mask: Datum, type_: str) -> Callable[[Sequence[int]], bool]:
    array = array_of(machine, mask, type_)
    return lambda point: bool(defined(array.item(*point), "a mask"))


def masked(op: Op, compiler: Compiler) -> Step:
    if any(each.name.removeprefix("vector.") not in MASKABLE for each in op.regions[0][0].ops[:-1]):
        raise Unsupported("a mask on this op")
    body, types = compiler.region(op.regions[0]), [*types_of(op.operands), *types_of(op.results)]

    def run(machine: Machine, frame: Frame, *operands: Datum) -> Sequence[Datum]:
        results = body(machine, frame, ())
        if len(operands) == 1:
            return results
        mask, others, lanes = map(partial(array_of, machine), (*operands, *results), types)
        return [from_array(np.where(mask == 1, lanes, np.where(mask == 0, others, np.array(POISON))), types[-1])]

    return step_with_frame(op, run)


def reduction(op: Op) -> Step:
    """In order, from the accumulator if there is one."""
    source, type_ = op.operands[0].type.text, op.results[0].type.text
    combine = operator(op, kind := combining_kind(op, type_), type_)
    neutral = -0.0 if kind == "addf" else identity(kind, type_)

    def run(machine: Machine, frame: Frame, lanes: Datum, *start: Datum) -> list[Datum]:
        array, is_on = array_of(machine, lanes, source), enabled(machine, op, frame)
        terms = [*start, *(array[point] for point in points(array.shape) if is_on(point))]
        return [reduce(partial(combine, machine), terms or [neutral])]

    return step_with_frame(op, run)


def accumulate(op: Op, maps_text: str, term: Callable[..., Datum]) -> Step:
    """The last map indexes the accumulator. `term` takes the machine and an element of each other operand."""
    types, maps = types_of(op.operands), maps_in(maps_text)
    element = element_in(types[-1])
    combine = operator(op, kind := combining_kind(op, element), element)

    def run(machine: Machine, frame: Frame, *operands: Datum) -> list[Datum]:
        *arrays, totals = map(partial(array_of, machine), operands, types)
        sizes, is_on = extents(maps, [each.shape for each in (*arrays, totals)]), enabled(machine, op, frame)
        machine.steps -= math.prod(sizes)
        partial_results = []
        for point in filter(is_on, points(sizes)):
            *places, at = (tuple(each.at(point)) for each in maps)
            value = term(machine, *(array[place] for array, place in zip(arrays, places, strict=True)))
            totals[at] = combine(machine, totals[at], value)
            partial_results += [value, totals[at]]
        if kind in ("addf", "mulf"):
            note_order(machine, op, partial_results, [element])
        return [from_array(totals, types[-1])]

    return step_with_frame(op, run)


def multi_reduction(op: Op) -> Step:
    names = [f"d{axis}" for axis in range(len(shape_in(op.operands[0].type.text)))]
    kept = [name for axis, name in enumerate(names) if axis not in numbers(op, "reduction_dims")]
    maps = " ".join(f"affine_map<({', '.join(names)}) -> ({', '.join(each)})>" for each in (names, kept))
    return accumulate(op, maps, lambda machine, lane: lane)


def contract(op: Op) -> Step:
    *sources, element = map(element_in, types_of(op.operands))
    multiply = operator(op, "mulf" if element in FORMATS else "muli", element)
    extension = "arith.extf" if element in FORMATS else "arith.extsi"

    def term(machine: Machine, *factors: Datum) -> Datum:
        pairs = zip(factors, sources, strict=True)
        return multiply(
            machine, *(x if own == element else evaluate(extension, {}, [own], [element], [x]) for x, own in pairs)
        )

    return accumulate(op, str(op.attributes["indexing_maps"]), term)


def outer_product(op: Op) -> Step:
    types, type_ = types_of(op.operands), op.results[0].type.text
    element = element_in(type_)
    multiply = operator(op, "mulf" if element in FORMATS else "muli", element)
    combine = operator(op, kind := combining_kind(op, element), element)
    fused = operator(op, "fma", element, 3) if kind == "addf" else None

    def lane(machine: Machine, a: Datum, b: Datum, *start: Datum) -> Datum:
        if not start:
            return multiply(machine, a, b)
        return fused(machine, a, b, *start) if fused else combine(machine, multiply(machine, a, b), *start)

    def run(machine: Machine, *operands: Datum) -> Datum:
        a, b, *start = map(partial(array_of, machine), operands, types)
        lanes = np.broadcast(a[:, None] if b.ndim else a, b, *start)
        return from_array(np.array([lane(machine, *each) for each in lanes], object).reshape(lanes.shape), type_)

    return step_of(op, run)


REARRANGING: dict[str, Rearranging] = {
    "broadcast": lambda op, shape: partial(np.broadcast_to, shape=shape),
    "splat": lambda op, shape: partial(np.broadcast_to, shape=shape),
    "shape_cast": lambda op, shape: lambda array: array.reshape(shape),
    "step": lambda op, shape: lambda: np.arange(shape[0]),
    "interleave": lambda op, shape: lambda a, b: np.stack([a, b], -1).reshape(shape),
    "transpose": transpose,
    "extract": extract,
    "insert": insert,
    "shuffle": shuffle,
    "extract_strided_slice": extract_window,
    "insert_strided_slice": insert_window,
    "constant_mask": prefix_mask,
    "create_mask": prefix_mask,
}
OPS: Ops = {
    **{f"vector.{name}": rearranging(make) for name, make in REARRANGING.items()},
    "vector.to_elements": to_elements,
    "vector.deinterleave": deinterleave,
    "vector.reduction": reduction,
    "vector.multi_reduction": multi_reduction,
    "vector.contract": contract,
    "vector.outerproduct": outer_product,
}
REGION_OPS: RegionOps = {"vector.mask": masked}
