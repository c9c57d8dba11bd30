"""The guards that keep a sum over a loop's trips accurate when it is regrouped."""

from iree.compiler import ir

from eggfold.dialects.stablehlo.epilogue import LAYOUTS, is_simple
from eggfold.dialects.stablehlo.products import Product
from eggfold.ir.model import Value
from eggfold.ir.work import bytes_of
from eggfold.rules.tensor.accuracy import is_stencil
from eggfold.tensor.dense import read_dense
from eggfold.tensor.types import Tensor

MOVES = (*LAYOUTS, *(f"stablehlo.{name}" for name in ("slice", "dynamic_slice", "convert", "negate")))


def suits_stacks(product: Product, result: Value) -> bool:
    """Whether one product over all trips is as accurate as their sum, and faster.

    A kernel for matrices sums in blocks, but one for a vector would lose digits over so long a sum. With batch axes,
    both stacks are first transposed, outside the cache, which pays only if a trip's result outweighs its operands.
    """
    is_batched, operands = bool(set.intersection(*product.spans)), [each.type for each in product.operands]
    return product.has_matrices and (not is_batched or bytes_of(result.type) >= 2 * bytes_of(*operands))


def tensor_of(value: Value) -> Tensor:
    return Tensor(value.type.shape, value.type.scalar.text)


def may_be_stencil(value: Value) -> bool:
    """Whether it may be a matrix of differences, like `Stencil` in accuracy.egg. A product with one is often exact,
    and would not be after its other operand had been summed."""
    op = sources(value)[-1].op
    if op and op.name == "stablehlo.subtract":
        return all(any(not each.type.is_float for each in sources(x)) for x in op.operands)
    if not op or op.name != "stablehlo.constant" or not is_simple(op.results[0].type):
        return False
    contents = op.attributes["value"]
    dense = read_dense(tensor_of(op.results[0]), contents) if isinstance(contents, ir.DenseElementsAttr) else None
    return dense is not None and is_stencil(dense)


def sources(value: Value) -> list[Value]:
    """This value, and each before it from which its elements were only moved."""
    return [value, *sources(value.op.operands[0])] if value.op and value.op.name in MOVES else [value]
