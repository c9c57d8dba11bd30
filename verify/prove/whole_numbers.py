"""Proofs about arithmetic that does not wrap, which Z3 finds with whole numbers far sooner than with bits.

A value is the signed number that its bits spell. An op whose flag rules out wrapping is plain arithmetic.
"""

import operator
from itertools import count, permutations
from typing import NamedTuple

import z3

from eggfold.ir.flags import OVERFLOW, Flag
from eggfold.rules.language.scalar_types import FLOATS, width_of
from eggfold.rules.model import Term
from eggfold.verify.prove.claims import BITS, Application, Claim, Leaf, resized
from eggfold.verify.prove.flags import WIDENED
from eggfold.verify.prove.solver import EFFORT, is_unsatisfiable

DIVISIONS = ("divsi", "divui", "remsi", "remui")
KNOWN = {f"arith.{name}" for name in (*WIDENED, *DIVISIONS, "cmpi")}
ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
PREDICATES = (operator.eq, operator.ne, *ORDERS, *ORDERS)
FIRST_UNSIGNED = 6


class Number(NamedTuple):
    signed: Term
    unsigned: Term
    is_sound: Term  # neither poison nor undefined


def ops_of(tree: Leaf | Application) -> list[Application]:
    return [] if isinstance(tree, Leaf) else [tree, *(op for each in tree.operands for op in ops_of(each))]


def holds(claim: Claim, before: Leaf | Application, after: Leaf | Application) -> bool:
    """False if it has no proof in this way. The right side must not divide, as poison and a trap count alike here."""
    left, right = ops_of(before), ops_of(after)
    is_known = all(op.op in KNOWN and op.operands[0].type not in FLOATS for op in left + right)
    if not is_known or before.type != after.type or any(op.op.endswith(DIVISIONS) for op in right):
        return False
    if not any(op.flags for op in left):
        return False
    numbers = Numbers(claim)
    old, new = numbers.of(before), numbers.of(after)
    worse = z3.Or(z3.Not(new.is_sound), old.unsigned != new.unsigned)
    return is_unsatisfiable(EFFORT // 60, *numbers.facts, old.is_sound, worse)


class Numbers:
    def __init__(self, claim: Claim) -> None:
        self.claim, self.facts, self.leaves = claim, list[Term](), dict[Term, Number]()
        self.constants: list[tuple[Term, Number]] = []  # those of at most 64 bits, as rules compute with them
        self.unknowns = (z3.Int(f"n{k}") for k in count())

    def fresh(self, type_: str, is_sound: Term) -> Number:
        size, signed, unsigned = 1 << width_of(type_), next(self.unknowns), next(self.unknowns)
        self.facts += [unsigned >= 0, unsigned < size, signed == z3.If(unsigned < size // 2, unsigned, unsigned - size)]
        return Number(signed, unsigned, is_sound)

    def follows(self, fact: Term) -> bool:
        return is_unsatisfiable(EFFORT // 60, *self.claim.conditions, z3.Not(fact))

    def leaf(self, leaf: Leaf) -> Number:
        """Of the conditions on a constant, this keeps its sign, and whether it is the difference of two others."""
        if (bits := z3.simplify(leaf.value)) in self.leaves:
            return self.leaves[bits]
        number = self.leaves[bits] = self.fresh(leaf.type, z3.Not(leaf.poison))
        if z3.is_bv_value(bits):
            self.facts.append(number.unsigned == bits.as_long())
        elif leaf.poison is False:
            self.facts += [order(number.signed, 0) for order in ORDERS if self.follows(order(bits, 0))]
            wide = resized(leaf.value, BITS)
            for (first, x), (second, y) in permutations(self.constants if bits.size() <= BITS else (), 2):
                self.facts += [number.signed == x.signed - y.signed] if self.follows(wide == first - second) else []
            self.constants += [(wide, number)] if self.follows(resized(resized(wide, 64), bits.size()) == bits) else []
        return number

    def of(self, tree: Leaf | Application) -> Number:
        if isinstance(tree, Leaf):
            return self.leaf(tree)
        (x, y), name = map(self.of, tree.operands), tree.op.removeprefix("arith.")
        is_sound, size = z3.And(x.is_sound, y.is_sound), 1 << width_of(tree.type)
        result = self.fresh(tree.type, is_sound)
        if name == "cmpi":
            view = int((predicate := tree.attributes["predicate"]) >= FIRST_UNSIGNED)
            self.facts.append((result.unsigned == 1) == PREDICATES[predicate](x[view], y[view]))
            return result
        if name in WIDENED:
            exact = [WIDENED[name](x[view], y[view]) for view in (0, 1)]
            fit = [z3.And(-size <= 2 * exact[0], 2 * exact[0] < size), z3.And(exact[1] >= 0, exact[1] < size)]
            self.facts += [z3.Implies(fit[view], result[view] == exact[view]) for view in (0, 1)]
            promised = [fit[view] for view, flag in enumerate(OVERFLOW) if flag in tree.flags]
            return result._replace(is_sound=z3.And(is_sound, *promised))
        view, quotient, remainder = int(name.endswith("ui")), next(self.unknowns), next(self.unknowns)
        a, b = x[view], y[view]
        is_defined = z3.And(b != 0, z3.Not(z3.And(2 * a == -size, b == -1)))
        truncates = z3.If(
            a < 0, z3.And(-z3.Abs(b) < remainder, remainder <= 0), z3.And(remainder >= 0, remainder < z3.Abs(b))
        )
        gives = result[view] == (quotient if name.startswith("div") else remainder)
        self.facts.append(z3.Implies(is_defined, z3.And(a == quotient * b + remainder, truncates, gives)))
        for factor in (each[view] for each in self.leaves.values()):  # Z3 is slow to find that a quotient is unique
            is_multiple = z3.And(is_defined, a == factor * b)
            self.facts.append(z3.Implies(is_multiple, z3.And(quotient == factor, remainder == 0)))
        return result._replace(is_sound=z3.And(is_sound, is_defined, *[remainder == 0] * (Flag.exact in tree.flags)))
