"""Builds the ops of StableHLO that the terms for LAPACK are written with."""

from collections.abc import Callable, Sequence
from typing import Any

from iree.compiler import ir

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
        """The fields are those that a rule would write."""
        operands = [each for each in fields if isinstance(each, Value)]
        signature, values = (
            self.maker.vocabulary.signature(f"stablehlo.{name}", len(fields) + 1),
            fields[len(operands) :],
        )
        self.made.append(self.maker.make(signature, type_, operands, self.maker.attributes(signature, values), values))
        return self.made[-1].results[0]

    def add(self, name: str, operands: Sequence[Value], attributes: dict[str, ir.Attribute], *types: Type) -> Op:
        self.made.append(self.program.make(f"stablehlo.{name}", list(operands), attributes, *types))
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
        element = (ir.FloatAttr if type_.is_float else ir.IntegerAttr).get(type_.scalar.handle, number)
        return self.add(
            "constant", [], {"value": ir.DenseElementsAttr.get_splat(type_.handle, element)}, type_
        ).results[0]

    def compare(self, x: Value, direction: str, y: Value | float) -> Value:
        how = "FLOAT" if x.type.is_float else "SIGNED"
        return self.op("compare", self.type(x.type.shape, "i1"), x, self.like(x, y), how, direction)

    def spread(self, x: Value, shape: Sequence[int]) -> Value:
        """Broadcasts along new last axes."""
        return self.op("broadcast_in_dim", self.type(shape, x.type.scalar.text), x, tuple(range(len(x.type.shape))))

    def where(self, condition: Value, x: Value, other: float) -> Value:
        return self.op("select", x.type, self.spread(condition, x.type.shape), x, self.splat(x.type, other))

    def reduce(self, x: Value, combiner: str, start: float, kept: int = 0) -> Value:
        shape, element = x.type.shape, x.type.scalar.text
        first, axes = self.splat(self.type((), element), start), tuple(range(kept, len(shape)))
        return self.op("reduce", self.type(shape[:kept], element), x, first, axes, combiner)

    def iota(self, shape: Sequence[int], axis: int) -> Value:
        return self.op("iota", self.type(shape, "i32"), len(shape) + axis)

    def transpose(self, x: Value) -> Value:
        *batch, rows, columns = range(len(x.type.shape))
        order = (*batch, columns, rows)
        return self.op("transpose", self.type([x.type.shape[each] for each in order], x.type.scalar.text), x, order)
