"""A product of two tensors as an einsum, whichever ops it is written with."""

from collections.abc import Hashable
from typing import NamedTuple

from iree.compiler import ir

from eggfold.ir.model import Op, Value
from eggfold.rules.language.attributes import field_of
from eggfold.rules.tensor.lifting import HIGHEST

PRODUCT = "stablehlo.dot_general"

Labels = list[Hashable]  # one for each axis, as in an einsum


class Product(NamedTuple):
    operands: list[Value]
    labels: list[Labels]
    out: Labels
    precision: ir.Attribute | None

    @property
    def spans(self) -> list[set[Hashable]]:
        """For each operand, its axes that the result has, but for those of size 1."""
        axes = (zip(labels, x.type.shape, strict=True) for x, labels in zip(self.operands, self.labels, strict=True))
        return [{label for label, size in each if size > 1 and label in self.out} for each in axes]

    @property
    def has_matrices(self) -> bool:
        left, right = self.spans
        return bool(left - right and right - left)


def product_of(op: Op) -> Product | None:
    """A `dot_general`, or an outer product that is written as a `multiply` of broadcasts."""
    out: Labels = [*range(len(op.results[0].type.shape))]
    if op.name == PRODUCT:
        axes, labels = field_of(op, "dot_dimension_numbers"), []
        free = iter(out[len(axes[0]) :])
        for value, batch, summed in zip(op.operands, axes[:2], axes[2:], strict=True):
            shared: dict[int, Hashable] = {axis: at for at, axis in enumerate(batch)}
            shared |= {axis: f"sum {at}" for at, axis in enumerate(summed)}
            labels.append([shared[axis] if axis in shared else next(free) for axis in range(len(value.type.shape))])
        return Product(op.operands, labels, out, op.attributes.get("precision_config"))
    spreads = [each.op for each in op.operands if each.op and each.op.name == "stablehlo.broadcast_in_dim"]
    if op.name != "stablehlo.multiply" or len(spreads) != 2:
        return None
    labels = [
        [axis if size > 1 else "unit" for axis, size in zip(field_of(each, "broadcast_dimensions"), shape, strict=True)]
        for each in spreads
        for shape in [each.operands[0].type.shape]
    ]
    # A `multiply` is never made in fewer bits, as a product of the default precision may be.
    product = Product([each.operands[0] for each in spreads], labels, out, ir.Attribute.parse(HIGHEST))
    has_every_axis = len(set.union(*product.spans)) == sum(size > 1 for size in op.results[0].type.shape)
    return product if has_every_axis and product.has_matrices else None
