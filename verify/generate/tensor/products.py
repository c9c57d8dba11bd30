"""Makers of reductions and products in any layout, and of the sums and masks that the algebra looks for."""

import math
from collections.abc import Callable, Sequence

from eggfold.verify.generate.tensor import layout
from eggfold.verify.generate.tensor.builder import INDEX, MOST_RANK, Builder, Type, structure, type_of
from eggfold.verify.generate.tensor.elementwise import binary, scaled
from eggfold.verify.generate.writer import Var

Product = Callable[[Var, Var], Var]


def reduce(b: Builder, name: str, source: Var, initial: float, axes: Sequence[int]) -> Var:
    whole = type_of(source)
    start = b.scalar(initial, whole.element)
    region = b.region([whole.shaped(())] * 2, lambda own: [b.apply(name, *own)])
    result = whole.shaped([size for axis, size in enumerate(whole.shape) if axis not in axes])
    return b.op("reduce", [source, start], result, f" ({region})", dimensions=axes)


def reduced(b: Builder, type_: Type) -> Var | None:
    """The initial value is the identity, but for a maximum, where it may be applied any number of times."""
    shape, count = list(type_.shape), b.choices.pick((1, 1, 2, 1, 0))
    if type_.rank + count > MOST_RANK:
        return None
    axes, facts = b.choices.permutation(type_.rank + count)[:count], type_.facts
    for axis in sorted(axes):
        shape.insert(axis, b.size(shape, dynamic=True))
    least, most = (-math.inf, math.inf) if facts.kind == "f" else facts.bounds
    options = [("add", 0)] * 5 + [("maximum", least), ("minimum", most), ("maximum", 0)]
    options += [] if facts.kind == "f" else [("multiply", 1), ("or", 0), ("and", -1)]
    name, initial = b.choices.pick(options)
    return reduce(b, name, b.value(type_.shaped(shape), product, binary, reduced, masked), initial, axes)


def product_for(b: Builder, type_: Type) -> tuple[Type, Type, Product]:
    """The types of two operands, and how to multiply such."""
    batches = b.choices.pick((0, 0, 0, 1, 2)) % (type_.rank + 1)
    rows = batches + (type_.rank - batches + b.choices.pick((1, 1, 1, 0, 2))) // 2
    batch, frees = type_.shape[:batches], (type_.shape[batches:rows], type_.shape[rows:])
    summed: list[int] = []
    for _ in range(min(b.choices.pick((1, 1, 1, 1, 2, 0)), MOST_RANK - batches - max(map(len, frees)))):
        summed.append(b.size([*batch, *summed, *max(frees, key=math.prod)], dynamic=True))
    operands, numbers = [], {}
    for side, free in zip(("lhs", "rhs"), frees, strict=True):
        rank = batches + len(summed) + len(free)
        places = b.choices.permutation(rank)
        places[rank - len(free) :] = sorted(places[rank - len(free) :])
        sizes = dict(zip(places, (*batch, *summed, *free), strict=True))
        operands.append(type_.shaped([sizes[axis] for axis in range(rank)]))
        numbers[f"{side}_batching_dimensions"] = places[:batches]
        numbers[f"{side}_contracting_dimensions"] = places[batches : rank - len(free)]
    attributes = {"dot_dimension_numbers": structure("dot", **numbers)}
    if b.choices.chance(12):
        precision = f"#stablehlo<precision {b.choices.pick(('DEFAULT', 'HIGHEST'))}>"
        attributes["precision_config"] = f"[{precision}, {precision}]"
    return operands[0], operands[1], lambda x, y: b.op("dot_general", [x, y], type_, "", **attributes)


def factor(b: Builder, type_: Type) -> Var:
    return b.value(type_, product, product, sum_of_products, scaled, masked, layout.joined, layout.gathered)


def product(b: Builder, type_: Type) -> Var | None:
    """Sometimes of a tensor with itself, or of narrower operands."""
    if type_.element == "i1":
        return None
    left, right, multiply = product_for(b, type_)
    narrow = {"f32": "bf16", "f64": "f32", "i32": "i8"}.get(type_.element)
    if narrow and narrow in b.elements and b.choices.chance(8):
        left, right = left.of(narrow), right.of(narrow)
    x = factor(b, left)
    return multiply(x, x if left == right and b.choices.chance(30) else factor(b, right))


def sum_of_products(b: Builder, type_: Type) -> Var | None:
    """Two with a common factor, or one beside a bias or any other term."""
    if type_.element == "i1":
        return None
    (left, right, multiply), name = product_for(b, type_), b.choices.pick(("add", "subtract"))
    x, y = b.value(left), b.value(right)
    first = multiply(x, y)
    if b.choices.chance(50):
        first = b.apply("add", first, b.leaf(type_)) if b.choices.chance(25) else first
        second = multiply(x, b.value(right)) if b.choices.chance(50) else multiply(b.value(left), y)
    else:
        second = b.value(type_, layout.broadcast)
    return b.apply(name, *[first, second][:: b.choices.pick((1, -1))])


def masked(b: Builder, type_: Type) -> Var | None:
    """`eye`, `diag` and `one_hot` as JAX writes them, and the same off the diagonal or with another comparison."""
    if type_.rank < 2 or not type_.is_static:
        return None
    places, (row, column) = type_.of(b.choices.pick(("i32", "i32", "i32", "i8"))), b.choices.permutation(type_.rank)[:2]
    if b.choices.chance(50):
        rows = b.apply("add", b.iota(row, places), b.splat(b.choices.pick((0, 0, 0, 1)), places))
    else:
        axes = [axis for axis in range(type_.rank) if axis != column]
        rows = b.broadcast(b.leaf(places.shaped([type_.shape[axis] for axis in axes])), axes, places)
    sides = [rows, b.iota(column, places)][:: b.choices.pick((1, -1))]
    mask = b.compare(b.choices.pick(("EQ",) * 6 + ("NE", "GE")), *sides)
    if b.choices.chance(50):
        return b.convert(mask, type_.element)
    return b.apply("select", mask, b.value(type_, layout.broadcast, product), b.splat(b.choices.chance(10), type_))


def part_of_product(b: Builder, type_: Type) -> Var | None:
    """One place of an axis, as `x[:, -1]` or `x[i]`."""
    if not type_.is_static or type_.rank >= MOST_RANK:
        return None
    axis, size = b.axis(type_.rank + 1), max(b.size(type_.shape), 1)
    part = type_.shaped([*type_.shape[:axis], 1, *type_.shape[axis:]])
    source = b.value(part.resized(axis, size), product, sum_of_products, reduced, binary)
    if b.choices.chance(50):
        starts = [b.choices.below(size) * (at == axis) for at in range(part.rank)]
        taken = layout.slice_of(b, source, starts, [1] * part.rank, part)
    else:
        indices = [b.leaf(INDEX) if at == axis else b.scalar(0) for at in range(part.rank)]
        taken = b.op("dynamic_slice", [source, *indices], part, slice_sizes=part.shape)
    return b.op("reshape", [taken], type_)


MAKERS = {product: 10, reduced: 5, sum_of_products: 3, masked: 2, part_of_product: 2}
