"""To rules, a `linalg.fill` of a constant is a constant tensor. In the result, it is a fill again.

A back end might otherwise store all its elements, and copy them at each call.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from iree.compiler import ir

from eggfold.ir.model import Block, Inlined, Op, Program, Value, substitute, walk
from eggfold.ir.schema import Constant


@contextmanager
def opened(program: Program) -> Iterator[None]:
    yield
    if any(name.startswith("linalg.") for name in program.examples):
        sources = (value.op for op in walk(program.root) if op.dialect == "linalg" for value in op.operands)
        splats = dict.fromkeys(filter(is_made_splat, filter(None, sources)))
        substitute(program.root, {constant.results[0]: as_fill(constant, program) for constant in splats})


def is_made_splat(op: Op) -> bool:
    """Whether the op is a splat constant that replaced an op of `linalg` or `tensor` in the input."""
    origin = op.origins[0] if op.origins else None
    while isinstance(origin, Inlined):
        origin = origin.origin
    is_splat = isinstance(op.traits.role, Constant) and getattr(op.attributes.get("value"), "is_splat", False)
    return bool(is_splat and origin is not None and origin.name.startswith(("linalg.", "tensor.")))


def as_fill(constant: Op, program: Program) -> Value:
    """Puts a fill in the constant's place."""
    (result,), block = constant.results, constant.block
    assert block
    value = constant.attributes["value"].get_splat_value()
    number = program.make("arith.constant", [], {"value": value}, result.type.scalar)
    empty = program.make("tensor.empty", [], {}, result.type)
    segments = {"operandSegmentSizes": ir.DenseI32ArrayAttr.get([1, 1])}
    fill = program.make("linalg.fill", [*number.results, *empty.results], segments, result.type)
    body = Block(fill)
    body.args = [Value(result.type.scalar, None, body) for _ in range(2)]
    body.set_ops([program.make("linalg.yield", body.args[:1], {})])
    fill.regions = ([body],)
    for op in (number, empty, fill):
        op.origins = constant.origins
    block.set_ops([each for op in block.ops for each in ((number, empty, fill) if op is constant else (op,))])
    return fill.results[0]
