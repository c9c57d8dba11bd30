"""Types, attributes and floats as integers. No user's text ever reaches egglog."""

import math
import struct

from iree.compiler import ir

from eggfold.ir.integers import unsplat
from eggfold.ir.model import Type, Types
from eggfold.rules.language.syntax import Expr, form
from eggfold.rules.language.vocabulary import scratch_context

# The float types that rules and folds cover: their bits of exponent, and of precision.
FLOAT_FORMATS = {"f16": (5, 11), "bf16": (8, 8), "f32": (8, 24), "f64": (11, 53)}
PRECISION = {name: precision for name, (_, precision) in FLOAT_FORMATS.items()}
INTERNED = 1 << 62  # an integer attribute below this is its own number


def rounding_bound(scalar: str) -> int:
    """Below it, the type has every integer. It is kept low so that the rules which use it are quick to prove."""
    return min(1 << PRECISION[scalar] - 1, 256)


def exponents(scalar: str) -> range:
    """Those that `magnitude` can give: the type has each of these powers of two."""
    return range(1, 16 if scalar == "f16" else 65)


def float_bits(number: float) -> int:
    bits: int = struct.unpack("q", struct.pack("d", number))[0]
    return bits if number == number else 0x7FF8 << 48


def float_of(bits: int) -> float:
    number: float = struct.unpack("d", struct.pack("q", bits))[0]
    return number


def is_ieee(type_: Type) -> bool:
    return bool(type_.width) and type_.scalar.text in PRECISION


def float_in(attribute: ir.Attribute | None, type_: Type) -> int | None:
    attribute, scalar = unsplat(attribute), type_.scalar.handle
    if not is_ieee(type_) or not isinstance(attribute, ir.FloatAttr) or attribute.type != scalar:
        return None
    has_payload = math.isnan(attribute.value) and attribute != ir.FloatAttr.get(scalar, math.nan)
    return None if has_payload else float_bits(attribute.value)


def is_plain_tensor(type_: Type) -> bool:
    return isinstance(type_.handle, ir.RankedTensorType) and not type_.handle.encoding


def shape_term(sizes: tuple[Expr, ...]) -> Expr:
    return form("Dim", sizes[0], shape_term(sizes[1:])) if sizes else form("End")


class Literals:
    def __init__(self, texts: dict[str, int] | None = None) -> None:
        self.texts = dict(texts or {})
        self.types: dict[str, None] = {}  # those that rules spell out
        self.floats: dict[int, float] = {}  # by their bits

    def number(self, text: str) -> int:
        return self.texts.setdefault(text, INTERNED + len(self.texts))

    def attribute(self, attribute: ir.Attribute) -> int:
        if isinstance(attribute, ir.IntegerAttr) and abs(attribute.value) < INTERNED:
            return int(attribute.value)
        return self.number(str(attribute))

    def spelt_attribute(self, text: str) -> int:
        try:
            return self.attribute(ir.Attribute.parse(text, scratch_context()))
        except ir.MLIRError:
            raise ValueError(f'"{text}" is not an MLIR attribute') from None

    def spelt_type(self, text: str) -> Expr:
        try:
            type_ = Types()[ir.Type.parse(text, scratch_context())]
        except ir.MLIRError:
            raise ValueError(f'"{text}" is not an MLIR type') from None
        self.types[type_.text] = None
        if type_.element and is_plain_tensor(type_):
            return form("Tensor", self.spelt_type(type_.element.text), shape_term(type_.shape))
        return form("Scalar", self.number(type_.text))

    def spelt_float(self, number: float) -> int:
        self.floats[float_bits(number)] = number
        return float_bits(number)
