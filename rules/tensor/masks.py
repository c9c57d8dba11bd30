"""Identity and one-hot matrices, which JAX writes as comparisons with an iota."""

from eggfold.rules.language.registry import function
from eggfold.rules.tensor.lifting import axes
from eggfold.rules.tensor.takes import taking
from eggfold.tensor.spec import (
    FIRST,
    OUT,
    Mode,
    Spec,
    align,
    distinct,
    identify,
    inside,
    is_distinct,
    outside,
    parts,
    require,
    spec,
)
from eggfold.tensor.terms import holds
from eggfold.tensor.types import Tensor


@function
def iota_spec(result: Tensor, axis: int) -> Spec:
    """The spec of an iota of integers that count to the end of the axis without setting the sign bit."""
    require(holds(result, result.shape[axis]))
    return spec([(axis,)], axes(result), result.shape)


@function
def iota_composed(s: Spec, iota: Spec) -> Spec:
    s, iota = align(s, iota)
    require(not s.summed and is_distinct(s.ins[0]))
    found = s.of(iota.ins, s.out)
    require(len(found.ins[0]) == 1)
    return found


@function
def iota_alone(iota: Spec) -> Spec:
    require(not iota.is_view)
    return iota.of(iota.ins, iota.ins[0])


@function
def mask_specs(s: Spec, iota: Spec) -> tuple[Spec, int]:
    """For indices arranged by `s` and compared with an iota: how their one-hot matrix is arranged, and its width."""
    s, iota = align(s, iota, (OUT, OUT))
    require(not s.summed and not inside(s.ins[0], iota.ins[0]))
    return s.of([s.ins[0] + iota.ins[0]], s.out), s.volume(iota.ins[0])


@function
def one_hot_type(indices: Tensor, width: int) -> Tensor:
    return Tensor((indices.size * width,), "i1")


@function
def one_hot_specs(one_hot: Tensor, indices: Tensor) -> tuple[Tensor, Spec]:
    shape = indices.size, one_hot.size // indices.size
    return Tensor(shape, indices.element), spec([(0,)], (0, 1), shape)


@function
def last_column(one_hot: Tensor, indices: Tensor) -> int:
    return one_hot.size // indices.size - 1


@function
def masked(s: Spec, x: Tensor) -> Spec:
    """The product of a mask, arranged by `s`, with a tensor of the shape that it has then."""
    require(not s.summed and x.kind != "boolean")
    return s.of([s.ins[0], s.out], s.out)


@function
def selecting(s: Spec) -> Spec:
    return s.of(s.ins, s.out, Mode(mask=FIRST))


@function
def without_eye(s: Spec, eye: Tensor, iota: Tensor) -> Spec:
    """A product with an identity matrix as a layout of the other operand. The result must not have both its indices."""
    require(eye.size == iota.size**2 and not s.mode.accumulator)
    s, halves = align(s, parts(iota.size, iota.size))
    (both, _, x, out), sizes = identify([*halves.ins, s.ins[1], s.out], s.sizes, 0, 1)
    require(is_distinct(out) and not outside(both, x + out))
    return spec([x], out, sizes)


@function
def as_lookup(s: Spec, one_hot: Tensor, listed: Tensor) -> tuple[Spec, Spec, Spec]:
    """For a product with a one-hot matrix: the sum that is left, the Take, and how the indices broadcast over it."""
    require(not s.mode.accumulator and is_distinct(s.ins[0]))
    s, halves = align(s, parts(listed.size, one_hot.size // listed.size))
    indices, taken = halves.ins
    require(not inside(taken, s.out))
    take, order = taking(s, s.ins[1], taken, indices)
    return s.of([distinct(order)], s.out), take, s.of([indices], order)


@function
def result_of(s: Spec, like: Tensor) -> Tensor:
    return Tensor((s.volume(s.out),), like.element)


@function
def worth_looking_up(s: Spec, take: Spec) -> bool:
    return take.volume(take.out) <= max(map(s.volume, s.groups))
