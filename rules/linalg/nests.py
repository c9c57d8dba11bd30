"""A `linalg.generic` as rules see it: a nest of loops around a scalar expression."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eggfold.tensor.types import DotAxes, Ints, element_of

# The leaves of an expression. Their one field is an operand's position, a loop, a float's bits or an integer.
OPERAND, COUNT, FLOAT, INTEGER = "operand", "count", "float", "integer"
GATHER = "gather"  # a whole body, which reads its first operand at computed places; its fields are `stablehlo.gather`'s
ADD, MULTIPLY, CONVERT = "stablehlo.add", "stablehlo.multiply", "stablehlo.convert"
COMBINERS = (ADD, MULTIPLY, "stablehlo.maximum", "stablehlo.minimum", "stablehlo.and", "stablehlo.or", "stablehlo.xor")
UNIT = -1  # in a map, the index 0 of a dimension of size 1


class Scalar(NamedTuple):
    """A leaf, or what an elementwise reference op does to one element."""

    op: str
    element: str
    operands: tuple["Scalar", ...] = ()
    fields: tuple[Any, ...] = ()

    def walk(self) -> Iterator["Scalar"]:
        yield self
        for each in self.operands:
            yield from each.walk()

    def reads(self) -> set[int]:
        return {each.fields[0] for each in self.walk() if each.op == OPERAND}

    def renumbered(self, leaf: str, numbers: dict[int, int]) -> "Scalar":
        if self.op == leaf:
            return self._replace(fields=(numbers[self.fields[0]],))
        return self._replace(operands=tuple(each.renumbered(leaf, numbers) for each in self.operands))


def operand(place: int, element: str) -> Scalar:
    return Scalar(OPERAND, element, (), (place,))


class Nest(NamedTuple):
    """The last operand is the output. The loops that it lacks are reduced, and the others are in its order."""

    sizes: Ints  # of the loops
    maps: tuple[Ints, ...]  # for each operand, the loop of each of its dimensions
    body: Scalar

    @classmethod
    def of(cls, sizes: Ints, maps: tuple[Ints, ...], body: Scalar) -> "Nest":
        """A nest whose loops are renumbered into the output's order. Each `UNIT` of the output gets a new loop."""
        *inputs, output = maps
        fresh = iter(range(len(sizes), len(sizes) + len(output)))
        sizes, output = (*sizes, *[1] * output.count(UNIT)), tuple(next(fresh) if x == UNIT else x for x in output)
        new = {each: each for each in (UNIT, *range(len(sizes)))} | dict(zip(output, sorted(output), strict=True))
        maps = tuple(tuple(new[loop] for loop in each) for each in (*inputs, output))
        order = sorted(range(len(sizes)), key=new.__getitem__)
        return cls(tuple(sizes[loop] for loop in order), maps, body.renumbered(COUNT, new))

    @property
    def inputs(self) -> int:
        return len(self.maps) - 1

    @property
    def loops(self) -> Ints:
        return tuple(range(len(self.sizes)))

    @property
    def reduced(self) -> Ints:
        return tuple(loop for loop in self.loops if loop not in self.maps[-1])

    def shape(self, loops: Ints) -> Ints:
        return tuple(1 if loop == UNIT else self.sizes[loop] for loop in loops)

    @property
    def kind(self) -> Any:
        """The `kind` field, which selects a definition in dialects/linalg/linalg.egg. None if none fits."""
        body, reads = self.body, self.body.reads()
        if body.op == GATHER:
            return GATHER
        if self.reduced:
            return self.kind_of_reduction()
        if self.inputs in reads:
            return "update"
        if not body.operands:
            return body.op if body.op != OPERAND else "copy" if reads == {0} else "later-copy"
        is_plain = body.operands == tuple(operand(place, each.element) for place, each in enumerate(body.operands))
        is_whole = is_plain and len(body.operands) == self.inputs and set(self.maps) == {self.loops}
        return (body.op, *body.fields) if is_whole else "nested"

    def kind_of_reduction(self) -> Any:
        body = self.body
        if body.op not in COMBINERS or body.operands[0] != operand(self.inputs, body.element):
            return None
        if self.inputs in (term := body.operands[1]).reads():
            return None
        if self.maps[:-1] == (self.loops,) and term.op == OPERAND:
            return "reduce", (body.op,)
        factor = next(each for each in term.walk() if not each.operands)
        is_product = self.inputs == 2 and body == product_body(factor.element, body.element)
        return "contraction" if is_product and widens(factor.element, body.element) and self.axes() else "reduction"

    def axes(self) -> DotAxes | None:
        """The axes of the equal `dot_general`, if each loop is a batch, a sum, or the rows of one factor."""
        left, right, output = self.maps
        batch = tuple(loop for loop in output if loop in left and loop in right)
        if {*left, *right} != {*self.loops} or not {*self.reduced} <= {*left} & {*right}:
            return None
        a, b, c, d = (tuple(map(side.index, loops)) for loops in (batch, self.reduced) for side in (left, right))
        return a, b, c, d


def widens(source: str, target: str) -> bool:
    """Whether numbers of the first type are multiplied and summed in the second as `dot_general` does it."""
    narrow, wide = element_of(source), element_of(target)
    return narrow.kind == wide.kind in ("float", "signed") and (source == target or narrow.width < wide.width)


def product_body(factors: str, result: str) -> Scalar:
    leaves = (operand(place, factors) for place in range(2))
    widened = tuple(each if factors == result else Scalar(CONVERT, result, (each,)) for each in leaves)
    return Scalar(ADD, result, (operand(2, result), Scalar(MULTIPLY, result, widened)))
