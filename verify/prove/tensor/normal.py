"""Normal forms, which settle most pairs of elements without Z3: terms of one number are equal."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from fractions import Fraction

from eggfold.tensor.types import element_of
from eggfold.verify.prove.tensor.terms import Term

Monomial = tuple[int, ...]  # the numbers of its factors, in order
Polynomial = dict[Monomial, int | Fraction]
IDEMPOTENT = ("maximum", "minimum", "and", "or")
MAX_PRODUCTS = 20_000


def total(*parts: Iterable[tuple[Monomial, int | Fraction]]) -> Polynomial:
    found: Polynomial = defaultdict(int)
    for part in parts:
        for monomial, factor in part:
            found[monomial] += factor
    return found


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    return total((tuple(sorted(one + other)), a * b) for one, a in left.items() for other, b in right.items())


class NormalForms:
    """Wrapping integers and real numbers become polynomials. Floats that round only commute."""

    def __init__(self, reals: bool) -> None:
        self.reals = reals
        self.numbers: dict[Hashable, int] = {}
        self.of_term: dict[Term, int] = {}
        self.polynomials: dict[int, Polynomial] = {}
        self.members: dict[tuple[str, int], list[int]] = {}  # of an op that is associative
        self.whole: set[int] = set()  # the results of rounding real numbers

    def intern(self, key: Hashable) -> int:
        return self.numbers.setdefault(key, len(self.numbers))

    def number(self, term: Term) -> int:
        if (found := self.of_term.get(term)) is None:
            found = self.of_term[term] = self.normalize(term, [self.number(each) for each in term.operands])
        return found

    def polynomial(self, number: int) -> Polynomial:
        return self.polynomials.get(number, {(number,): 1})

    def normalize(self, term: Term, operands: list[int]) -> int:
        is_real = self.reals and term.is_float
        if is_real and term.op == "convert" and term.operands[0].is_float:
            return operands[0]
        if is_real and term.op == "floor":
            return self.floor(self.polynomial(operands[0]))
        if is_real and term.op == "round_nearest_even":
            self.whole.add(number := self.intern((term.op, operands[0])))
            return number
        is_ring = is_real or element_of(term.element).kind in ("signed", "unsigned")
        if is_ring and (polynomial := self.expand(term, operands)) is not None:
            return self.of_polynomial(polynomial, "" if is_real else term.element)
        if term.op == "multiply" and term.is_float and not is_real:
            others = [number for number, each in zip(operands, term.operands, strict=True) if each.data != 1]
            if len(others) == 1:
                return others[0]
        if term.op in (*IDEMPOTENT, "xor") or (term.op in ("add", "multiply") and term.data):
            return self.flattened(term, operands)
        if term.op == "add" and (zero := self.intern(("constant", term.element, "0.0"))) in operands:
            other = operands[operands[0] == zero]
            if zero in self.members.get(("add", other), ()):  # a sum that holds 0.0 is never -0.0
                return other
        commutes = term.op in ("add", "multiply")
        data = () if commutes else str(term.data)
        return self.intern((term.op, term.element, data, *(sorted(operands) if commutes else operands)))

    def floor(self, polynomial: Polynomial) -> int:
        """floor(x + n) = floor(x) + n for a whole number n, which Z3 is slow to see."""
        whole = {key: factor for key, factor in polynomial.items() if not factor % 1 and self.whole.issuperset(key)}
        rest = frozenset(each for each in polynomial.items() if each[0] not in whole)
        self.whole.add(number := self.intern(("floor", rest)))
        return self.of_polynomial(total(whole.items(), [((number,), 1)]), "")

    def expand(self, term: Term, operands: list[int]) -> Polynomial | None:
        parts = [self.polynomial(each) for each in operands]
        match term.op:
            case "constant" if math.isfinite(term.data):
                return {(): term.data}
            case "add":
                return total(parts[0].items(), parts[1].items())
            case "subtract":
                return total(parts[0].items(), times(parts[1], {(): -1}).items())
            case "negate":
                return times(parts[0], {(): -1})
            case "multiply" if len(parts[0]) * len(parts[1]) <= MAX_PRODUCTS:
                return times(*parts)
            case "divide" if term.is_float and parts[1].keys() == {()}:
                return times(parts[0], {(): 1 / Fraction(parts[1][()])})
            case "divide" if term.is_float:
                return times(parts[0], {(self.intern(("reciprocal", operands[1])),): 1})
        return None

    def of_polynomial(self, polynomial: Polynomial, wraps_as: str) -> int:
        modulus = 1 << element_of(wraps_as).width if wraps_as else 0
        kept = {key: rest for key, factor in polynomial.items() if (rest := factor % modulus if modulus else factor)}
        if [(len(monomial), factor) for monomial, factor in kept.items()] == [(1, 1)]:
            return next(iter(kept))[0]
        number = self.intern((wraps_as, frozenset(kept.items())))
        self.polynomials[number] = kept
        return number

    def flattened(self, term: Term, operands: list[int]) -> int:
        members = [member for each in operands for member in self.members.get((term.op, each), [each])]
        zero = self.intern(("constant", term.element, "0.0"))
        if term.op in IDEMPOTENT:
            members = list(set(members))
        elif term.op == "add" and members.count(zero) > 1:  # a second 0.0 changes no sum
            members = [zero, *(each for each in members if each != zero)]
        if len(members) == 1:
            return members[0]
        number = self.intern(("all", term.op, term.element, *sorted(members)))
        self.members[term.op, number] = members
        return number
