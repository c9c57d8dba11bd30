"""Converts constant tensors between MLIR's attributes and NumPy's arrays."""

import json
from typing import Any

from iree.compiler import ir

from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.types import MAX_ELEMENTS, Dense, Tensor, element_of


def dtype_of(element: str) -> Any:
    """The narrowest NumPy type that holds every value of an element type."""
    kind, width = element_of(element)
    if kind in ("float", "boolean"):
        return np.dtype(bool if kind == "boolean" else "float32" if element == "bf16" else f"float{width}")
    return np.dtype(f"{'u' * (kind == 'unsigned')}int{max(1 << (width - 1).bit_length(), 8)}")


def splat_of(type_: Tensor, number: float) -> Dense:
    return Dense(type_, np.broadcast_to(np.array(number, dtype_of(type_.element)), type_.shape))


def read_dense(type_: Tensor, attribute: ir.DenseElementsAttr) -> Dense | None:
    """None if NumPy cannot read this element type from MLIR, or if there is a NaN, whose payload might be lost."""
    kind, width = element_of(type_.element)
    if not type_.size:
        return splat_of(type_, 0)
    if attribute.is_splat:
        number = attribute.get_splat_value().value
        dense = splat_of(type_, number % (1 << width) if kind == "unsigned" else number)
    elif kind == "boolean":
        dense = Dense(type_, np.array(list(attribute), bool).reshape(type_.shape))
    elif width == 8 * dtype_of(type_.element).itemsize:
        dense = Dense(type_, np.array(attribute, dtype_of(type_.element)).reshape(type_.shape))
    else:
        return None
    has_nan = kind == "float" and np.isnan(dense.array.flat[:1] if attribute.is_splat else dense.array).any()
    return None if has_nan else dense


def write_dense(dense: Dense) -> ir.Attribute:
    """Floats are written in hexadecimal, so that no bit is lost to decimal rounding."""
    array = np.asarray(dense.array.flat[0] if dense.is_splat else dense.array, dtype_of(dense.type.element))
    if array.size > MAX_ELEMENTS and element_of(dense.type.element)[1] == 8 * array.itemsize:
        return ir.DenseElementsAttr.get(np.ascontiguousarray(array), type=ir.Type.parse(str(dense.type)))
    if dense.type.kind == "float":
        bits = array.view(f"u{array.itemsize}") >> (16 if dense.type.element == "bf16" else 0)
        array = np.vectorize(hex, [object])(bits)
    text = json.dumps(array.tolist()).replace('"', "") if array.size else ""
    return ir.Attribute.parse(f"dense<{text}> : {dense.type}")
