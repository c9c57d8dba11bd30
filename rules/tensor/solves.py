"""The layouts in which a solve meets a product, and the guards of the rules of linear algebra."""

from math import prod

from eggfold.rules.language.registry import function
from eggfold.tensor import solves
from eggfold.tensor.spec import OUT, Spec, align, distinct, inside, outside, parts, require, spec
from eggfold.tensor.types import FLOAT_FORMATS, DotAxes, Ints, Tensor

LOW_RANK = 4  # the factor `u` of an update of low rank has at least this many rows for each column
LARGEST_INVERSE = 128


@function
def matrix_transpose(t: Tensor) -> Ints:
    require(t.rank >= 2)
    return (*range(t.rank - 2), t.rank - 1, t.rank - 2)


@function
def rows_summed(t: Tensor) -> DotAxes:
    """The axes of the `dot_general` for `transpose(a) @ b`."""
    batch, rows = tuple(range(t.rank - 2)), (t.rank - 2,)
    return batch, batch, rows, rows


@function
def other_part(part: str) -> str:
    return solves.OTHER_PART[part]


@function
def is_lower(part: str) -> bool:
    return part.endswith("lower")


@function
def has_diagonal(part: str) -> bool:
    return not part.startswith("unit")


@function
def is_square(t: Tensor) -> bool:
    return bool(solves.square(None, t))


@function
def diagonal_type(t: Tensor) -> Tensor | None:
    return solves.diagonal_type(None, t)


@function
def counts_rows_and_columns(t: Tensor, i: int, j: int) -> bool:
    return (i, j) == (t.rank - 2, t.rank - 1) and t.element in ("i32", "i64")


@function
def keeps_matrix(t: Tensor, x: Tensor, targets: Ints) -> bool:
    """Whether a broadcast adds only to the batch."""
    return targets[-2:] == (t.rank - 2, t.rank - 1) and x.shape[-2:] == t.shape[-2:]


@function
def diagonal_spec(t: Tensor) -> Spec:
    return spec([(0, 1, 1)], (0, 1), (prod(t.shape[:-1]), t.shape[-1]))


def as_matrices(s: Spec, position: int, t: Tensor) -> tuple[Spec, Ints, Ints, Ints]:
    """`s`, with the indices of the batch, the rows and the columns of one of its tensors, which has the type `t`."""
    require(solves.is_matrix(t) and s.is_tight and not s.mode.mask and not s.mode.accumulator)
    s, axes = align(s, parts(prod(t.shape[:-2]), *t.shape[-2:]), (position, OUT))
    batch, rows, columns = axes.ins
    return s, batch, rows, columns


def with_columns(t: Tensor, count: int) -> Tensor:
    return Tensor((*t.shape[:-1], count), t.element)


@function
def pulled(s: Spec, t: Tensor) -> tuple[Tensor, Spec, Spec]:
    """For `(inv(a) b) c = inv(a) (b c)`: the new solve's type, the spec that arranges its result, and that of `b c`."""
    s, batch, rows, _ = as_matrices(s, 0, t)
    require(s.contracts and not inside(rows, s.ins[1]) and not outside(batch + rows, s.out))
    order = distinct(batch, rows, s.out)
    return with_columns(t, s.volume(outside(order, batch + rows))), s.of([order], s.out), s.of(s.ins, order, s.mode)


def side_of(s: Spec, factor: Ints, leading: Ints, t: Tensor) -> tuple[Tensor, Spec, Ints]:
    """A factor of a product as the right side of a solve: its type, the spec that arranges it, and its indices then."""
    require(not outside(leading, factor))
    order = distinct(leading, factor)
    return with_columns(t, s.volume(outside(order, leading))), s.of([factor], order), order


@function
def pushed(s: Spec, t: Tensor) -> tuple[Tensor, Spec, Spec]:
    """For `inv(a) (b c) = (inv(a) b) c`: the new solve's type, the spec that arranges `b`, and the new product's."""
    s, batch, rows, _ = as_matrices(s, OUT, t)
    require(not inside(rows, s.ins[1]))
    type_, arranged, order = side_of(s, s.ins[0], batch + rows, t)
    return type_, arranged, s.of([order, s.ins[1]], s.out, s.mode)


@function
def shifted(s: Spec, t: Tensor) -> tuple[Tensor, Spec, Spec]:
    """For `c' (inv(a) b) = (inv(a') c)' b`: the new solve's type, the spec that arranges `c`, and the new product's."""
    s, batch, rows, _ = as_matrices(s, 0, t)
    require(rows and not inside(rows, s.out))
    type_, arranged, order = side_of(s, s.ins[1], batch + rows, t)
    return type_, arranged, s.of([s.ins[0], order], s.out, s.mode)


def with_axes(t: Tensor, *sizes: int) -> Tensor:
    """The batch of `t`, with other last axes."""
    return Tensor((*t.shape[:-2], *sizes), t.element)


@function
def row_type(t: Tensor) -> Tensor:
    return with_axes(t, t.shape[-1])


@function
def as_outer(s: Spec, t: Tensor) -> tuple[Tensor, Spec, Tensor, Spec]:
    """The types of `a` and `b` in `a b'`, each with the spec that arranges an operand as that."""
    s, batch, rows, columns = as_matrices(s, OUT, t)
    (a, b), depth = s.ins, s.volume(s.summed)
    require(s.contracts and not outside(a, batch + rows + s.summed) and not outside(b, batch + columns + s.summed))
    first, second = s.of([a], batch + rows + s.summed), s.of([b], batch + columns + s.summed)
    return with_axes(t, t.shape[-2], depth), first, with_axes(t, t.shape[-1], depth), second


@function
def as_weights(s: Spec, t: Tensor) -> tuple[Spec, Tensor, Spec]:
    """For a product that scales each column: the spec that arranges the matrix, and the weights' type and spec."""
    s, batch, _, columns = as_matrices(s, OUT, t)
    require(not s.summed and s.ins[1] and not outside(s.ins[1], batch + columns))
    return s.of(s.ins[:1], s.out), row_type(t), s.of(s.ins[1:], batch + columns)


@function
def singular_bits(t: Tensor) -> int:
    """A pivot that has lost so many bits may be all rounding."""
    return FLOAT_FORMATS[t.element][1] - 6


@function
def is_positive(t: Tensor | str, number: float) -> bool:
    return number >= 0


@function
def worth_solving(old: Tensor, new: Tensor, inverts: int) -> bool:
    return bool(inverts) or new.size <= old.size


@function
def accurate_to_pull(new: Tensor, inverts: int, solved: int) -> bool:
    return bool(inverts) or not solved or new.shape[-1] == 1


@function
def worth_inverting(a: Tensor) -> bool:
    return a.shape[-1] <= LARGEST_INVERSE


@function
def worth_updating(u: Tensor) -> bool:
    return u.shape[-2] >= LOW_RANK * u.shape[-1]


@function
def worth_comparing(t: Tensor, jitter: float) -> bool:
    """Whether the jitter is so small that adding it changes no number of 1/16 or more."""
    return abs(jitter) < 0.5 ** (FLOAT_FORMATS[t.element][1] + 4)
