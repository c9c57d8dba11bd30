"""Types, attributes and constants as terms, and back."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from iree.compiler import ir

from eggfold.engine.encode.terms import Terms
from eggfold.ir.analysis.hashing import attributes_of
from eggfold.ir.integers import fits_i64, integer_in
from eggfold.ir.io.blobs import name_of_blob
from eggfold.ir.model import Op, Program, Type
from eggfold.ir.schema import Constant, Global
from eggfold.rules.language.attributes import are_integers
from eggfold.rules.language.functions import inverse, static
from eggfold.rules.language.literals import (
    PRECISION,
    Literals,
    exponents,
    float_bits,
    float_in,
    float_of,
    is_ieee,
    number_attribute,
    rounded,
    rounding_bound,
)
from eggfold.rules.language.rule_set import RuleSet
from eggfold.tensor.types import MAX_ELEMENTS, Dense, Tensor, is_plain_tensor, type_value

CONTENTS = (ir.DenseElementsAttr, ir.DenseResourceElementsAttr, ir.IntegerAttr, ir.FloatAttr)
SMALL, WIDE, DENSE = range(3)  # the kinds of `Number`: an Int or a Float, a wider integer, a tensor that rules can read


@dataclass(frozen=True, slots=True)
class Literal:
    """A constant, as a number (for a float, its bits as a double), an attribute, or an op to copy."""

    type: Type
    value: int | ir.Attribute | Op

    @property
    def is_splat(self) -> bool:
        return isinstance(self.value, int) or getattr(self.value, "is_splat", False)

    def numbers(self) -> Dense | int | float | None:
        """The number or the tensor that it holds. None if that cannot be read."""
        from eggfold.tensor.dense import read_dense, splat_of  # NumPy is slow to import

        value, tensor = self.value, type_value(self.type)
        number = float_of(value) if isinstance(value, int) and self.type.is_float else value
        if not (isinstance(tensor, Tensor) and tensor.kind):
            return number if isinstance(number, int | float) else None
        if isinstance(number, int | float):
            return splat_of(tensor, number)
        return read_dense(tensor, value) if isinstance(value, ir.DenseElementsAttr) else None


class Constants:
    def __init__(self, program: Program, rule_set: RuleSet, terms: Terms) -> None:
        self.program, self.terms, self.spelt = program, terms, rule_set.literals
        self.literals = Literals(rule_set.literals)
        self.type_handles: dict[Type, int] = {}
        self.types: dict[int, Type] = {}  # by handle
        self.attributes: dict[int, ir.Attribute] = {}  # the program's own, by number
        self.others: dict[int, Literal] = {}  # by the number in a Const
        self.spellings: dict[Type, dict[str, str]] = {}  # a type -> dialect -> the op that the program uses for it
        self.named = {
            role.stands_for: name
            for name, role in program.tables.roles.items()
            if isinstance(role, Constant) and role.stands_for
        }
        for text in rule_set.literals.types:
            self.type(program.types.parse(text))
        for value in rule_set.literals.values:
            self.datum_number(value)

    def type(self, type_: Type) -> int:
        if not self.terms.is_new(type_):
            return self.type_handles[type_]
        terms = self.terms
        if type_.element and is_plain_tensor(type_):
            shape = terms.node("End")
            for size in reversed(type_.shape):
                shape = terms.node("Dim", size, shape)
            handle = terms.node("Tensor", self.type(type_.element), shape)
        else:
            handle = terms.node("Scalar", self.literals.number(type_.text))
        self.type_handles[type_], self.types[handle] = handle, type_
        self._describe(type_, handle)
        return handle

    def _describe(self, type_: Type, handle: int) -> None:
        fact, scalar = self.terms.fact, type_.scalar
        fact("TypeNumber", handle, handle)
        fact("element", handle, self.type(scalar))
        fact("rank", handle, len(type_.shape))
        for position, size in enumerate(type_.shape):
            fact("dim", handle, position, size)
        if isinstance(memref := type_.handle, ir.MemRefType):
            fact("Ranked", handle)
            for count, position in enumerate(filter(memref.is_dynamic_dim, range(memref.rank))):
                fact("dynamic-dim", handle, count, position)
        if scalar is type_:
            fact("scalar", handle)
        if static(type_value(type_)):
            fact("Static", handle)
        if scalar.width and (is_ieee(scalar) or not scalar.is_float):
            fact("Modelled", handle)
        if scalar.width:
            fact("width", handle, scalar.width)
        if is_empty(type_):  # every number would be the same constant
            fact("Empty", handle)
            return
        if is_ieee(type_):
            fact("float", handle)
            fact("precision", handle, PRECISION[scalar.text])
            for bits, number in self.spelt.floats.items():
                fact("Rounded", handle, bits, float_bits(rounded(scalar, number)))
        elif type_.width and not type_.is_float:
            fact("integer", handle)
            if scalar.text != "index":
                fact("sized", handle)
            if type_.width <= 64:
                fact("least", handle, -1 << type_.width - 1)

    def attribute(self, attribute: ir.Attribute | None, value: Any) -> int:
        number = self.datum_number(value)
        if attribute is not None:
            self.attributes.setdefault(number, attribute)
        return number

    def datum(self, number: int) -> Any:
        return self.literals.value(number)

    def datum_number(self, value: Any) -> int:
        number = self.literals.number(value)
        if type(value) is tuple and self.terms.is_new(number):
            self.terms.fact("length", number, len(value))
            for position, item in enumerate(value):
                self.terms.fact("item", number, position, self.datum_number(item))
            if are_integers(value) and (undone := inverse(value)) is not None:
                self.terms.fact("inverse", number, self.datum_number(undone))
        return number

    def number(self, type_: Type, number: int) -> int:
        if type_.is_float:
            self._describe_float(type_, number)
        if type_.is_float or fits_i64(number):
            return self.terms.node("Float" if type_.is_float else "Int", self.type(type_), number)
        handle = self._other(Literal(type_, number), number)
        self.terms.fact("Number", handle, self.type(type_), WIDE, self.terms.number((type_, number)))
        return handle

    def _describe_float(self, type_: Type, bits: int) -> None:
        real, scalar = float_of(bits), type_.scalar.text
        if abs(real) < rounding_bound(scalar):
            self.terms.fact("rounded-down", self.type(type_), bits, math.floor(real))
            self.terms.fact("rounded-up", self.type(type_), bits, math.ceil(real))
        below = bisect_left(exponents(scalar), abs(real), key=lambda exponent: 1 << exponent)
        self.terms.fact("magnitude", self.type(type_), bits, -below if real < 0 else below)

    def _other(self, literal: Literal, key: object) -> int:
        number = self.terms.number((literal.type, key))
        self.others.setdefault(number, literal)
        return self.terms.node("Const", self.type(literal.type), number)

    def _of_attribute(self, attribute: ir.Attribute | None, type_: Type) -> int | None:
        if is_empty(type_) and isinstance(attribute, ir.DenseElementsAttr) and attribute.type == type_.handle:
            return self._contents(ir.Attribute.parse(f"dense<> : {type_.text}"), type_)
        if (number := float_in(attribute, type_)) is not None:
            return self.number(type_, number)
        if type_.width and not type_.is_float and (number := integer_in(attribute, type_.width)) is not None:
            return self.number(type_, number)
        if isinstance(attribute, CONTENTS) and attribute.type == type_.handle:
            return self._contents(attribute, type_)
        return None

    def _contents(self, attribute: ir.Attribute, type_: Type) -> int:
        handle = self._other(Literal(type_, attribute), attribute)
        is_dense = isinstance(attribute, ir.DenseElementsAttr) and static(type_value(type_))
        if is_dense and (attribute.is_splat or math.prod(type_.shape) <= MAX_ELEMENTS):
            self.terms.fact("Number", handle, self.type(type_), DENSE, self.terms.number((type_, attribute)))
        return handle

    def read(self, type_handle: int, kind: int, payload: int) -> Dense | int | float | None:
        """Decodes a row of `Number` into the Python value that a rule's functions are given."""
        return (Literal(self.types[type_handle], payload) if kind == SMALL else self.others[payload]).numbers()

    def write(self, dense: Dense) -> tuple[int, int, int]:
        """Adds a constant tensor as a term, and returns the fields of its row of `Number`."""
        from eggfold.tensor.dense import write_dense

        type_ = self.program.types.parse(str(dense.type))
        handle = self._of_attribute(write_dense(dense), type_)
        assert handle and (key := self.terms.keys[handle])
        fields = key[1][0], DENSE if key[0] == "Const" else SMALL, key[1][1]
        self.terms.fact("Number", handle, *fields)
        return fields

    def of_op(self, op: Op) -> int:
        assert isinstance(role := op.traits.role, Constant)
        type_, attributes = op.results[0].type, attributes_of(op)
        if len(attributes) == 1 and (handle := self._of_attribute(op.attributes.get(role.value), type_)):
            self.spellings.setdefault(type_, {}).setdefault(op.dialect, op.name)
            return handle
        return self._other(Literal(type_, op), (op.name, attributes))

    def initial(self, symbol: Op, type_: Type) -> int:
        """The term for a global's initial value. It is a fresh leaf unless that is a plain constant: two globals that
        start as the same device, or the same empty list, still hold two of them."""
        assert isinstance(role := symbol.traits.role, Global)
        attribute = symbol.attributes.get(role.initial)
        if attribute is None:
            if not role.zero_by_default:
                return self.terms.leaf()
            is_number = not type_.element and (is_ieee(type_) or (type_.width and not type_.is_float))
            return self.number(type_, 0) if is_number else self.terms.generic(("unset", type_), ())
        if isinstance(attribute, ir.DenseResourceElementsAttr) and name_of_blob(attribute) == "__elided__":
            return self.terms.leaf()
        if handle := self._of_attribute(attribute, type_):
            is_signless = getattr(type_.scalar.handle, "is_signless", True)  # or `arith` cannot spell it
            return handle if isinstance(type_.handle, BUILDABLE) and is_signless else self.terms.generic(attribute, ())
        if not type_.element and (name := self.named.get(str(attribute))):
            return self.of_op(self.program.make(name, [], {}, type_))
        return self.terms.leaf()


def is_empty(type_: Type) -> bool:
    return 0 in type_.shape and -1 not in type_.shape


BUILDABLE = (ir.IntegerType, ir.IndexType, ir.FloatType, ir.RankedTensorType, ir.VectorType)


def attribute_for(literal: Literal) -> ir.Attribute:
    type_, value = literal.type, literal.value
    if not isinstance(value, int):
        return value
    return number_attribute(type_, float_of(value) if type_.is_float else value)
