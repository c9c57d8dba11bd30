"""Fixes how the bindings pick a Python class for a built-in attribute. Alone they miss blobs, and raise on complex
constants, on locations, and on arrays of unusual types."""

from functools import cache, partial

from iree.compiler import ir
from iree.compiler._mlir_libs import _mlir

from eggfold.ir.io.text import new_context

ARRAYS = {
    "i1": ir.DenseBoolArrayAttr,
    "i8": ir.DenseI8ArrayAttr,
    "i16": ir.DenseI16ArrayAttr,
    "i32": ir.DenseI32ArrayAttr,
    "i64": ir.DenseI64ArrayAttr,
    "f32": ir.DenseF32ArrayAttr,
    "f64": ir.DenseF64ArrayAttr,
}


@cache
def teach_bindings() -> None:
    """Registers our casters with the bindings. They hold for the whole process, so whatever had a class keeps it."""
    context = new_context(foreign=True)
    for example, caster in (("dense<0>", dense), ("dense_resource<any>", ir.DenseResourceElementsAttr)):
        kind = ir.Attribute.parse(f"{example} : tensor<1xi8>", context).typeid
        _mlir.register_type_caster(kind, replace=True)(caster)
    _mlir.register_type_caster(ir.Attribute.parse("array<i8>", context).typeid, replace=True)(array)
    for kind in (ir.UnknownLoc, ir.FileLineColLoc, ir.NameLoc, ir.CallSiteLoc, ir.FusedLoc):
        _mlir.register_type_caster(kind.static_typeid, replace=True)(partial(location, kind))


def array(attribute: ir.Attribute) -> ir.Attribute:
    """Casts a dense array to the class for its element type, read from its text, as trying each class is slower."""
    kind = ARRAYS.get(str(attribute).removeprefix("array<").partition(":")[0].removesuffix(">"))
    return kind(attribute) if kind else attribute


def location(kind: type, value: ir.Location | ir.Attribute) -> object:
    """Casts a location to its class. The same caster is called for a location used as an attribute, which it leaves."""
    return kind(value) if isinstance(value, ir.Location) else value


def dense(attribute: ir.Attribute) -> ir.DenseElementsAttr:
    element = attribute.type.element_type
    if isinstance(element, ir.FloatType):
        return ir.DenseFPElementsAttr(attribute)
    is_integer = isinstance(element, ir.IntegerType | ir.IndexType)
    return ir.DenseIntElementsAttr(attribute) if is_integer else ir.DenseElementsAttr(attribute)
