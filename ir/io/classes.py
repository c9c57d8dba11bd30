"""The bindings give each built-in attribute a class of its own, but miss blobs, and raise on complex constants."""

from functools import cache

from iree.compiler import ir
from iree.compiler._mlir_libs import _mlir

from eggfold.ir.io.text import new_context


@cache
def teach_bindings() -> None:
    """This holds for the whole process, so whatever had a class keeps it."""
    context = new_context(foreign=True)
    for example, caster in (("dense<0>", dense), ("dense_resource<any>", ir.DenseResourceElementsAttr)):
        kind = ir.Attribute.parse(f"{example} : tensor<1xi8>", context).typeid
        _mlir.register_type_caster(kind, replace=True)(caster)


def dense(attribute: ir.Attribute) -> ir.DenseElementsAttr:
    element = attribute.type.element_type
    if isinstance(element, ir.FloatType):
        return ir.DenseFPElementsAttr(attribute)
    is_integer = isinstance(element, ir.IntegerType | ir.IndexType)
    return ir.DenseIntElementsAttr(attribute) if is_integer else ir.DenseElementsAttr(attribute)
