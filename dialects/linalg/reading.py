"""Reads a `linalg.generic`, or another op whose region says what it computes, as a nest of loops."""

from iree.compiler import ir

from eggfold.ir.integers import integer
from eggfold.ir.model import Op, Value
from eggfold.ir.schema import Constant
from eggfold.ir.tables import Effect
from eggfold.rules.language.literals import float_in
from eggfold.rules.linalg.maps import loops_of
from eggfold.rules.linalg.nests import COMBINERS, COUNT, FLOAT, INTEGER, MULTIPLY, Nest, Scalar, operand
from eggfold.rules.linalg.scalars import COMPARE, PREDICATES, reference_op
from eggfold.tensor.types import Ints, Tensor, element_of, type_value

MAX_SCALARS = 100  # in a body, where a value counts once for each use
NEGATED = {9: "LE", 10: "LT", 11: "GE", 12: "GT"}  # an unordered `arith.cmpf` holds where this comparison fails
KNOWN = {"indexing_maps", "iterator_types", "operandSegmentSizes", "dimensions", "kind", "cast"}


class Unreadable(Exception):
    """The body has an op, a flag or an outer value that no reference op stands for."""


def nest_of(op: Op) -> Nest | None:
    types = [type_value(each.type) for each in op.operands]
    tensors = [each for each in types if isinstance(each, Tensor) and each.is_static and each.size and each.kind]
    if len(op.results) != 1 or not tensors or tensors != types or op.attributes.keys() - KNOWN - op.traits.ignored:
        return None
    if list(map(len, op.regions)) != [1] or not (block := op.regions[0][0]).ops or len(block.ops[-1].operands) != 1:
        return None
    if not (found := loops(op, tensors)) or len(block.args) > len(tensors):
        return None
    try:
        body = Reader(block.args, found[0]).scalar(block.ops[-1].operands[0])
    except Unreadable:
        return None
    is_pure = all(each.effect is Effect.PURE and not each.regions for each in block.ops[:-1])
    return Nest.of(*found, in_order(body, len(tensors) - 1)) if is_pure else None


def loops(op: Op, types: list[Tensor]) -> tuple[Ints, tuple[Ints, ...]] | None:
    every = tuple(range(types[0].rank))
    if op.name != "linalg.reduce" and "indexing_maps" not in op.attributes:
        return (types[0].shape, (every,) * len(types)) if len({each.shape for each in types}) == 1 else None
    if op.name == "linalg.reduce":
        kept = tuple(each for each in every if each not in list(op.attributes.get("dimensions", ())))
        return (types[0].shape, (every, kept)) if len(types) == 2 else None
    maps = op.attributes.get("indexing_maps")
    if not isinstance(maps, ir.ArrayAttr) or not (found := loops_of(maps, types)):
        return None
    kinds = ("parallel" if loop in found[1][-1] else "reduction" for loop in range(len(found[0])))
    wanted = [f"#linalg.iterator_type<{each}>" for each in kinds]
    return found if list(map(str, op.attributes.get("iterator_types", wanted))) == wanted else None


def in_order(body: Scalar, output: int) -> Scalar:
    """Reorders a reduction's body: the output is the first operand, and a product's factors are in input order."""
    if body.op not in COMBINERS or operand(output, body.element) not in body.operands:
        return body
    start, term = sorted(body.operands, key=lambda each: each != operand(output, body.element))
    if term.op == MULTIPLY:
        term = term._replace(operands=tuple(sorted(term.operands, key=lambda each: sorted(each.reads()))))
    return body._replace(operands=(start, term))


class Reader:
    def __init__(self, arguments: list[Value], sizes: Ints) -> None:
        self.arguments, self.sizes, self.count = arguments, sizes, 0

    def scalar(self, value: Value) -> Scalar:
        op, element = value.op, value.type.text
        self.count += 1
        if value in self.arguments:
            return operand(self.arguments.index(value), element)
        if not op or not element_of(element).kind or self.count > MAX_SCALARS:
            raise Unreadable
        if isinstance(role := op.traits.role, Constant):
            number = float_in(op.attributes.get(role.value), value.type) if value.type.is_float else integer(value)
            if number is None:
                raise Unreadable
            return Scalar(FLOAT if value.type.is_float else INTEGER, element, (), (number,))
        flags = (each for name, each in op.attributes.items() if name != "predicate")
        if not op.operands or not all(str(each).endswith("<none>") for each in flags):
            raise Unreadable
        if op.name == "arith.index_cast":
            return self.count_of(op.operands[0], element)
        operands = tuple(map(self.scalar, op.operands))
        if op.name in ("arith.cmpf", "arith.cmpi"):
            return comparison(op, operands)
        if not (name := reference_op(op.name, element, *(each.element for each in operands))):
            raise Unreadable
        return Scalar(name, element, operands)

    def count_of(self, index: Value, element: str) -> Scalar:
        """The index of one of this op's loops, as an integer that can hold it."""
        if not index.op or index.op.name != "linalg.index" or not self.arguments:
            raise Unreadable
        loop, (kind, width) = index.op.attributes["dim"].value, element_of(element)
        if index.block is not self.arguments[0].block or kind != "signed" or self.sizes[loop] > 1 << width - 1:
            raise Unreadable
        return Scalar(COUNT, element, (), (loop,))


def comparison(op: Op, operands: tuple[Scalar, ...]) -> Scalar:
    how = {"float": "FLOAT", "signed": "SIGNED"}.get(element_of(operands[0].element).kind, "UNSIGNED")
    predicate = op.attributes["predicate"].value
    for direction, number in PREDICATES[how].items():
        if number == predicate:
            return Scalar(COMPARE, "i1", operands, (how, direction))
    if how != "FLOAT" or predicate not in NEGATED:
        raise Unreadable
    opposite = Scalar(COMPARE, "i1", operands, (how, NEGATED[predicate]))
    return Scalar("stablehlo.xor", "i1", (opposite, Scalar(INTEGER, "i1", (), (-1,))))
