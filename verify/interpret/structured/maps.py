"""Affine maps and integer sets, as Python functions."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from eggfold.verify.interpret.integers import fits
from eggfold.verify.interpret.values import POISON, Datum, Undefined, Unsupported, signed

Expression = Callable[[Sequence[int]], int]
FORM = re.compile(r"affine_(?:map|set)<\(([^)]*)\)(?:\[([^\]]*)\])? (?:->|:) \(([^:]*?)\)>")
# Python's operators of the same precedence.
SPELLINGS = {"floordiv": "//", "mod": "%", "ceildiv": "@"}
OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.MatMult: lambda a, b: -(-a // b),
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
}


@dataclass(frozen=True, slots=True)
class Map:
    """The results of an integer set are whether each constraint holds."""

    inputs: int  # dimensions, then symbols
    results: tuple[Expression, ...]
    plain: tuple[int | None, ...]  # the input that each result is, if it is just one

    def at(self, point: Sequence[int]) -> list[int]:
        return [result(point) for result in self.results]

    def apply(self, operands: Sequence[Datum]) -> list[Datum]:
        """From values of type `index` to signed numbers. An overflow gives poison."""
        try:
            if POISON not in operands:
                return self.at([signed(each, 64) for each in operands])
        except OverflowError:
            pass
        return [POISON] * len(self.results)


def expression(node: ast.expr, names: Sequence[str]) -> Expression:
    match node:
        case ast.Name(name):
            return operator.itemgetter(names.index(name))
        case ast.Constant(int(value)):
            return lambda point: value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
            return lambda point: -value
        case ast.UnaryOp(ast.USub(), operand):
            return binary(ast.Sub, lambda point: 0, expression(operand, names))
        case ast.BinOp(left, kind, right):
            return binary(type(kind), expression(left, names), expression(right, names))
        case ast.Compare(left, [relation], [right]):
            return binary(type(relation), expression(left, names), expression(right, names))
    raise Unsupported("this affine expression")


def binary(kind: type, left: Expression, right: Expression) -> Expression:
    function, divides = OPERATORS[kind], kind in (ast.FloorDiv, ast.Mod, ast.MatMult)

    def evaluate(point: Sequence[int]) -> int:
        a, b = left(point), right(point)
        if divides and b <= 0:
            raise Undefined("an affine division by a number that is not positive")
        if not fits(value := function(a, b), 64):
            raise OverflowError
        return value

    return evaluate


@cache
def maps_in(text: str) -> list[Map]:
    found = []
    for dimensions, symbols, results in FORM.findall(text):
        names = re.findall(r"\w+", f"{dimensions} {symbols}")
        source = re.sub("|".join(SPELLINGS), lambda word: SPELLINGS[word[0]], results)
        nodes = [ast.parse(each, mode="eval").body for each in source.split(", ") if each]
        plain = tuple(names.index(node.id) if isinstance(node, ast.Name) else None for node in nodes)
        found.append(Map(len(names), tuple(expression(node, names) for node in nodes), plain))
    return found


def map_of(attribute: object) -> Map:
    return maps_in(str(attribute))[0]


def projection(inputs: int, kept: Sequence[int]) -> Map:
    return Map(inputs, tuple(map(operator.itemgetter, kept)), tuple(kept))


def extents(maps: Sequence[Map], shapes: Sequence[Sequence[int]]) -> list[int]:
    """The size of each dimension of a loop nest that indexes operands of these shapes through these maps."""
    sizes: dict[int, int] = {}
    for each, shape in zip(maps, shapes, strict=True):
        for dimension, size in zip(each.plain, shape, strict=True):
            if dimension is not None and sizes.setdefault(dimension, size) != size:
                raise Undefined("sizes that do not agree")
    return [sizes[dimension] for dimension in range(maps[0].inputs)]
