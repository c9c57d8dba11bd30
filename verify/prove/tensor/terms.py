"""Elements as symbols. An op's own NumPy evaluation then says what each element of its result is made of."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.types import Array, Dense, element_of
from eggfold.verify.prove.tensor.meaning import Number, compute, fitted, is_lossless

ON_BOOLEANS = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}
MAX_POWER = 8


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    op: str
    element: str
    operands: tuple["Term", ...] = ()
    data: Any = ()  # a variable's tensor and place, a constant's number, or an op's attributes

    @property
    def is_float(self) -> bool:
        return element_of(self.element).kind == "float"


def subterms(*roots: Term) -> list[Term]:
    """Each once, after its operands."""
    found: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in found:
            for operand in term.operands:
                visit(operand)
            found[term] = None

    for root in roots:
        visit(root)
    return list(found)


def array_of(elements: Iterable[object], shape: Sequence[int]) -> Array:
    return np.fromiter(elements, object, math.prod(shape)).reshape(shape)


class NeedsValues(Exception):
    """An op reads these variables as indices, so each of their values is a case of its own."""

    def __init__(self, indices: list[Term]) -> None:
        self.variables = [each for each in subterms(*indices) if each.op == "variable"]


class Terms(Arithmetic):
    """Computes on symbols. With `reals`, floats are taken to be real numbers."""

    def __init__(self, reals: bool) -> None:
        self.reals = reals
        self.in_any_order = False  # within an op that leaves the order of its sum open
        self.made: dict[Hashable, Term] = {}

    def variable(self, name: str, place: int, element: str) -> Term:
        key = (name, place, element)
        return self.made.get(key) or self.made.setdefault(key, Term("variable", element, (), (name, place)))

    def constant(self, element: str, number: Number) -> Term:
        key = (element, str(number))  # 0.0 == -0.0
        if key not in self.made:
            number = fitted(element, number, self.reals)
            self.made[key] = self.made.setdefault((element, str(number)), Term("constant", element, (), number))
        return self.made[key]

    def apply(self, op: str, element: str, operands: tuple[Term, ...], data: tuple[Any, ...] = ()) -> Term:
        key = (op, element, operands, data, self.in_any_order)
        return self.made.get(key) or self.made.setdefault(key, self.simplified(op, element, operands, data))

    def simplified(self, op: str, element: str, operands: tuple[Term, ...], data: tuple[Any, ...]) -> Term:
        """The op as a term over a smaller set of primitives, or as a constant if it can have only one value."""
        first, last, is_float = operands[0], operands[-1], element_of(element).kind == "float"
        op = ON_BOOLEANS.get(op, op) if element == "i1" else op
        if op == "clamp":
            return self.apply("minimum", element, (self.apply("maximum", element, operands[:2]), last))
        if op == "select" and first.op == "constant":
            return operands[1 if first.data else 2]
        if op == "convert" and first.element == element:
            return first
        if op == "convert" == first.op:
            (source,) = first.operands
            wraps_alike = source.is_float == first.is_float or is_lossless(source.element, element)
            if wraps_alike and is_lossless(source.element, first.element):
                return self.apply(op, element, first.operands)
        if op == "power" and last.op == "constant" and last.data in range(2 if self.rounds(last) else MAX_POWER):
            lower = self.constant(element, last.data - 1)
            rest = self.apply(op, element, (first, lower)) if last.data else None
            return self.apply("multiply", element, (first, rest)) if rest else self.constant(element, 1)
        if self.reals and is_float and op in ("maximum", "minimum"):
            kept = [each for each in operands if each.data != (-math.inf if op == "maximum" else math.inf)]
            if len(kept) == 1:
                return kept[0]
        if self.in_any_order and is_float and not self.reals and op in ("add", "multiply"):
            return Term(op, element, operands, ("in any order",))
        term = Term(op, element, operands, data)
        if all(each.op == "constant" for each in operands):
            number = compute(term, [each.data for each in operands], self.reals, estimates=False)
            return term if number is None else Term("constant", element, (), number)
        return term

    def rounds(self, term: Term) -> bool:
        return term.is_float and not self.reals

    def map(self, op: str, element: str, operands: Sequence[Dense], *attributes: Any) -> Array:
        rows = zip(*(np.ravel(each.array).tolist() for each in operands), strict=True)
        return array_of((self.apply(op, element, row, attributes) for row in rows), np.shape(operands[0].array))

    def numbers(self, element: str, array: Array) -> Array:
        return array_of((self.constant(element, each) for each in np.ravel(array).tolist()), np.shape(array))

    def indices(self, x: Dense) -> Array:
        terms = np.ravel(x.array).tolist()
        if unknown := [each for each in terms if each.op != "constant"]:
            raise NeedsValues(unknown)
        return np.array([each.data for each in terms], object).reshape(np.shape(x.array))
