"""From StableHLO's attributes to specs, and back."""

from eggfold.rules.language.registry import function
from eggfold.tensor.products import dot_axes
from eggfold.tensor.spec import (
    PLAIN,
    Mode,
    Spec,
    align,
    distinct,
    fitted,
    inside,
    is_distinct,
    outside,
    parts,
    positions,
    require,
    spec,
)
from eggfold.tensor.types import DotAxes, Ints, Tensor

HIGHEST = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"
DEFAULT = HIGHEST.replace("HIGHEST", "DEFAULT")


def axes(type_: Tensor) -> Ints:
    return tuple(range(type_.rank))


@function
def numeric(type_: Tensor) -> bool:
    return type_.kind in ("signed", "unsigned", "float")


@function
def splat_spec(result: Tensor) -> Spec:
    require(result.size > 1)
    return spec([()], (0,), (result.size,))


@function
def transpose_spec(x: Tensor, permutation: Ints) -> Spec:
    return spec([axes(x)], permutation, x.shape)


@function
def broadcast_spec(result: Tensor, x: Tensor, targets: Ints) -> Spec:
    return spec(
        [[target for target, size in zip(targets, x.shape, strict=True) if size != 1]], axes(result), result.shape
    )


@function
def sum_spec(x: Tensor, summed: Ints) -> Spec:
    return spec([axes(x)], outside(axes(x), summed), x.shape)


@function
def multiply_spec(result: Tensor) -> Spec:
    require(numeric(result))
    return spec([(0,), (0,)], (0,), (result.size,))


@function
def scale_spec(result: Tensor) -> Spec:
    require(numeric(result))
    return spec([(0,), ()], (0,), (result.size,))


@function
def dot_spec(result: Tensor, x: Tensor, y: Tensor, numbers: DotAxes, precision: str) -> Spec:
    """Both operands must have one precision, as rules may swap them."""
    x_batch, y_batch, x_summed, y_summed = numbers
    require(numeric(x) and x.element == y.element and len(set(precision.strip("[]").split(", "))) <= 1)
    shared = dict(zip(y_batch + y_summed, x_batch + x_summed, strict=True))
    a, b = axes(x), tuple(shared.get(axis, x.rank + axis) for axis in axes(y))
    mode = Mode(precision if "HIGH" in precision else DEFAULT, "" if result.element == x.element else result.element)
    found = spec([a, b], x_batch + outside(a, b) + outside(b, a), x.shape + y.shape, mode)
    require(found.contracts or not mode.accumulator)
    return found


@function
def matrix_axes(x: Tensor) -> DotAxes:
    return dot_axes(x.shape)


@function
def is_view(s: Spec) -> bool:
    return s.is_view


@function
def sums(s: Spec) -> bool:
    return bool(s.summed)


@function
def sums_nothing(s: Spec) -> bool:
    return not s.summed


@function
def in_steps(s: Spec) -> tuple[Spec, Spec]:
    """The first of diagonal, sum, transpose and broadcast that it does, and the rest."""
    (a,) = s.ins
    middle = next((each for each in (distinct(a), inside(a, s.out), inside(s.out, a)) if each != a), s.out)
    require(middle != s.out)
    return s.of([a], middle), s.of([middle], s.out)


@function
def as_sum(s: Spec, x: Tensor) -> tuple[Tensor, Ints]:
    require(s.summed and is_distinct(s.ins[0]) and inside(s.ins[0], s.out) == s.out)
    s = fitted(s, x)
    return s.type(s.ins[0], x), positions(s.ins[0], s.summed)


@function
def as_transpose(s: Spec, x: Tensor) -> tuple[Tensor, Ints]:
    require(not s.is_view and sorted(s.ins[0]) == sorted(s.out))
    s = fitted(s, x)
    return s.type(s.ins[0], x), positions(s.ins[0], s.out)


@function
def as_broadcast(s: Spec, result: Tensor) -> tuple[Tensor, Tensor, Ints]:
    require(not s.is_view and inside(s.out, s.ins[0]) == s.ins[0])
    s = fitted(s, result)
    return s.type(s.ins[0], result), s.type(s.out, result), positions(s.out, s.ins[0])


@function
def as_multiply(s: Spec) -> tuple[Spec, Spec]:
    """The larger operand comes first, as the other order is the same op."""
    require(not s.summed and s.mode == PLAIN and s.is_tight and s.volume(s.ins[0]) >= s.volume(s.ins[1]))
    return s.of(s.ins[:1], s.out), s.of(s.ins[1:], s.out)


def has_rows_and_columns(s: Spec) -> bool:
    a, b = s.ins
    return bool(outside(a, b) and outside(b, a))


@function
def as_dot(s: Spec, result: Tensor, x: Tensor) -> tuple[Tensor, Tensor, Tensor, DotAxes, str]:
    """What was a `multiply` and a sum fuses with its neighbours. Only a product of matrices is better as a dot."""
    require(s.contracts and s.is_tight and (s.mode.precision or has_rows_and_columns(s)))
    s = fitted(s, result)
    a, b = s.ins
    batch = inside(inside(s.out, a), b)
    require(s.out == batch + outside(a, b) + outside(b, a))
    numbers = positions(a, batch), positions(b, batch), positions(a, s.summed), positions(b, s.summed)
    precision = s.mode.precision or (HIGHEST if x.kind == "float" else DEFAULT)
    return s.type(s.out, result), s.type(a, x), s.type(b, x), numbers, precision


@function
def split_like(s: Spec, first: Tensor) -> Spec:
    """With its indices split as the dimensions of its first operand are."""
    return align(s, parts(*first.shape))[0]


@function
def worth_splitting(s: Spec, split: Spec) -> bool:
    """XLA has a faster kernel for a transposed operand if the sum is over several dimensions."""
    return len(split.summed) > len(s.summed)


@function
def as_summed_multiply(s: Spec) -> tuple[Spec, Spec]:
    """Never for a stated precision: the `multiply` would forget it, and could become part of a less precise product."""
    a, b = s.ins
    is_plain = s.mode == PLAIN and not has_rows_and_columns(s)
    require(s.contracts and s.is_tight and set(b) <= set(a))
    require(is_plain or (s.mode == Mode(DEFAULT) and not s.is_matmul))
    return s.of([a, b], a), s.of([a], s.out)
