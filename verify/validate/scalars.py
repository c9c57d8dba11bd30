"""Ops on scalars. Their values come from the prover's model; this adds flags, and how poison spreads."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import z3

from eggfold.ir.model import Op
from eggfold.ir.tables import Effect
from eggfold.rules import model
from eggfold.rules.model import NEAREST, Outcome, Term, bit
from eggfold.verify.interpret import floats, integers
from eggfold.verify.interpret.constants import spelt
from eggfold.verify.interpret.scalars import INEXACT_FLAGS, SYNONYMS, flags_of, literal, predicate_of
from eggfold.verify.prove.flags import WIDENED
from eggfold.verify.prove.tensor import meaning as elementwise
from eggfold.verify.prove.tensor.meaning import unknown
from eggfold.verify.validate.logic import (
    Condition,
    Unmodelled,
    all_of,
    any_of,
    costly,
    decided,
    either,
    formula_of,
    is_known,
    negated,
)
from eggfold.verify.validate.run import Run
from eggfold.verify.validate.values import Scalar, Symbolic, is_number, merged, sort_of

Meaning = Callable[[Run, Sequence[Symbolic]], list[Symbolic]]
NAN_BITS = "calls that read no bits of a NaN"
ROUNDINGS = {"floor": "floor", "ceil": "ceil", "roundeven": "round_nearest_even", "round": "round_nearest_afz"}
# What `math` and `llvm` have besides `arith`, mostly as the tensor prover has it.
FUNCTIONS: dict[str, Callable[..., Term]] = {
    **{name: partial(z3.fpRoundToIntegral, elementwise.ROUNDING[theirs]) for name, theirs in ROUNDINGS.items()},
    "absf": elementwise.IEEE["abs"],
    "sqrt": elementwise.IEEE["sqrt"],
    "isfinite": elementwise.IEEE["is_finite"],
    "absi": elementwise.ORDERED["abs"],
    "ctpop": elementwise.BITS["popcnt"],
    "ctlz": elementwise.BITS["count_leading_zeros"],
    "cttz": lambda x: elementwise.BITS["popcnt"](~x & x - 1),
    "trunc": partial(z3.fpRoundToIntegral, z3.RTZ()),
    "fma": partial(z3.fpFMA, NEAREST),
    "isnan": lambda x: bit(z3.fpIsNaN(x)),
    "isinf": lambda x: bit(z3.fpIsInf(x)),
    "copysign": lambda x, y: z3.If(z3.fpIsNegative(y), -z3.fpAbs(x), z3.fpAbs(x)),
}
EXTENDED = {"addui_extended": ("addi", z3.ZeroExt), "mului_extended": ("muli", z3.ZeroExt)}
EXTENDED |= {"mulsi_extended": ("muli", z3.SignExt)}
COSTLY = frozenset(("addf", "subf", "mulf", "divf", "sqrt", "fma", *model.DIVISIONS))


def scalar_meaning(op: Op, *, registered: bool) -> Meaning | None:
    """What the op gives for one element of each operand. None unless it is pure and works element by element."""
    dialect, _, name = op.name.partition(".")
    if op.regions or not op.results or op.effect is not Effect.PURE or (registered and dialect not in SYNONYMS):
        return None
    name = SYNONYMS[dialect].get(name, name.removeprefix("intr.")) if dialect in SYNONYMS else op.name
    texts = {key: spelt(value) for key, value in op.attributes.items() if key not in op.traits.ignored}
    flags, types = flags_of(texts), [each.type.scalar.text for each in (*op.operands, *op.results)]
    if name == "select":
        return partial(select, flags)
    sort = [sort_of(each) for each in types][len(op.operands)]
    if name == "freeze":
        return lambda run, given: [Scalar(either(given[0].poison, run.choice(sort), given[0].value))]
    is_plain = all(map(is_number, types)) and not literal(texts.get("roundingmode", "0"), "i32")
    if is_plain and name in EXTENDED:
        return partial(extended, name)
    if name == "bitcast" or (is_plain and (name in FUNCTIONS or f"arith.{name}" in model.MODELLED)):
        predicates = {"cmpi": integers.PREDICATES, "cmpf": floats.PREDICATES}.get(name)
        attributes = [predicates.index(predicate_of(texts, predicates))] if predicates else []
        return partial(modelled, name, sort, flags, attributes)
    if any(each.type.element for each in op.results) and dialect not in ("arith", "math"):
        return None  # it may mix the elements
    if any("@" in text for text in texts.values()):
        return None
    return partial(uninterpreted, op, f"{op.name} {sorted(texts.items())} {types}", flags)


def select(flags: frozenset[str], run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    condition, first, second = operands
    chosen = merged(is_set(condition.value), first, second)
    if isinstance(chosen, Scalar):
        note_inexact(run, flags)
        return [Scalar(chosen.value, any_of(condition.poison, chosen.poison, excluded(flags, chosen.value)))]
    return [type(chosen)(chosen.targets, any_of(condition.poison, chosen.poison))]


def is_set(value: Term) -> Condition:
    return bool(value.as_long()) if is_known(value) else value == 1


def value_of(name: str, sort: Term, attributes: Sequence[int], values: Sequence[Term]) -> Outcome:
    def plain(*operands: Term) -> Outcome:
        if name in FUNCTIONS:
            return Outcome(FUNCTIONS[name](*operands))
        return model.apply(f"arith.{name}", sort, *operands, *attributes)

    if all(map(is_known, values)):
        value, *doubts = plain(*values)
        return Outcome(z3.simplify(value), *map(decided, doubts))
    if name == "remf":  # its circuit can take gigabytes
        return Outcome(unknown(name, sort, *values))
    if name in ("fptosi", "fptoui"):
        value = costly(f"{name} to {sort}", lambda x: plain(x).value, values)
        return Outcome(value, costly(f"{name} to {sort} is poison", lambda x: plain(x).poison, values))
    if name in COSTLY or (name == "muli" and not any(map(is_known, values))):
        commutative = name in ("addf", "mulf", "muli")
        value = costly(name, lambda *operands: plain(*operands).value, values, commutative=commutative)
        return plain(*values)._replace(value=value) if name in model.DIVISIONS else Outcome(value)
    return plain(*values)


def modelled(
    name: str, sort: Term, flags: frozenset[str], attributes: Sequence[int], run: Run, operands: Sequence[Scalar]
) -> list[Scalar]:
    values, poison = [each.value for each in operands], any_of(*(each.poison for each in operands))
    note_inexact(run, flags)
    if name in ("bitcast", "copysign") and z3.is_fp(last := values[-1]):
        if not (z3.is_app_of(last, z3.Z3_OP_FPA_TO_FP) and last.num_args() == 1):  # Z3 has only one NaN
            run.bound_if(decided(all_of(negated(poison), z3.fpIsNaN(last))), NAN_BITS)
        elif name == "bitcast":
            values = [last.arg(0)]
        else:
            sign = z3.If(last.arg(0) < 0, z3.FPVal(-1, sort), z3.FPVal(1, sort))
            values = [values[0], sign]
    outcome = value_of(name, sort, attributes, values)
    value = outcome.value
    if name == "bitcast" and z3.is_fp(value) and z3.is_bv(values[0]) and is_known(value) and value.isNaN():
        value = z3.fpBVToFP(values[0], sort)
    if name in model.EXTREMES and outcome.unspecified is not False:
        value = either(outcome.unspecified, z3.If(run.choice(z3.BoolSort()), *values), value)
    if name in model.DIVISIONS:  # a poison dividend may be the least integer
        by_minus_one = name.endswith("si") and operands[0].poison is not False and decided(values[1] == -1)
        undefined = decided(outcome.undefined) if is_known(values[1]) else outcome.undefined
        run.undefined_if(undefined, operands[1].poison, all_of(by_minus_one, operands[0].poison))
    broken = any_of(excluded(flags, *values, value), *(breaks(flag, name, value, *values) for flag in sorted(flags)))
    own = any_of(outcome.poison, broken)
    return [Scalar(value, any_of(poison, decided(own) if is_known(values[-1]) else own))]


def note_inexact(run: Run, flags: frozenset[str]) -> None:
    if inexact := flags & INEXACT_FLAGS:
        run.gaps[f"no model of the fast-math flag '{min(inexact)}'"] = None


def excluded(flags: frozenset[str], *values: Term) -> Condition:
    tests = [test for flag, test in (("nnan", z3.fpIsNaN), ("ninf", z3.fpIsInf)) if flag in flags]
    return any_of(*(test(each) for test in tests for each in values if z3.is_fp(each)))


def breaks(flag: str, name: str, result: Term, x: Term, y: Term = None, *_: Term) -> Condition:
    """Whether the promise that a flag makes is false."""
    is_signed = flag == "nsw" or (flag == "exact" and name in ("index_cast", "divsi"))
    extend = z3.SignExt if is_signed else z3.ZeroExt
    if flag in ("nsw", "nuw") and name in WIDENED:

        def overflows(a: Term, b: Term) -> Term:
            more = a.size() if name == "muli" else 1
            return WIDENED[name](extend(more, a), extend(more, b)) != extend(more, WIDENED[name](a, b))

        return costly(f"{flag} {name}", overflows, (x, y), commutative=True) if name == "muli" else overflows(x, y)
    if flag in ("nsw", "nuw") and name == "shli":
        return (result >> y if is_signed else z3.LShR(result, y)) != x
    if flag in ("nsw", "nuw", "exact") and name in ("trunci", "index_cast", "index_castui"):
        return result.size() < x.size() and extend(x.size() - result.size(), result) != x
    match flag, name:
        case "exact", "shrsi" | "shrui":
            return result << y != x
        case "exact", "divsi" | "divui":
            return value_of(name.replace("div", "rem"), x.sort(), (), (x, y)).value != 0
        case "nneg", _:
            return x < 0
        case "disjoint", "ori":
            return x & y != 0
        case "min_poison", "absi":
            return x == 1 << x.size() - 1
        case "zero_poison", "ctlz" | "cttz":
            return x == 0
    if flag in ("none", "nnan", "ninf", *INEXACT_FLAGS):
        return False
    raise Unmodelled(f"no model of the flag '{flag}'")


def extended(name: str, run: Run, operands: Sequence[Scalar]) -> list[Scalar]:
    (plain, extend), width = EXTENDED[name], operands[0].value.size()
    values, poison = [each.value for each in operands], any_of(*(each.poison for each in operands))
    wide = [z3.simplify(extend(width, each)) if is_known(each) else extend(width, each) for each in values]
    low, whole = (value_of(plain, each[0].sort(), (), each).value for each in (values, wide))
    return [Scalar(low, poison), Scalar(z3.Extract(width if plain == "addi" else 2 * width - 1, width, whole), poison)]


def uninterpreted(op: Op, label: str, flags: frozenset[str], run: Run, operands: Sequence[Scalar]) -> list[Scalar]:
    """A pure op with no model is some function of its operands. What is proved then holds whichever it is."""
    values, poison = [each.value for each in operands], any_of(*(each.poison for each in operands))
    note_inexact(run, flags)
    if op.traits.divides or not op.traits.hoistable:
        seen = [part for each in operands for part in (formula_of(each.poison), masked(each))]
        run.undefined_if(unknown(f"{label} is undefined", z3.BoolSort(), *seen))
    is_total = re.sub(r"^(math|llvm\.intr)\.", "", op.name) in floats.APPROXIMATE and flags <= {"none"}
    return [
        Scalar(
            unknown(f"{label} {at}", sort_of(result.type.scalar.text), *values),
            any_of(poison, not is_total and unknown(f"{label} {at} is poison", z3.BoolSort(), *values)),
        )
        for at, result in enumerate(op.results)
    ]


def masked(scalar: Scalar) -> Term:
    return either(scalar.poison, model.constant(0, scalar.value.sort()), scalar.value)
