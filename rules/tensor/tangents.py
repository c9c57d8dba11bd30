"""What the rules in tangents.egg compute."""

from math import prod

from eggfold.rules.language.registry import function
from eggfold.rules.tensor.products import common_mode, is_larger_than_its_operands
from eggfold.rules.tensor.takes import taken_range, with_size
from eggfold.tensor.spec import (
    OUT,
    Spec,
    align,
    distinct,
    inside,
    is_distinct,
    outside,
    parts,
    product_order,
    require,
    spec,
)
from eggfold.tensor.types import Ints, Tensor

Triple = tuple[Spec, Spec, Spec]


def ones(eye: Tensor, rows: int, start: int, stride: int) -> range:
    """For each column of an `Eye`, the row of its 1. That may be out of range, and the column is then all zeros."""
    return range(start, start + stride * (eye.size // rows), stride)


def with_eye(s: Spec, eye: Tensor, rows: int) -> tuple[Spec, Ints, Ints]:
    """`s`, whose first operand is an `Eye`, and the indices of its rows and of its columns."""
    s, halves = align(s, parts(rows, eye.size // rows))
    require(is_distinct(s.ins[0]) and not s.mode.accumulator)
    return s, halves.ins[0], halves.ins[1]


@function
def square_eye(eye: Tensor, rows: int) -> tuple[Tensor, Spec]:
    require(1 < rows == eye.size // rows)
    return Tensor((rows,), "i32"), spec([(0,)], (0,), (rows,))


@function
def swaps_halves(s: Spec, rows: int) -> bool:
    return s == spec([(0, 1)], (1, 0), (rows, rows))


@function
def sliced_eye(s: Spec, eye: Tensor, rows: int, start: int, stride: int, first: int, step: int) -> Ints:
    """The fields of a slice of an `Eye`, and whether it holds a 1. Only its columns may be taken with a stride."""
    s, down, across = with_eye(s, eye, rows)
    if s.summed[0] in down:
        kept = taken_range(s, down, first, step)
        require(kept.step == 1)
        rows, start = len(kept), start - kept.start
    else:
        kept = taken_range(s, across, first, step)
        start, stride = start + stride * kept.start, stride * kept.step
    return rows, start, stride, int(any(0 <= row < rows for row in ones(s.type(s.out, eye), rows, start, stride)))


@function
def rows_with_ones(eye: Tensor, rows: int, start: int, stride: int) -> frozenset[int]:
    return frozenset(ones(eye, rows, start, stride))


@function
def disjoint_union(first: frozenset[int], second: frozenset[int]) -> frozenset[int]:
    require(first.isdisjoint(second))
    return first | second


@function
def worth_collecting(rows: frozenset[int], others: frozenset[int]) -> bool:
    return others <= rows


@function
def worth_parting(rows: frozenset[int], first: frozenset[int], second: frozenset[int]) -> bool:
    """Whether to add a sum of two terms one at a time: it is the shorter of two sums that share a parameter."""
    return not rows.isdisjoint(first | second) and len(first | second) <= len(rows) and min(first) < min(second)


@function
def eye_as_pad(s: Spec, eye: Tensor, rows: int, start: int, stride: int) -> tuple[object, ...]:
    """For a product with an `Eye`: the other operand's new layout and type, and its high, low and interior padding."""
    s, down, across = with_eye(s, eye, rows)
    after = rows - 1 - ones(eye, rows, start, stride)[-1]
    require(min(start, after) >= 0 and s.volume(across) < rows and down[0] in s.out)
    at = s.out.index(down[0])
    outer, inner = s.out[:at], s.out[at + len(down) :]
    require(s.out == outer + down + inner and not inside(down, s.ins[1]) and not inside(across, s.out))
    padded = Tensor((*s.shape(outer), s.volume(across), *s.shape(inner)), eye.element)
    amounts = (with_size((0,) * padded.rank, at, each) for each in (after, start, stride - 1))
    return s.of(s.ins[1:], outer + across + inner), padded, *amounts


@function
def smaller_eye(s: Spec, eye: Tensor, rows: int) -> tuple[Tensor, int, Spec]:
    """An identity on a compound index is an outer product of identities. Drops those that the product sums over."""
    require(eye.size == rows * rows and s.is_tight)
    s, down, across = with_eye(s, eye, rows)
    split = parts(*s.shape(across))  # the rows are cut up as the columns are
    s, split = align(s._replace(ins=(*s.ins, down, across)), split, (2, OUT))
    down, across = s.ins[2:]
    require(s.shape(down) == s.shape(across) and not inside(down, s.ins[1] + s.summed))
    summed = {column: row for row, column in zip(down, across, strict=True) if column in s.summed}
    down, across = outside(down, tuple(summed.values())), outside(across, tuple(summed))
    require(summed)
    x = [summed.get(index, index) for index in s.ins[1]]
    return Tensor((s.volume(down + across),), eye.element), s.volume(down), s.of([down + across, x], s.out)


@function
def added_coefficients(s: Spec, t: Spec) -> Triple:
    """For two products of one seed: its product with their coefficients' sum, and how each is broadcast for that."""
    left, right = align(s, t, (0, 0), (OUT, OUT))
    require(s.mode == t.mode and not s.mode.accumulator)
    require(left.of(left.ins, left.out, s.mode) == s and right.of(right.ins, right.out, t.mode) == t)
    (a, b), c = left.ins, right.ins[1]
    both = inside(distinct(left.out, a), b + c)
    return left.of([a, both], left.out, s.mode), left.of([b], both), left.of([c], both)


@function
def selected_coefficient(mask: Spec, t: Spec) -> Triple:
    """Like `added_coefficients`, for a mask that is arranged to fit the product `t`, and that product's coefficient."""
    mask, t = align(mask, t, (OUT, OUT))
    require(not mask.summed and not t.mode.accumulator)
    (m,), (a, b) = mask.ins, t.ins
    both = inside(distinct(t.out, a, b), m + b)
    return t.of([a, both], t.out, t.mode), t.of([m], both), t.of([b], both)


@function
def interchanged(s: Spec, first: Spec, second: Spec) -> Triple:
    """(a b) (c d) as (a c) (b d): the outer product's spec, and those of its two operands."""
    require(not s.mode.mask and not any(each.summed or each.mode.mask for each in (first, second)))
    require(s.is_tight and first.is_tight and second.is_tight)
    mode = common_mode(s, first)
    s, first = align(s, first)
    s, second = align(s._replace(ins=(*s.ins, *first.ins)), second, (1, OUT))
    (a, b), (c, d) = s.ins[2:], second.ins
    left, right = product_order(s, a, c, s.out + b + d), product_order(s, b, d, s.out + a + c)
    return s.of([left, right], s.out, mode), s.of([a, c], left, mode), s.of([b, d], right, mode)


@function
def worth_keeping(eye: Tensor) -> bool:
    return eye.size > 1


@function
def worth_outer(s: Spec) -> bool:
    return not s.summed and s.is_tight and not s.mode.mask and is_larger_than_its_operands(s)


@function
def worth_seeding(s: Spec) -> bool:
    return not s.mode.mask and 2 * s.volume(s.ins[1]) <= prod(s.sizes)


@function
def worth_doing_apart(s: Spec, part: Spec) -> bool:
    """The part is at most half of the work, and makes no tensor larger than those that were there."""
    return 2 * prod(part.sizes) <= prod(s.sizes) and part.volume(part.out) <= max(map(s.volume, s.groups))


@function
def worth_spreading(s: Spec) -> bool:
    """Its first operand has an index that the other lacks, as the rows of the identity would be."""
    return not s.mode.mask and bool(outside(s.ins[0], s.ins[1]))
