"""Large constants stay in JAX's MLIR, and eggfold reads the module with a numbered stand-in for each.

The few that are folded are copied as bytes, since printing and parsing them takes seconds. So these functions serve
both packages' bindings, which they are given as `ir`.
"""

import re
from collections.abc import Callable, Mapping
from io import BytesIO
from math import prod
from typing import Any

from eggfold.tensor.types import MAX_ELEMENTS

STAND_IN = re.compile(r"dense_resource<eggfold_weight(\d+)\w*>")  # the parser may add a suffix


def large_constants(module: Any, ir: Any) -> list[tuple[Any, Any]]:
    """Each large constant op, with its value. Complex ones are left out, as the bindings cannot give their values."""
    found = []

    def visit(op: Any) -> Any:
        is_large = op.name == "stablehlo.constant" and prod(op.result.type.shape) > MAX_ELEMENTS
        if is_large and not isinstance(op.result.type.element_type, ir.ComplexType):
            found.append((op, op.attributes["value"]))
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return found


def take_out(module: Any, ir: Any, first: int = 0, only: Callable[[Any], object] = lambda _: True) -> dict[int, Any]:
    """Puts a stand-in in place of each weight. Returns the weights, numbered from `first`."""
    stand_ins: dict[Any, Any] = {}
    for op, value in large_constants(module, ir):
        is_weight = isinstance(value, ir.DenseElementsAttr) and not value.is_splat
        if is_weight and str(value.type.element_type) != "i1" and only(value):  # versions of MLIR store i1 differently
            if value not in stand_ins:
                text = f"dense_resource<eggfold_weight{first + len(stand_ins)}> : {value.type}"
                stand_ins[value] = ir.Attribute.parse(text, op.context)
            op.attributes["value"] = stand_ins[value]
    return dict(enumerate(stand_ins, first))


def without_weights(module: Any, ir: Any) -> tuple[Any, dict[int, Any]]:
    """A copy of the module's op with stand-ins, and the weights."""
    copy = module.operation.clone(ip=False)
    return copy, take_out(copy, ir)


def number_of(value: Any, ir: Any) -> int | None:
    """The number of a stand-in's weight, or None if the value is no stand-in."""
    found = None if isinstance(value, ir.DenseElementsAttr) else STAND_IN.match(str(value))
    return int(found[1]) if found else None


def put_back(module: Any, ir: Any, weights: Mapping[int, Any]) -> Any:
    for op, value in large_constants(module, ir) if weights else ():
        if (number := number_of(value, ir)) is not None and number in weights:
            op.attributes["value"] = weights[number]
    return module


def buffer_of(weight: Any) -> memoryview | None:
    """The weight's memory, or None if Python's buffers have no format for its elements, as for `bf16`."""
    try:
        return memoryview(weight)
    except (BufferError, ValueError):
        return None


def copied(weight: Any, ir: Any, context: Any) -> Any:
    """The same attribute in the other package's bindings. It must have a buffer."""
    return ir.DenseElementsAttr.get(memoryview(weight), type=ir.Type.parse(str(weight.type), context), context=context)


def bytes_of(weight: Any, ir: Any) -> bytes | memoryview:
    if buffer := buffer_of(weight):
        return buffer
    holder, file = ir.Module.create(ir.Location.unknown(weight.context)), BytesIO()
    holder.operation.attributes["eggfold.weight"] = weight
    holder.operation.write_bytecode(file)
    return file.getvalue()
