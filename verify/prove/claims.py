"""What a rule claims at one choice of types: two terms, and the conditions under which they are equal."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import z3

from eggfold.ir.flags import NO_FLAGS, Flag
from eggfold.rules.language.literals import PRECISION, exponents, float_bits, rounding_bound
from eggfold.rules.language.scalar_types import FLOATS, width_of
from eggfold.rules.language.skeleton import RESULT
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_op, show, subforms
from eggfold.rules.model import MODELLED, Term, apply, constant, resize
from eggfold.tensor.types import FLOAT_FORMATS
from eggfold.verify.prove.inlining import ANY_INTEGER, WELL_TYPED, WRAPPED
from eggfold.verify.prove.integers import is_impossible
from eggfold.verify.prove.solver import EFFORT, is_unsatisfiable
from eggfold.verify.prove.types import READINGS, Typer, Typing
from eggfold.verify.prove.verdict import Unmodelled

FACT = "fact#"  # `(fact# "name" field...)` is the value of a function that has a meaning
BITS = 128  # egglog's integers have 64; with these, a result that does not fit can be told
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
ARITHMETIC: dict[str, Callable[..., Term]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": z3.SRem,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "not-i64": operator.invert,
    ">>": operator.rshift,
    "<<": lambda a, b: z3.SignExt(64, z3.Extract(63, 0, a << b)),
    "abs": lambda a: z3.If(a < 0, -a, a),
    "min": lambda a, b: z3.If(a < b, a, b),
    "max": lambda a, b: z3.If(a < b, b, a),
    "log2": lambda a: reduce(lambda low, k: z3.If(a >= 1 << k, z3.BitVecVal(k, BITS), low), range(1, 63), a ^ a),
}
TYPE_TESTS: dict[str, Callable[[str], bool]] = {
    "integer": lambda type_: type_ not in FLOATS,
    "integral": lambda type_: type_ not in (*FLOATS, "index"),
    "float": lambda type_: type_ in FLOATS,
    "sized": lambda type_: type_ not in (*FLOATS, "index"),
    "scalar": lambda type_: True,
}


@dataclass(frozen=True, slots=True, eq=False)
class Leaf:
    type: str
    value: Term
    poison: Term = False


@dataclass(frozen=True, slots=True, eq=False)
class Application:
    type: str
    op: str
    operands: tuple["Leaf | Application", ...]
    attributes: dict[str, int]
    flags: Flag = NO_FLAGS


def sort_of(type_: str) -> Term:
    return z3.FPSort(*FLOAT_FORMATS[type_]) if type_ in FLOATS else z3.BitVecSort(width_of(type_))


def resized(number: Term, bits: int) -> Term:
    return resize(number, z3.BitVecSort(bits), z3.SignExt)


def value_of(tree: Leaf | Application) -> Term:
    if isinstance(tree, Leaf):
        return tree.value
    if tree.op not in MODELLED:
        raise Unmodelled(f"there is no model of '{tree.op}'")
    return apply(tree.op, sort_of(tree.type), *map(value_of, tree.operands), *tree.attributes.values()).value


class Claim:
    def __init__(self, typer: Typer, typing: Typing, attributes: dict[str, int], constants: set[Expr]) -> None:
        self.typer, self.types, self.attributes, self.constants = typer, typing.types, attributes, constants
        self.invalid, self.mentions_rank = typing.invalid, any(each.head == "rank" for each in subforms(*typer.exprs))
        self.is_local = False  # it has flags or reads, so nothing need agree where its left side is poison
        self.conditions: list[Term] = []
        self.ignored: list[Expr] = []  # conditions with no model: a proof without them still stands
        self.unknowns: dict[str, Leaf] = {}  # what a counterexample gives a value for
        self.valued: list[Leaf | Application] = []  # the terms whose values the conditions speak of
        integers = (str(each[1]) for each in subforms(*typer.exprs) if each.head == ANY_INTEGER)
        self.numbers: dict[str, Term] = {
            name: resized(self.unknown(name, "i64").value, BITS) for name in integers if name not in attributes
        }

    def term(self, expr: Expr, *, matched: bool) -> Leaf | Application:
        if isinstance(expr, str):
            poison = False if expr in self.constants else z3.Bool(f"{expr} is poison")
            return self.unknown(expr, self.types[expr], poison)
        if not isinstance(expr, Form) or not (is_op(expr) or expr.head in ("Int", "Float")):
            raise Unmodelled(f"there is no model of {show(expr)}")
        type_ = self.types[expr]
        if not is_op(expr):
            return Leaf(type_, self.literal(expr[2], type_, matched))
        if expr.head == RESULT and isinstance(whole := self.term(expr[2], matched=matched), Application):
            return replace(whole, op=f"{whole.op}#{expr[3]}")
        vocabulary = self.typer.vocabulary
        signature = vocabulary.signature(expr.head, len(expr) - 1)
        operands = tuple(self.term(each, matched=matched) for each in self.typer.operands(expr))
        fields = zip(signature.attributes, expr[2 + signature.operands :], strict=True)
        attributes = {name: self.attribute(expr, name, field) for name, field in fields}
        return Application(type_, self.typer.meaning(expr), operands, attributes)

    def unknown(self, name: str, type_: str, poison: Term = False) -> Leaf:
        return self.unknowns.setdefault(name, Leaf(type_, z3.Const(name, sort_of(type_)), poison))

    def attribute(self, op: Form, name: str, field: Expr) -> int:
        fields = self.typer.vocabulary.tables[op.head].fields
        names = fields.names.get(name, []) if fields else []
        if not names:
            raise Unmodelled(f"there is no model of '{op.head}'")
        if isinstance(field, Text) and field.value in names:
            return names.index(field.value)
        if isinstance(field, Text) or not z3.is_bv_value(number := z3.simplify(self.number(field))):
            raise Unmodelled(f"there is no model of the attribute '{name}' of '{op.head}'")
        if not 0 <= number.as_signed_long() < len(names):
            raise Unmodelled(f"{number} is no '{name}' of '{op.head}'")
        return int(number.as_long())

    def literal(self, field: Expr, type_: str, matched: bool) -> Term:
        if type_ in FLOATS:
            if isinstance(field, int | float):
                return z3.simplify(constant(float_bits(field), sort_of(type_)))
            if not isinstance(field, str) or self.unknown(field, type_).type != type_:
                raise Unmodelled(f"there is no model of the float {show(field)}")
            return self.unknown(field, type_).value
        if isinstance(field, Form) and field.head == WRAPPED:
            return resized(self.number(field[1]), width_of(type_))
        if matched and isinstance(field, str) and field not in self.numbers and field not in self.attributes:
            self.numbers[field] = resized(self.unknown(field, f"i{min(width_of(type_), 64)}").value, BITS)
        number = self.number(field)
        value = resized(number, width_of(type_))
        if matched:
            self.conditions.append(resized(value, BITS) == number)
        return value

    def number(self, expr: Expr) -> Term:
        """An integer that the rule computes. Adds the conditions under which egglog's primitives do not fail."""
        if isinstance(expr, int) or expr in self.attributes:
            return z3.BitVecVal(expr if isinstance(expr, int) else self.attributes[str(expr)], BITS)
        if isinstance(expr, str) and expr in self.numbers:
            return self.numbers[expr]
        if isinstance(expr, Form) and expr.head == FACT and isinstance(name := expr[1], Text):
            return resized(self.unknown(show(form(name.value, *expr[2:])), "i64").value, BITS)
        if isinstance(expr, Form) and expr.head in READINGS and len(expr) == 2:
            return resize(self.value(expr[1]), z3.BitVecSort(BITS), z3.SignExt if expr.head == "signed" else z3.ZeroExt)
        if isinstance(expr, Form) and expr.head in ARITHMETIC:
            arguments = [self.number(each) for each in expr[1:]]
            result = ARITHMETIC[expr.head](*arguments)
            last = arguments[-1]
            needs = {"/": last != 0, "%": last != 0, "<<": z3.ULT(last, 64), ">>": z3.ULT(last, 64), "log2": last > 0}
            self.conditions += [needs.get(expr.head, True), resized(resized(result, 64), BITS) == result]
            return result
        if isinstance(expr, Form) and len(expr) > 1 and expr[1] in self.types:
            return self.about_type(expr, self.types[expr[1]])
        raise Unmodelled(f"there is no model of {show(expr)}")

    def value(self, expr: Expr) -> Term:
        """What the model gives a term, even where it is poison or undefined."""
        self.valued.append(tree := self.term(expr, matched=True))
        return value_of(tree)

    def goal(self, facts: Sequence[Expr]) -> Term:
        """The formula that all these facts hold. It is false where a primitive in them fails."""
        start = len(self.conditions)
        truths = [self.truth(fact) for fact in facts]
        holds = z3.And(True, *truths, *self.conditions[start:])
        del self.conditions[start:]
        return holds

    def about_type(self, expr: Form, type_: str) -> Term:
        width, precision = width_of(type_), PRECISION.get(type_)
        if expr.head in ("rounded-down", "rounded-up") and precision:
            real = self.literal(expr[2], type_, matched=True)
            self.conditions.append(z3.fpLT(z3.fpAbs(real), z3.FPVal(rounding_bound(type_), real.sort())))
            mode = z3.RTN() if expr.head == "rounded-down" else z3.RTP()
            return resized(z3.fpToSBV(mode, real, z3.BitVecSort(10)), BITS)
        if expr.head == "magnitude" and precision:
            real, below = self.literal(expr[2], type_, matched=True), z3.BitVecVal(0, 8)
            for exponent in exponents(type_):
                below = z3.If(z3.fpGT(z3.fpAbs(real), z3.FPVal(2.0**exponent, real.sort())), exponent, below)
            return resized(z3.If(z3.fpIsNegative(real), -below, below), BITS)
        if expr.head == "rank":
            rank = resized(self.unknown(show(expr), "i8").value, BITS)
            self.conditions.append(rank >= 0)
            return rank
        least = -1 << width - 1 if width <= 64 and not precision else None
        known = {"width": width, "least": least, "precision": precision}
        if expr.head not in known:
            raise Unmodelled(f"there is no model of {show(expr)}")
        self.conditions.append(known[expr.head] is not None)
        return z3.BitVecVal(known[expr.head] or 0, BITS)

    def can_hold(self) -> bool:
        """False if no values meet the conditions, so that there is nothing to prove."""
        conditions = z3.And(True, *self.conditions)
        if z3.is_true(plain := z3.simplify(conditions)) or z3.is_false(plain):
            return bool(z3.is_true(plain))
        if self.valued:  # Z3 would take seconds only to spell out the bits of a product of bounds
            return not is_impossible(conditions)
        return not is_unsatisfiable(EFFORT // 6, conditions)

    def require(self, fact: Expr) -> None:
        try:
            self.conditions.append(self.truth(fact))
        except Unmodelled:
            self.ignored.append(fact)

    def truth(self, fact: Expr) -> Any:
        match fact:
            case (head, _) if head in (ANY_INTEGER, WELL_TYPED):
                return True
            case ("constant", value) if value in self.constants:
                return True
            case ("scalar", type_) if type_ in self.types and self.mentions_rank:
                return self.number(form("rank", type_)) == 0
            case (str(test), type_) if test in TYPE_TESTS and type_ in self.types:
                return TYPE_TESTS[test](self.types[type_])
            case ("=" | "!=" as test, left, right) if is_type(left, self.typer) and is_type(right, self.typer):
                return COMPARISONS[test](self.types[left], self.types[right])
            case ("=", left, right) if left in self.types and right in self.types:
                return self.value(left) == self.value(right)
            case (str(test), left, right) if test in COMPARISONS:
                return COMPARISONS[test](self.number(left), self.number(right))
        raise Unmodelled(show(fact))


def is_type(expr: Expr, typer: Typer) -> bool:
    named = isinstance(expr, Text) or (isinstance(expr, Form) and expr.head in ("type-of", "element"))
    return expr in typer.leader and (named or any(each[1] == expr for each in typer.ops + typer.constants))
