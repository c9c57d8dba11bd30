"""Types, floats and other data as integers. No user's text ever reaches egglog."""

import math
import struct
from functools import lru_cache
from typing import Any

from iree.compiler import ir

from eggfold.ir.integers import unsplat
from eggfold.ir.model import Type, Types
from eggfold.rules.language.attributes import INTERNED, read, read_spelt, scratch_context
from eggfold.rules.language.syntax import Expr, Form, Text, form
from eggfold.tensor.types import FLOAT_FORMATS, is_plain_tensor, type_value

PRECISION = {name: precision for name, (_, precision) in FLOAT_FORMATS.items()}


def rounding_bound(scalar: str) -> int:
    """A bound below which a float type has every integer. It is kept low, so that rules on it are quick to prove."""
    return min(1 << PRECISION[scalar] - 1, 256)


def exponents(scalar: str) -> range:
    """The exponents that `magnitude` can give for a float type, which has each of these powers of two."""
    return range(1, 16 if scalar == "f16" else 65)


def float_bits(number: float) -> int:
    bits: int = struct.unpack("q", struct.pack("d", number))[0]
    return bits if number == number else 0x7FF8 << 48


def float_of(bits: int) -> float:
    number: float = struct.unpack("d", struct.pack("q", bits))[0]
    return number


def is_ieee(type_: Type) -> bool:
    return bool(type_.width) and type_.scalar.text in PRECISION


def rounded(type_: Type, number: float) -> float:
    """The number rounded to the nearest value of the type, or of its elements."""
    scalar = type_.scalar.handle
    return float(ir.FloatAttr.get_unchecked(scalar, number, scalar.context).value)


def float_in(attribute: ir.Attribute | None, type_: Type) -> int | None:
    attribute, scalar = unsplat(attribute), type_.scalar.handle
    if not is_ieee(type_) or not isinstance(attribute, ir.FloatAttr) or attribute.type != scalar:
        return None
    has_payload = math.isnan(attribute.value) and attribute != ir.FloatAttr.get(scalar, math.nan)
    return None if has_payload else float_bits(attribute.value)


def number_attribute(type_: Type, number: float) -> ir.Attribute:
    """The attribute for a number of this type, as a splat if the type has a shape. An integer wraps."""
    scalar = type_.scalar
    if type_.is_float:
        attribute = ir.FloatAttr.get(scalar.handle, float(number))
    else:
        wrapped = number if scalar.text == "index" else number % (1 << scalar.width)
        attribute = ir.Attribute.parse(f"{wrapped} : {scalar.text}")
    return ir.DenseElementsAttr.get_splat(type_.handle, attribute) if type_.element else attribute


def shape_term(sizes: tuple[Expr, ...]) -> Expr:
    return form("Dim", sizes[0], shape_term(sizes[1:])) if sizes else form("End")


@lru_cache(maxsize=4096)
def type_spelt(text: str) -> Type | None:
    if not text.strip():  # MLIR's parser crashes on it
        return None
    try:
        return Types()[ir.Type.parse(text, scratch_context())]
    except ir.MLIRError:
        return None


@lru_cache(maxsize=4096)
def value_of_text(text: str) -> Any:
    """The value of a string in a rule: a type or an attribute if it parses as one, and else the string itself."""
    if type_ := type_spelt(text):
        return type_value(type_)
    return text if (attribute := read_spelt(text)) is None else read(attribute)


def value_of_literal(expr: Expr) -> Any:
    if isinstance(expr, Form):
        return tuple(map(value_of_literal, expr[1:]))
    return value_of_text(expr.value) if isinstance(expr, Text) else expr


class Literals:
    def __init__(self, first: "Literals | None" = None) -> None:
        self.numbers: dict[tuple[type, Any], int] = dict(first.numbers) if first else {}
        self.values: list[Any] = list(first.values) if first else []
        self.types: dict[str, None] = {}  # those that rules spell out
        self.floats: dict[int, float] = {}  # by their bits

    def number(self, value: Any) -> int:
        if isinstance(value, int) and abs(value) < INTERNED:
            return int(value)
        key = type(value), float_bits(value) if isinstance(value, float) else value
        if (number := self.numbers.get(key)) is None:
            number = self.numbers[key] = INTERNED + len(self.values)
            self.values.append(value)
        return number

    def value(self, number: int) -> Any:
        return self.values[number - INTERNED] if 0 <= number - INTERNED < len(self.values) else number

    def spelt_type(self, type_: Type) -> Expr:
        self.types[type_.text] = None
        if type_.element and is_plain_tensor(type_):
            return form("Tensor", self.spelt_type(type_.element), shape_term(type_.shape))
        return form("Scalar", self.number(type_.text))

    def spelt_float(self, number: float) -> int:
        self.floats[float_bits(number)] = number
        return float_bits(number)
