"""A formula on bit vectors as one on integers. Z3 cannot tell from bits that a wide product grows with its factors."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import count, permutations, product

import z3

from eggfold.rules.model import Term
from eggfold.verify.prove.solver import EFFORT, is_unsatisfiable

LOGIC: dict[int, Callable[..., Term]] = {
    z3.Z3_OP_AND: z3.And,
    z3.Z3_OP_OR: z3.Or,
    z3.Z3_OP_NOT: z3.Not,
    z3.Z3_OP_XOR: z3.Xor,
    z3.Z3_OP_ITE: z3.If,
    z3.Z3_OP_EQ: operator.eq,
    z3.Z3_OP_DISTINCT: z3.Distinct,
    z3.Z3_OP_SLT: operator.lt,
    z3.Z3_OP_SLEQ: operator.le,
    z3.Z3_OP_SGT: operator.gt,
    z3.Z3_OP_SGEQ: operator.ge,
    z3.Z3_OP_SIGN_EXT: lambda x: x,
    z3.Z3_OP_BNOT: lambda x: -x - 1,
}
UNSIGNED = {
    z3.Z3_OP_ULT: operator.lt,
    z3.Z3_OP_ULEQ: operator.le,
    z3.Z3_OP_UGT: operator.gt,
    z3.Z3_OP_UGEQ: operator.ge,
}
SUMS: dict[int, Callable[..., Term]] = {z3.Z3_OP_BADD: operator.add, z3.Z3_OP_BSUB: operator.sub}
SIGNED_DIVISIONS, UNSIGNED_DIVISIONS = (z3.Z3_OP_BSDIV, z3.Z3_OP_BSREM), (z3.Z3_OP_BUDIV, z3.Z3_OP_BUREM)


class Integers:
    """Each bit vector is its signed number. An operation with no translation may give any, and so may one that wraps.

    A product is an unknown too, of which only its growth with each factor is known. The formula thus stays linear.
    """

    def __init__(self) -> None:
        self.known: dict[int, Term] = {}
        self.divided: dict[tuple[int, int], tuple[Term, Term]] = {}
        self.factors: tuple[dict[int, Term], ...] = ({}, {})  # on the left, and on the right
        self.axioms: list[Term] = []
        self.names = map("n{}".format, count())  # `z3.FreshInt` would count on from earlier proofs
        self.products: dict[tuple[int, int], Term] = defaultdict(self.fresh)

    def fresh(self) -> Term:
        return z3.Int(next(self.names))

    def of(self, term: Term) -> Term:
        if term.get_id() not in self.known:
            self.known[term.get_id()] = self.translated(term)
        return self.known[term.get_id()]

    def any(self, width: int) -> Term:
        self.axioms.append(fits(number := self.fresh(), width))
        return number

    def wrapped(self, number: Term, width: int) -> Term:
        self.axioms.append(z3.Implies(fits(number, width), (result := self.any(width)) == number))
        return result

    def unsigned(self, term: Term) -> Term:
        return z3.If(self.of(term) < 0, self.of(term) + (1 << term.size()), self.of(term))

    def times(self, a: Term, b: Term) -> Term:
        return a * b if z3.is_int_value(a) or z3.is_int_value(b) else self.products[a.get_id(), b.get_id()]

    def product(self, *pair: Term) -> Term:
        for factors, factor in zip(self.factors, pair, strict=True):
            factors[factor.get_id()] = factor
        return self.times(*pair)

    def growth(self) -> Iterator[Term]:
        lefts, rights = ([*map(z3.IntVal, (-1, 0, 1)), *each.values()] for each in self.factors)
        for (a, b), c in product(permutations(lefts, 2), rights[3:]):
            yield grows(a, b, c, self.times(a, c), self.times(b, c))
        for (a, b), c in product(permutations(rights, 2), lefts[3:]):
            yield grows(a, b, c, self.times(c, a), self.times(c, b))

    def division(self, a: Term, b: Term) -> tuple[Term, Term]:
        """The quotient and the remainder, truncated; by zero, as Z3 has them."""
        if (key := (a.get_id(), b.get_id())) not in self.divided:
            whole, rest = self.divided[key] = self.fresh(), self.fresh()
            nearer = z3.If(a < 0, z3.And(rest <= 0, -rest < z3.Abs(b)), z3.And(rest >= 0, rest < z3.Abs(b)))
            self.axioms += [a == self.product(whole, b) + rest, z3.If(b == 0, whole == z3.If(a < 0, 1, -1), nearer)]
        return self.divided[key]

    def translated(self, term: Term) -> Term:
        kind, parts = term.decl().kind(), term.children()
        if z3.is_bv_value(plain := z3.simplify(term)):
            return z3.IntVal(plain.as_signed_long())
        if z3.is_true(plain) or z3.is_false(plain):
            return plain
        if kind in LOGIC and all(z3.is_bv(each) or z3.is_bool(each) for each in parts):
            return LOGIC[kind](*map(self.of, parts))
        if kind in UNSIGNED:
            return UNSIGNED[kind](*map(self.unsigned, parts))
        if z3.is_bool(term):
            return z3.Bool(next(self.names))
        if kind == z3.Z3_OP_ZERO_EXT and term.size() > parts[0].size():
            return self.unsigned(parts[0])
        if kind == z3.Z3_OP_EXTRACT and term.params()[1] == 0:
            return self.wrapped(self.of(parts[0]), term.size())
        if kind in SUMS:
            return self.wrapped(reduce(SUMS[kind], map(self.of, parts)), term.size())
        if kind == z3.Z3_OP_BMUL and len(parts) == 2:
            factors, half = [self.of(each) for each in parts], max(term.size() // 2, 1)
            are_short = z3.And(term.size() > 1, *(fits(each, half) for each in factors))
            self.axioms.append(z3.Implies(are_short, fits(number := self.product(*factors), term.size())))
            return self.wrapped(number, term.size())
        if kind in SIGNED_DIVISIONS:
            return self.wrapped(self.division(*map(self.of, parts))[SIGNED_DIVISIONS.index(kind)], term.size())
        if kind in UNSIGNED_DIVISIONS:
            number = self.division(*map(self.unsigned, parts))[UNSIGNED_DIVISIONS.index(kind)]
            return z3.If(number < 1 << term.size() - 1, number, number - (1 << term.size()))
        return self.any(term.size())


def fits(number: Term, width: int) -> Term:
    return z3.And(number >= -(1 << width - 1), number < 1 << width - 1)


def grows(a: Term, b: Term, c: Term, ac: Term, bc: Term) -> Term:
    step = z3.If(c == 0, ac == bc, z3.If(c > 0, ac + c <= bc, ac + c >= bc))
    return z3.And(z3.Implies(a < b, step), z3.Implies(a == b, ac == bc))


def is_impossible(formula: Term) -> bool:
    """False also if it cannot tell."""
    integers = Integers()
    return is_unsatisfiable(EFFORT // 30, integers.of(formula), *integers.axioms, *integers.growth())
