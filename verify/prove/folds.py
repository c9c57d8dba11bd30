"""Z3 has no model of `math`, so its folds are held against the interpreter, with which they share no code."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from iree.compiler import ir

from eggfold.ir.integers import signed
from eggfold.ir.model import Type, Types
from eggfold.rules import exact
from eggfold.rules.language.attributes import scratch_context
from eggfold.rules.language.literals import float_bits, float_of, rounded
from eggfold.tensor.types import FLOAT_FORMATS
from eggfold.verify.interpret import scalars

FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 2.0, 3.0, 0.1, 0.25, 27.0, 100.0, 65504.0, math.inf, -math.inf, math.nan)
INTEGERS = (0, 1, -1, 2, 3, 12, -7, 127, -128)


def numbers(type_: Type) -> list[int]:
    if type_.is_float:
        return [float_bits(rounded(type_, each)) for each in FLOATS]
    return [signed(each, type_.width) for each in INTEGERS]


def typings(op: str, operands: int) -> Iterator[Sequence[str]]:
    """The result's type, then the operands'."""
    name = op.removeprefix("math.")
    for text in ("i1", "i8", "i32", "i128") if name in exact.ON_BITS else FLOAT_FORMATS:
        yield ["i1" if name in exact.TESTS else text, *([text, "i32"] if name == "fpowi" else [text] * operands)]


def wrong_fold(op: str, operands: int) -> str | None:
    types = Types()
    for texts in typings(op, operands):
        result, *given = (types[ir.Type.parse(text, scratch_context())] for text in texts)
        for chosen in product(*(numbers(each)[:: operands // 3 + 1] for each in given)):
            pairs = list(zip(given, chosen, strict=True))
            if (folded := exact.evaluate(op, result, pairs)) is not None:
                found, *values = (
                    float_of(x) if t.is_float else x % (1 << t.width) for t, x in [(result, folded), *pairs]
                )
                if repr(expected := scalars.evaluate(op, {}, texts[1:], texts[:1], values)) != repr(found):
                    return f"'{op}' of {values} at {texts[1]} folds to {found}, but gives {expected}"
    return None
