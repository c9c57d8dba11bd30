"""Whether two elements are equal for all values: by normal forms, then by Z3, and failing that by trying values."""

import math
import random
from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, product
from typing import NamedTuple

import z3

from eggfold.tensor.solves import ON_PIVOT
from eggfold.tensor.types import FLOAT_FORMATS, element_of
from eggfold.verify.prove.solver import Solver, for_polynomials
from eggfold.verify.prove.tensor.meaning import (
    Formula,
    Number,
    compute,
    fitted,
    formula,
    is_estimated,
    literal,
    number_in,
    sort_of,
    unknown,
)
from eggfold.verify.prove.tensor.normal import NormalForms
from eggfold.verify.prove.tensor.terms import Term, subterms

EFFORTS = (300_000, 20_000_000)  # Z3's own count of work, before and after values are tried
PATIENCE = 20_000  # milliseconds; nonlinear arithmetic does not count all of its work
TRIALS = 60
MAX_POWERS = 8  # exponentials that Z3 is told how to relate
PLAIN = (1, 2, 3, -1, 0, -2, 5, 4)
EDGES = (0.0, -0.0, 1.0, -1.0, 0.5, math.inf, -math.inf, math.nan, 0.1, 3e38, -3e38, 6e4, 1e-30, 1e308, 2.0**24)

Values = dict[Term, Number]


class Answer(NamedTuple):
    equal: bool | None  # None if it could only be tested
    numbers: Sequence[Number] = ()  # for the pair's variables, that tell the two apart


def evaluate(terms: Sequence[Term], values: Mapping[Term, Number], reals: bool) -> dict[Term, Number | None]:
    """`terms` has each after its operands."""
    found: dict[Term, Number | None] = {}
    for term in terms:
        if term.operands:
            numbers = [number for each in term.operands if (number := found[each]) is not None]
            found[term] = compute(term, numbers, reals) if len(numbers) == len(term.operands) else None
        else:
            found[term] = values.get(term, term.data)
    return found


def draw(rng: random.Random, element: str, style: int, reals: bool) -> Number:
    """Plain numbers come first, as they explain more."""
    if style == 0 or (style == 1 and rng.random() < 0.3):
        return fitted(element, rng.choice(PLAIN), reals)
    if element not in FLOAT_FORMATS:
        width = element_of(element).width
        return fitted(element, rng.choice([1 << width - 1, (1 << width - 1) - 1, rng.getrandbits(width)]), reals)
    return fitted(element, rng.choice(EDGES) if style == 1 and not reals else round(rng.uniform(-9, 9), 1), reals)


def patient(solver: Solver) -> Solver:
    solver.z3.set(timeout=PATIENCE)
    return solver


class Reals:
    """What Z3 is told of the functions that it lacks, over real numbers."""

    def __init__(self) -> None:
        self.known: list[Formula] = []
        self.domain: list[Formula] = []  # where all results so far are finite
        self.powers: list[tuple[Formula, Formula]] = [(z3.RealVal(0), z3.RealVal(1))]  # x and exp(x)

    def exp(self, x: Formula) -> Formula:
        self.powers.append((x, power := unknown("exponential", x.sort(), x)))
        self.known.append(power > 0)
        return power

    def log(self, x: Formula) -> Formula:
        self.domain.append(x > 0)
        self.known.append(z3.Implies(x > 0, self.exp(logarithm := unknown("log", x.sort(), x)) == x))
        return logarithm

    def sqrt(self, x: Formula) -> Formula:
        self.domain.append(x >= 0)
        root = unknown("sqrt", x.sort(), x)
        self.known.append(z3.Implies(x >= 0, z3.And(root >= 0, root * root == x)))
        return root

    def formula(self, term: Term, operands: list[Formula]) -> Formula:
        x = operands[-1]
        if term.op in ("divide", "remainder", "rsqrt"):
            self.domain.append(x != 0)
        meanings = {
            "exponential": lambda: self.exp(x),
            "exponential_minus_one": lambda: self.exp(x) - 1,
            "logistic": lambda: 1 / (1 + self.exp(-x)),
            "tanh": lambda: 1 - 2 / (self.exp(2 * x) + 1),
            "log": lambda: self.log(x),
            "log_plus_one": lambda: self.log(1 + x),
            "sqrt": lambda: self.sqrt(x),
            "rsqrt": lambda: 1 / self.sqrt(x),
        }
        return meanings[term.op]() if term.op in meanings else formula(term, operands, reals=True)

    def laws(self) -> Iterator[Formula]:
        yield from self.known
        powers = self.powers[:MAX_POWERS]
        for (x, p), (y, q) in combinations(powers, 2):
            yield z3.And((x < y) == (p < q), (x == y) == (p == q))
        for (x, p), (y, q), (z, r) in product(powers[1:], powers[1:], powers):
            yield z3.Implies(x + y == z, p * q == r)


class Judge:
    def __init__(self, reals: bool) -> None:
        self.reals, self.forms = reals, NormalForms(reals)
        self.answers: dict[Hashable, Answer] = {}
        self.efforts: Sequence[int] = EFFORTS

    def compare(self, left: Term, right: Term) -> tuple[bool | None, Values]:
        if left is right or self.forms.number(left) == self.forms.number(right):
            return True, {}
        terms = subterms(left, right)
        places = {term: place for place, term in enumerate(terms)}
        shapes = (
            (each.op, each.element, "" if each.op == "variable" else str(each.data), *map(places.get, each.operands))
            for each in terms
        )
        key = (places[left], places[right], *shapes)  # the same but for the names of its variables
        variables = [each for each in terms if each.op == "variable"]
        if key not in self.answers:
            self.answers[key] = self.decide(left, right, terms, variables)
            if self.answers[key].equal is None:  # the rule can no longer be proved, and a user is waiting
                self.efforts = EFFORTS[:1]
        equal, numbers = self.answers[key]
        return equal, dict(zip(variables, numbers, strict=False))

    def decide(self, left: Term, right: Term, terms: list[Term], variables: list[Term]) -> Answer:
        def differ(numbers: Sequence[Number]) -> bool:
            found = evaluate(terms, dict(zip(variables, numbers, strict=True)), self.reals)
            fails = any(each.data == (ON_PIVOT,) and found[each] is None for each in terms)
            return not fails and self.differ(found[left], found[right], left, terms)

        claims, formulas = self.difference(left, right, terms)
        rng = random.Random(0)
        trials = ([draw(rng, each.element, 3 * k // TRIALS, self.reals) for each in variables] for k in range(TRIALS))
        if self.reals and patient(Solver(EFFORTS[0], *claims, new=for_polynomials)).check() == z3.unsat:
            return Answer(True)
        for effort in self.efforts:
            solver = patient(Solver(effort, *claims))
            if (answer := solver.check()) == z3.unsat:
                return Answer(True)
            if (numbers := next(filter(differ, trials), None)) is not None:
                return Answer(False, numbers)
            if answer == z3.sat:
                chosen = (solver.model().eval(formulas[each], model_completion=True) for each in variables)
                model = [number_in(x, each.element) for x, each in zip(chosen, variables, strict=True)]
                known = [each for each in model if each is not None]
                return Answer(False, known) if len(known) == len(model) and differ(known) else Answer(None)
        return Answer(None)

    def difference(self, left: Term, right: Term, terms: list[Term]) -> tuple[list[Formula], dict[Term, Formula]]:
        """Over real numbers, only where the left side is finite: the right side must then be too, unless a
        factorization fails."""
        formulas: dict[Term, Formula] = {}
        model, given, pivots = Reals(), 0, []
        for term in terms:
            operands, known = [formulas[each] for each in term.operands], len(model.domain)
            if term.op == "variable":
                formulas[term] = z3.Const(f"x{len(formulas)}", sort_of(term.element, self.reals))
            elif term.op == "constant":
                formulas[term] = literal(term.element, term.data, self.reals)
            else:
                is_real = self.reals and term.is_float
                formulas[term] = model.formula(term, operands) if is_real else formula(term, operands, self.reals)
            given = len(model.domain) if term is left else given
            pivots += model.domain[known:] if term.data == (ON_PIVOT,) else []
        same = z3.And(formulas[left] == formulas[right], *model.domain[given:])
        return [*model.laws(), *model.domain[:given], *pivots, z3.Not(same)], formulas

    def differ(self, a: Number | None, b: Number | None, left: Term, terms: list[Term]) -> bool:
        if a is None or b is None:
            return a is not b and not (self.reals and a is None)
        if str(a) == str(b) or not (left.is_float and math.isfinite(a) and math.isfinite(b)):
            return str(a) != str(b)
        is_rough = any(is_estimated(each, self.reals) or (each.op == "constant" and each.data % 1) for each in terms)
        if not (self.reals and is_rough):
            return True
        slack = Fraction(4, 1 << min(FLOAT_FORMATS[left.element][1], 32))  # a constant or an estimate was rounded
        x, y = Fraction(a), Fraction(b)
        return abs(x - y) > slack * max(abs(x), abs(y), slack)
