"""What the rules in scatters.egg compute. A `Put` has the spec of a Take, whose result it reads."""

from eggfold.rules.language.registry import function
from eggfold.rules.tensor.takes import as_gather, gather_specs, taking
from eggfold.tensor.indexing import gather_type
from eggfold.tensor.scatter import window_sizes
from eggfold.tensor.spec import OUT, Spec, align, inside, outside, require
from eggfold.tensor.types import GatherAxes, Tensor


def undone(layout: Spec) -> Spec:
    return layout.of([layout.out], layout.ins[0])


@function
def scatter_specs(x: Tensor, starts: Tensor, updates: Tensor, numbers: GatherAxes) -> tuple[Spec, Spec]:
    """The spec that arranges a scatter's updates, and that of their `Put`."""
    order, take = gather_specs(x, starts, numbers, window_sizes(x, updates, numbers))
    return undone(order), take


@function
def as_scatter(s: Spec, x: Tensor, starts: Tensor) -> tuple[object, ...]:
    x, starts, numbers, sizes, order = as_gather(s, x, starts)
    return x, starts, gather_type(None, x, starts, numbers, "", sizes), numbers, undone(order)


@function
def put_first(s: Spec, t: Spec) -> tuple[Spec, Spec]:
    """Turns `put(a b)`, with the specs `s` and `t`, into `put(a) b`. Gives the specs of the product and the `Put`."""
    s, t = align(s, t, (OUT, OUT))
    (whole, indices), (a, b) = s.ins, t.ins
    own = outside(indices, whole)
    require(t.is_tight and not t.mode.accumulator and own and not inside(own, b) and not outside(indices, a))
    at = a.index(own[0])
    summed = a[:at] + s.summed + a[at + len(own) :]
    put, order = taking(s, summed, s.summed, indices)
    require(order == a and not inside(own, summed))
    return s.of([summed, b], whole, t.mode), put


@function
def put_last(s: Spec, t: Spec) -> tuple[Spec, Spec]:
    """Turns `put(a) b`, with the specs `s` and `t`, into `put(a b)`. Gives the specs of the product and the `Put`."""
    s, t = align(s, t, (0, 0))
    indices, b = t.ins[1], s.ins[1]
    require(s.is_tight and not s.mode.accumulator and not inside(t.summed, b) and not inside(indices, s.summed))
    put, order = taking(s, s.out, t.summed, indices)
    return s.of([t.out, b], order, s.mode), put
