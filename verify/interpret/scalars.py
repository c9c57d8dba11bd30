"""One scalar op of `arith`, `index`, `math` or `llvm`, from its name, attributes and types to a Python function."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from eggfold.verify.interpret import floats, integers
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.integers import Meaning
from eggfold.verify.interpret.values import POISON, Datum, Unsupported, integer_width, signed

# Each dialect's names for the ops of `arith` and `math`, where they differ.
SYNONYMS: dict[str, dict[str, str]] = {
    "arith": {},
    "math": {},
    "index": {
        **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "cmp", "floordivs")},
        **{name + sign: f"{name}{sign}i" for name in ("div", "rem", "ceildiv", "shr", "min", "max") for sign in "su"},
        "casts": "index_cast",
        "castu": "index_castui",
    },
    "llvm": {
        **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "trunc")},
        **{sign + name: f"{name}{sign}i" for name in ("div", "rem") for sign in "su"},
        **{f"intr.{sign}{name}": f"{name}{sign}i" for name in ("min", "max") for sign in "su"},
        **{f"f{name}": f"{name}f" for name in ("add", "sub", "mul", "div", "rem", "neg", "cmp")},
        **{f"intr.{name}": f"{name}f" for name in ("minimum", "maximum", "minnum", "maxnum", "pow")},
        "ashr": "shrsi",
        "lshr": "shrui",
        "icmp": "cmpi",
        "sext": "extsi",
        "zext": "extui",
        "fpext": "extf",
        "fptrunc": "truncf",
        "intr.abs": "absi",
        "intr.fabs": "absf",
    },
}
UNIT_FLAGS = {"isExact": "exact", "nonNeg": "nneg", "isDisjoint": "disjoint"}
BOOLEAN_FLAGS = {"is_int_min_poison": "min_poison", "is_zero_poison": "zero_poison"}
ROUNDING = frozenset(("addf", "subf", "mulf", "divf", "sqrt", "truncf", "fma", "fmuladd", "fpowi"))
INEXACT_FLAGS = frozenset(("fast", "reassoc", "nsz", "arcp", "contract", "afn"))


@dataclass(frozen=True, slots=True)
class Scalar:
    apply: Meaning  # gives a tuple if the op has several results
    is_open: Callable[..., bool] | None  # whether, on these operands, other results would be right too
    rounds: bool = False
    leeway: frozenset[str] = frozenset()  # see leeway.py


def evaluate(
    name: str,
    attributes: Mapping[str, object],
    operand_types: Sequence[str],
    result_types: Sequence[str],
    operands: Sequence[Datum],
) -> Datum:
    """The op's result, which may be `POISON`. Raises `Undefined` or `Unsupported`. Attributes may be given as text."""
    scalar = scalar_op(name, attributes, operand_types, result_types)
    if scalar is None:
        raise Unsupported(f"'{name}' on {', '.join(operand_types)}")
    return scalar.apply(*operands)


def scalar_op(name: str, attributes: Mapping[str, object], ins: Sequence[str], outs: Sequence[str]) -> Scalar | None:
    if not ins or not outs or (name.partition(".")[0] not in SYNONYMS and name != "util.align"):
        return None
    return build(name, tuple((key, str(value)) for key, value in attributes.items()), tuple(ins), tuple(outs))


def is_scalar(type_: str) -> bool:
    return bool(integer_width(type_)) or type_ in FORMATS


def literal(text: str, type_: str) -> Datum:
    """The value of an integer or float attribute, from its text."""
    number, _, own_type = text.partition(" : ")
    if type_ not in FORMATS:
        return int({"true": "1", "false": "0"}.get(number, number)) % (1 << integer_width(type_))
    form = FORMATS.get(own_type, FORMATS[type_])
    return FORMATS[type_].round(form.from_bits(int(number, 16)) if number[:2] == "0x" else form.round(float(number)))


def flags_of(attributes: Mapping[str, str]) -> frozenset[str]:
    flags = {flag for key, flag in UNIT_FLAGS.items() if key in attributes}
    flags |= {flag for key, flag in BOOLEAN_FLAGS.items() if attributes.get(key) == "true"}
    for key in ("overflowFlags", "fastmath", "fastmathFlags"):
        text = attributes.get(key, "")
        if text[:1].isdigit():
            flags |= {flag for bit, flag in ((1, "nsw"), (2, "nuw")) if literal(text, "i32") & bit}
        else:
            flags |= set(re.findall(r"\w+", text.partition("<")[2]))
    return frozenset(flags | {"nnan", "ninf"} if "fast" in flags else flags)


def predicate_of(attributes: Mapping[str, str], names: Sequence[str]) -> str:
    text = attributes.get("predicate") or attributes["pred"]
    return names[literal(text, "i64")] if text[0].isdigit() else str(re.findall(r"\w+", text)[-1])


@lru_cache(maxsize=4096)
def build(
    full_name: str, texts: tuple[tuple[str, str], ...], ins: tuple[str, ...], outs: tuple[str, ...]
) -> Scalar | None:
    dialect, _, name = full_name.partition(".")
    name = SYNONYMS.get(dialect, {}).get(name, name.removeprefix("intr."))
    attributes = dict(texts)
    flags = flags_of(attributes)
    if name == "select" and ins[0] == "i1":
        return Scalar(select(flags), None)
    if not all(map(is_scalar, ins + outs)):
        return None
    if name == "freeze":
        zero = literal("0", outs[0])
        return Scalar(lambda a: zero if a is POISON else a, lambda a: a is POISON)
    if any(type_ in FORMATS for type_ in ins + outs):
        meaning = float_meaning(name, attributes, flags, ins, outs[0])
        meaning = meaning and keep_promises(meaning, flags)
    elif name == "cmpi":
        meaning = integers.comparison(predicate_of(attributes, integers.PREDICATES), integer_width(ins[0]))
    elif name == "bitcast":
        meaning = int
    else:
        meaning = integers.meaning(name, integer_width(ins[0]), integer_width(outs[0]), flags)
    if meaning is None:
        return None
    meaning = meaning if name in integers.DIVISIONS else spread_poison(meaning, len(outs))
    rounds = len(outs) == 1 and outs[0] in FORMATS and (name in ROUNDING or name in floats.APPROXIMATE)
    return Scalar(meaning, openness(name, flags), rounds, leeway_of(flags))


def leeway_of(flags: frozenset[str]) -> frozenset[str]:
    return frozenset(f"the flag {flag}" for flag in INEXACT_FLAGS - {"fast"} if flags & {flag, "fast"})


def spread_poison(meaning: Meaning, results: int) -> Meaning:
    poison = POISON if results == 1 else (POISON,) * results
    return lambda *operands: poison if POISON in operands else meaning(*operands)


def select(flags: frozenset[str]) -> Meaning:
    checked = keep_promises(lambda chosen: chosen, flags)
    return lambda condition, a, b: POISON if condition is POISON else checked(a if condition else b)


def keep_promises(meaning: Meaning, flags: frozenset[str]) -> Meaning:
    tests = [test for flag, test in (("nnan", math.isnan), ("ninf", math.isinf)) if flag in flags]

    def apply(*operands: Datum) -> Datum:
        result = meaning(*operands)
        values = (*operands, *result) if isinstance(result, tuple) else (*operands, result)
        if any(isinstance(value, float) and test(value) for value in values for test in tests):
            return (POISON,) * len(result) if isinstance(result, tuple) else POISON
        return result

    return apply if tests else meaning


def openness(name: str, flags: frozenset[str]) -> Callable[..., bool] | None:
    if name in floats.APPROXIMATE or name in ("fpowi", "sincos", "fmuladd") or flags & INEXACT_FLAGS:
        return lambda *operands: True
    if name in ("minnumf", "maxnumf"):  # either zero may come out
        return lambda a, b: a == b == 0 and repr(a) != repr(b)
    if name in ("bitcast", "copysign"):  # these show the payload or the sign of a NaN
        return lambda *operands: isinstance(operands[-1], float) and math.isnan(operands[-1])
    return None


def float_meaning(
    name: str, attributes: Mapping[str, str], flags: frozenset[str], ins: Sequence[str], out: str
) -> Meaning | None:
    mode = literal(attributes.get("roundingmode", "0"), "i32")
    if name in ("extf", "truncf", "convertf"):
        return lambda a: FORMATS[out].round(a, mode)
    if mode:
        return None
    if ins[0] not in FORMATS:
        return from_integer(name, flags, integer_width(ins[0]), FORMATS[out])
    form = FORMATS[ins[0]]
    if out not in FORMATS:
        return to_integer(name, attributes, form, integer_width(out))
    if function := floats.EXACT.get(name) or floats.APPROXIMATE.get(name):
        return lambda *operands: form.round(function(*operands))
    library, exact = floats.APPROXIMATE, floats.EXACT
    others: dict[str, Meaning] = {
        "fma": form.fma,
        "fmuladd": form.fma,
        "bitcast": lambda a: FORMATS[out].from_bits(form.to_bits(a)),
        "clampf": lambda a, low, high: POISON if low > high else exact["maximumf"](exact["minimumf"](a, high), low),
        "fpowi": lambda a, n: form.round(library["powf"](a, float(signed(n, integer_width(ins[1]))))),
        "sincos": lambda a: (form.round(library["sin"](a)), form.round(library["cos"](a))),
        "flush_denormals": lambda a: math.copysign(0, a) if abs(a) < form.smallest_normal else a,
    }
    return others.get(name)


def from_integer(name: str, flags: frozenset[str], width: int, form: floats.Format) -> Meaning | None:
    meanings: dict[str, Meaning] = {
        "sitofp": lambda a: form.round(signed(a, width)),
        "uitofp": lambda a: POISON if "nneg" in flags and signed(a, width) < 0 else form.round(a),
        "bitcast": form.from_bits,
    }
    return meanings.get(name)


def to_integer(name: str, attributes: Mapping[str, str], form: floats.Format, width: int) -> Meaning | None:
    if name == "cmpf":
        predicate = predicate_of(attributes, floats.PREDICATES)
        return lambda a, b: int(floats.compare(predicate, a, b))
    size = 1 << width
    meanings: dict[str, Meaning] = {
        "fptosi": lambda a: int(a) % size if math.isfinite(a) and integers.fits(int(a), width) else POISON,
        "fptoui": lambda a: int(a) if -1 < a < size else POISON,
        "bitcast": form.to_bits,
        "isnan": lambda a: int(math.isnan(a)),
        "isinf": lambda a: int(math.isinf(a)),
        "isfinite": lambda a: int(math.isfinite(a)),
        "isnormal": lambda a: int(form.smallest_normal <= abs(a) < math.inf),
    }
    return meanings.get(name)
