"""The specs that products and sums have after they are regrouped."""

from math import prod

from eggfold.rules.language.registry import function
from eggfold.tensor.spec import (
    FIRST,
    OUT,
    PLAIN,
    Mode,
    Spec,
    align,
    distinct,
    inside,
    is_distinct,
    outside,
    product_order,
    require,
)
from eggfold.tensor.types import Tensor

Pair = tuple[Spec, Spec]
CLEARLY_LESS = 0.75
LEAST_FOR_GRAM = 1 << 13  # elements; a product with a smaller matrix takes about a launch


def common_mode(s: Spec, t: Spec) -> Mode:
    """Products of different precisions do not mix, and one that is summed in another type stays as it is."""
    modes = {each.mode._replace(mask=0) for each in (s, t)} - {PLAIN}
    require(len(modes) <= 1 and not any(mode.accumulator for mode in modes))
    return next(iter(modes), PLAIN)


def repeats(s: Spec, t: Spec) -> int:
    """How often `s`, aligned with its operand `t`, sums the same thing."""
    return s.volume(outside(distinct(t.out), distinct(*t.ins, *s.ins[1:], s.out)))


@function
def swapped(s: Spec) -> Spec:
    return s.of(s.ins[::-1], s.out, s.mode._replace(mask=-s.mode.mask))


@function
def composed(s: Spec, t: Spec) -> Spec:
    """One spec for `s` with `t` as its first operand. One of them has a single operand."""
    s, t = align(s, t)
    require(repeats(s, t) == 1)
    is_summed_again = (s.summed and t.summed) or not is_distinct(s.ins[0])
    mode = common_mode(s, t) if is_summed_again else max(s.mode, t.mode)
    return s.of([*t.ins, *s.ins[1:]], s.out, mode._replace(mask=s.mode.mask or t.mode.mask))


@function
def counted(s: Spec, t: Spec, x: Tensor) -> tuple[Spec, int]:
    """A sum of a broadcast as a product with a number, which the type must hold exactly."""
    s, t = align(s, t)
    count = repeats(s, t)
    require(1 < count <= {"f32": 1 << 24, "f64": 1 << 53, "i32": 1 << 30, "i64": 1 << 62}.get(x.element, 0))
    return s.of([*t.ins, ()], s.out), count


@function
def summed_early(s: Spec) -> Pair:
    a, b = s.ins
    needed = inside(distinct(a), b + s.out)
    require(needed != a and not s.mode.accumulator)
    return s.of([needed, b], s.out, s.mode), s.of([a], needed)


@function
def in_product_order(s: Spec) -> Pair:
    order = product_order(s, s.ins[0], s.ins[1], s.out)
    require(order != s.out)
    return s.of([order], s.out), s.of(s.ins, order, s.mode)


@function
def second_alone(s: Spec) -> Spec:
    require(not s.ins[0] and not s.mode.accumulator)
    return s.of(s.ins[1:], s.out)


@function
def regrouped(s: Spec, t: Spec) -> Pair:
    """(a b) c as a (b c). The mask of a select may only come to cover more."""
    require(not s.mode.mask and t.mode.mask in (0, FIRST))
    mode = common_mode(s, t)
    s, t = align(s, t)
    require(repeats(s, t) == 1)
    (a, b), c = t.ins, s.ins[1]
    middle = product_order(s, b, c, s.out + a)
    return s.of([a, middle], s.out, mode._replace(mask=t.mode.mask)), s.of([b, c], middle, mode)


def is_larger_than_its_operands(s: Spec) -> bool:
    return s.volume(s.out) > 2 * sum(map(s.volume, s.ins))


@function
def worth_trying(s: Spec, t: Spec) -> bool:
    """Elementwise factors have endless orders, which matter only beside a product of matrices or an outer product."""
    is_near = s.is_matmul or t.is_matmul or (s.contracts and is_larger_than_its_operands(t))
    return is_near and s.is_tight and t.is_tight and all((*s.ins, *t.ins))


@function
def worth_rows(s: Spec) -> bool:
    return s.contracts and not s.is_matmul


@function
def worth_unmasking(s: Spec) -> bool:
    return s.mode.mask == FIRST and worth_scaling(s)


@function
def worth_scalar(s: Spec) -> bool:
    return not all(s.ins)


@function
def worth_pulling(s: Spec, t: Spec) -> bool:
    return not t.ins[0] and t.ins[1] == t.out != () and s.contracts


@function
def worth_joining(s: Spec, t: Spec) -> bool:
    return not s.ins[1] and not t.ins[1] and s.ins[0] == s.out != () and t.ins[0] == t.out


@function
def worth_retiring(s: Spec) -> bool:
    """Any but the broadcast of one number, which is how the algebra knows a splat."""
    return bool(s.ins[0])


@function
def worth_absorbing(s: Spec) -> bool:
    return not worth_broadcast(s)


@function
def worth_regrouping(s: Spec, t: Spec, outer: Spec, inner: Spec) -> bool:
    """A chain of matrices takes every order, as the best may lie beyond worse ones. Other products make no tensor that
    is larger than all that were there, and an elementwise factor moves only to where there is clearly less to do,
    or would be if the inner product left a loop."""
    specs, size = (s, t, outer, inner), inner.volume(inner.out)
    is_chain = all(each.is_matmul for each in (s, t)) and (inner.is_matmul or inner.contracts)
    if is_chain and all(len(group) <= 2 for each in specs for group in each.groups):
        return True
    before, after = prod(s.sizes) + prod(t.sizes), prod(outer.sizes) + prod(inner.sizes)
    is_less = after <= CLEARLY_LESS * before or (after <= before and size <= CLEARLY_LESS * t.volume(t.out))
    largest = max(each.volume(group) for each in (s, t) for group in each.groups)
    pays_if_invariant = prod(inner.sizes) <= largest and 4 * prod(outer.sizes) <= before
    return (is_chain or is_less or pays_if_invariant) and size <= largest


@function
def worth_low_rank(s: Spec) -> bool:
    return len(s.ins) == 2 and all(s.ins) and is_larger_than_its_operands(s)


@function
def worth_matmul(s: Spec) -> bool:
    return s.is_matmul


@function
def worth_scaling(s: Spec) -> bool:
    return not s.summed and s.volume(s.ins[0]) == s.volume(s.out) > s.volume(s.ins[1])


@function
def worth_layout(s: Spec) -> bool:
    return not s.summed


@function
def worth_broadcast(s: Spec) -> bool:
    return not s.summed and s.volume(s.out) > s.volume(s.ins[0])


@function
def worth_shrinking(s: Spec, times: int) -> bool:
    """Its first operand is summed, and is so many times as large as any other of its tensors."""
    is_summed = inside(s.ins[0], s.summed) and (len(s.ins) == 1 or s.is_tight)
    return bool(is_summed) and all(s.volume(s.ins[0]) >= times * s.volume(each) for each in s.groups[1:])


@function
def worth_weights(s: Spec) -> bool:
    """Its second operand is one matrix for all the rows of its first."""
    a, b = s.ins
    return s.is_tight and len(s.summed) == 1 and inside(a, b) == s.summed and len(b) <= 2 and a[-1] in b


@function
def worth_pairing(s: Spec, t: Spec) -> bool:
    """`t` is a broadcast along none of the indices that the product sums."""
    s, t = align(s, t)
    return s.contracts and worth_broadcast(t) and not outside(inside(s.summed, t.out), t.ins[0])


@function
def is_linear(s: Spec) -> bool:
    """With another accumulator, a sum of operands would be rounded or wrap where a sum of results does not."""
    return not s.mode.accumulator


@function
def factored(s: Spec, t: Spec) -> Spec:
    """For two products with one second operand and one result: `t`'s first operand as `s` has its."""
    mode = common_mode(s, t)
    require(s.mode == t.mode == mode and s.is_tight and t.is_tight)
    left, right = align(s, t, (1, 1), (OUT, OUT))
    require(left.of(left.ins, left.out, mode) == s and right.of(right.ins, right.out, mode) == t)
    require(set(left.ins[0]) == set(right.ins[0]))
    return left.of(right.ins[:1], left.ins[0])


@function
def worth_gram(s: Spec) -> bool:
    """Its second operand is a large, tall matrix, the sum is over its rows, and the first operand is far thinner."""
    rows, columns = s.volume(s.summed), s.volume(outside(s.ins[1], s.ins[0]))
    is_large = s.volume(s.ins[1]) >= max(4 * s.volume(s.ins[0]), LEAST_FOR_GRAM)
    return s.is_matmul and s.is_tight and rows >= 4 * columns and is_large
