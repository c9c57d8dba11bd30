"""Which values of an index must be tried, so that they stand for all others.

An op clamps its indices, so one below -1 acts as -1 does, and one past the size as the size does. That stays true after
`maximum`, `minimum` and a widening, which keep the order. Any other use of the value must have few cases of its own.
"""

from collections.abc import Sequence

import numpy as np

from eggfold.tensor.numbers import bounds
from eggfold.tensor.types import Array, Dense
from eggfold.verify.prove.tensor.meaning import is_lossless
from eggfold.verify.prove.tensor.terms import Term, Terms, subterms

MOST_VALUES = 16  # of an index that was clamped before something else is computed from it
FAR = (127, -128, 32767, -32768, 2**31 - 1, -(2**31), 128, 256, 65536, 2**32, -256, -65536)


class Recorder(Terms):
    """Notes each index, and goes on with 0."""

    def __init__(self, reals: bool) -> None:
        super().__init__(reals)
        self.recorded: list[Term] = []

    def indices(self, x: Dense) -> Array:
        terms = np.ravel(x.array).tolist()
        self.recorded += terms
        return np.array([each.data if each.op == "constant" else 0 for each in terms], object).reshape(
            np.shape(x.array)
        )


def further_values(indices: Sequence[Term], results: Sequence[Term]) -> tuple[list[int], bool]:
    """The values to try besides those from -1 to the size, and whether they then stand for all."""
    terms = subterms(*indices, *results)
    names = {each.data[0] for each in subterms(*indices) if each.op == "variable"}
    ranges: dict[Term, tuple[int, int]] = {}  # of the terms that keep the order of one index
    needed: set[int] = set()
    is_complete = not any(each.op == "convert" and not widens(each) for each in subterms(*indices))

    def try_each(term: Term) -> bool:
        least, most = ranges[term]
        needed.update(range(least, most + 1) if most - least < MOST_VALUES else ())
        return most - least < MOST_VALUES

    for term in terms:
        ordered = [each for each in term.operands if each in ranges]
        numbers = [each.data for each in term.operands if each.op == "constant"]
        if term.op == "variable" and term.data[0] in names:
            is_complete &= not term.is_float
            ranges |= {} if term.is_float else {term: bounds(term.element)}
        elif ordered and term.op == "convert" and widens(term):
            ranges[term] = ranges[ordered[0]]
        elif ordered and term.op in ("maximum", "minimum") and len(ordered) + len(numbers) == 2:
            ends = [ranges.get(each) or (each.data, each.data) for each in term.operands]
            least, most = map(max if term.op == "maximum" else min, *ends)
            ranges[term] = least, most
        elif ordered and term.op == "compare" and len(ordered) + len(numbers) == 2 and has_one_variable(term):
            needed |= near_constants(subterms(term))
        else:
            is_complete &= all(map(try_each, ordered))
    is_complete &= all(try_each(each) for each in results if each in ranges)
    if is_complete:
        return sorted(needed), True
    return [*FAR, *sorted(needed | near_constants(terms))], False


def has_one_variable(term: Term) -> bool:
    return sum(each.op == "variable" for each in subterms(term)) == 1


def near_constants(terms: Sequence[Term]) -> set[int]:
    return {each.data + step for each in terms if each.op == "constant" and not each.is_float for step in (-1, 0, 1)}


def widens(convert: Term) -> bool:
    (source,) = convert.operands
    return not (convert.is_float or source.is_float) and is_lossless(source.element, convert.element)
