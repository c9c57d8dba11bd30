"""Writes a nest of loops as a `linalg.generic`."""

from collections.abc import Callable

from iree.compiler import ir

from eggfold.ir.model import Block, Op, Type, Types, Value
from eggfold.rules.language.literals import float_of, number_attribute
from eggfold.rules.linalg.nests import COUNT, FLOAT, GATHER, INTEGER, OPERAND, UNIT, Nest, Scalar
from eggfold.rules.linalg.scalars import COMPARE, PREDICATES, scalar_op

GENERIC = "linalg.generic"


def generic(nest: Nest, operands: list[Value], result: Type, new_op: Callable[..., Op]) -> Op:
    """A gather's table is no input: the body reads it as an outer value."""
    first = int(nest.body.op == GATHER)
    loops = ", ".join(f"d{loop}" for loop in nest.loops)
    indices = (", ".join("0" if loop == UNIT else f"d{loop}" for loop in each) for each in nest.maps[first:])
    kinds = ("reduction" if loop in nest.reduced else "parallel" for loop in nest.loops)
    attributes = {
        "indexing_maps": ir.Attribute.parse(f"[{', '.join(f'affine_map<({loops}) -> ({x})>' for x in indices)}]"),
        "iterator_types": ir.Attribute.parse(f"[{', '.join(f'#linalg.iterator_type<{x}>' for x in kinds)}]"),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([nest.inputs - first, 1]),
    }
    body = Body(op := new_op(GENERIC, operands[first:], attributes, result), new_op)
    body.end(body.gathered(nest, operands[0]) if first else body.value(nest.body))
    return op


class Body:
    """The region of an op, which has an argument for the element of each operand."""

    def __init__(self, op: Op, new_op: Callable[..., Op]) -> None:
        self.block, self.new_op = Block(op), new_op
        self.block.args = [Value(each.type.scalar, None, self.block) for each in op.operands]
        self.values: dict[Scalar, Value] = {}
        self.types = {each.type.text: each.type for each in self.block.args}
        op.regions = ([self.block],)

    def type(self, text: str) -> Type:
        return self.types.setdefault(text, Types().parse(text))

    def add(self, name: str, operands: list[Value], element: str, **attributes: ir.Attribute) -> Value:
        op = self.new_op(name, operands, attributes, self.type(element))
        self.block.insert(len(self.block.ops), [op])
        return op.results[0]

    def end(self, value: Value) -> None:
        self.block.insert(len(self.block.ops), [self.new_op("linalg.yield", [value], {})])

    def constant(self, number: float, element: str) -> Value:
        return self.add("arith.constant", [], element, value=number_attribute(self.type(element), number))

    def index(self, loop: int) -> Value:
        return self.add("linalg.index", [], "index", dim=ir.Attribute.parse(f"{loop} : i64"))

    def value(self, scalar: Scalar) -> Value:
        if scalar not in self.values:
            self.values[scalar] = self.computed(scalar)
        return self.values[scalar]

    def computed(self, scalar: Scalar) -> Value:
        op, element, operands, fields = scalar
        if op == OPERAND:
            return self.block.args[int(fields[0])]
        if op in (FLOAT, INTEGER):
            return self.constant(float_of(fields[0]) if op == FLOAT else fields[0], element)
        if op == COUNT:
            return self.add("arith.index_cast", [self.index(fields[0])], element)
        flags = {"predicate": ir.Attribute.parse(f"{PREDICATES[fields[0]][fields[1]]} : i64")} if op == COMPARE else {}
        return self.add(str(scalar_op(scalar)), list(map(self.value, operands)), element, **flags)

    def gathered(self, nest: Nest, table: Value) -> Value:
        """Reads the table at the index that the first input gives, which is clamped as in `stablehlo.gather`."""
        (offsets, _, batching, starts_batching, (picked,), _), _ = nest.body.fields
        place = self.add("arith.index_cast", self.block.args[:1], "index")
        for name, bound in (("arith.maxsi", 0), ("arith.minsi", table.type.shape[picked] - 1)):
            place = self.add(name, [place, self.constant(bound, "index")], "index")
        loops = {axis: nest.maps[1][other] for axis, other in zip(batching, starts_batching, strict=True)}
        axes, rest = range(len(table.type.shape)), iter(offsets)
        indices = [place if x == picked else self.index(loops[x] if x in loops else next(rest)) for x in axes]
        return self.add("tensor.extract", [table, *indices], nest.body.element)
