"""Builds ops of StableHLO, for the dialect hooks that write them without the e-graph."""

from collections.abc import Callable, Sequence
from typing import Any

from iree.compiler import ir

from eggfold.ir.editing.edits import copy_of
from eggfold.ir.model import Block, Op, Program, Type, Value
from eggfold.rules.language.making import OpMaker
from eggfold.rules.language.vocabulary import Vocabulary


class Builder:
    """Appends each new op to `made`."""

    def __init__(self, program: Program) -> None:
        self.program, self.made = program, list[Op]()
        self.maker = OpMaker(Vocabulary(program.tables, program.examples), program.make)

    def type(self, shape: Sequence[int], element: str) -> Type:
        return self.program.types.tensor(shape, self.program.types.parse(element))

    def op(self, name: str, type_: Type, *fields: Any) -> Value:
        """The fields are those that a rule would write. An attribute may also be given as MLIR's own."""
        operands = [each for each in fields if isinstance(each, Value)]
        maker, values = self.maker, fields[len(operands) :]
        signature = maker.vocabulary.signature(f"stablehlo.{name}", len(fields) + 1)
        self.made.append(maker.make(signature, type_, operands, maker.attributes(signature, values), values))
        return self.made[-1].results[0]

    def add(self, name: str, operands: Sequence[Value], attributes: dict[str, ir.Attribute], *types: Type) -> Op:
        self.made.append(self.program.make(f"stablehlo.{name}", list(operands), attributes, *types))
        return self.made[-1]

    def shaped(self, name: str, shape: Sequence[int], x: Value, *fields: Any) -> Value:
        """An op whose result has this shape, and the element type of its first operand."""
        return self.op(name, self.program.types.tensor(shape, x.type.scalar), x, *fields)

    def copy(self, op: Op, operands: list[Value]) -> Op:
        self.made.append(copy_of(op, operands))
        return self.made[-1]

    def block(self, parent: Op, build: Callable[..., Value], *types: Type) -> list[Block]:
        """A region that returns what `build` makes of its arguments."""
        outer, self.made, block = self.made, [], Block(parent)
        block.args = [Value(each, owner=block) for each in types]
        self.add("return", [build(*block.args)], {})
        block.set_ops(self.made)
        self.made = outer
        return [block]

    def map(self, name: str, x: Value, *others: Value | float) -> Value:
        return self.op(name, x.type, x, *(self.like(x, each) for each in others))

    def like(self, x: Value, value: Value | float) -> Value:
        return value if isinstance(value, Value) else self.splat(x.type, value)

    def splat(self, type_: Type, number: float) -> Value:
        element = (ir.FloatAttr if type_.scalar.is_float else ir.IntegerAttr).get(type_.scalar.handle, number)
        value = ir.DenseElementsAttr.get_splat(type_.handle, element)
        return self.add("constant", [], {"value": value}, type_).results[0]

    def compare(self, x: Value, direction: str, y: Value | float) -> Value:
        how = "FLOAT" if x.type.is_float else "SIGNED"
        return self.op("compare", self.type(x.type.shape, "i1"), x, self.like(x, y), how, direction)

    def spread(self, x: Value, shape: Sequence[int]) -> Value:
        """Broadcasts along new last axes."""
        return self.shaped("broadcast_in_dim", shape, x, tuple(range(len(x.type.shape))))

    def where(self, condition: Value, x: Value, other: float) -> Value:
        return self.op("select", x.type, self.spread(condition, x.type.shape), x, self.splat(x.type, other))

    def reduce(self, x: Value, combiner: str, start: float, kept: int = 0) -> Value:
        """Reduces all but the first `kept` axes."""
        shape, first = x.type.shape, self.splat(self.type((), x.type.scalar.text), start)
        return self.shaped("reduce", shape[:kept], x, first, tuple(range(kept, len(shape))), combiner)

    def iota(self, shape: Sequence[int], axis: int) -> Value:
        return self.op("iota", self.type(shape, "i32"), len(shape) + axis)

    def transpose(self, x: Value) -> Value:
        *batch, rows, columns = range(len(x.type.shape))
        order = (*batch, columns, rows)
        return self.shaped("transpose", [x.type.shape[each] for each in order], x, order)
