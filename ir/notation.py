"""Ops as a NumPy user would write them, for explanations. A dialect's `notation` hook knows its own."""

from collections.abc import Sequence
from typing import NamedTuple

from iree.compiler import ir

from eggfold.ir.hooks import hooks
from eggfold.ir.integers import unsplat
from eggfold.ir.model import Op
from eggfold.ir.schema import Call, Constant

COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(5)
BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "@": PRODUCT}
ARITH = {
    f"arith.{name}{kind}": symbol for name, symbol in (("add", "+"), ("sub", "-"), ("mul", "*")) for kind in "if"
} | {"arith.divf": "/"}


class Phrase(NamedTuple):
    text: str
    binding: int = ATOM

    def __str__(self) -> str:
        return self.text

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def infix(left: Phrase, symbol: str, right: Phrase) -> Phrase:
    """The grouping of products is what changes most, so it is always shown."""
    binding = BINDING.get(symbol, COMPARISON)
    return Phrase(f"{left.within(binding + (binding != SUM))} {symbol} {right.within(binding + 1)}", binding)


def call(name: str, *arguments: object) -> Phrase:
    return Phrase(f"{name}({', '.join(map(str, arguments))})")


def suffix(subject: Phrase, text: object) -> Phrase:
    return Phrase(f"{subject.within(ATOM)}{text}")


def phrase_of(op: Op, operands: Sequence[Phrase]) -> Phrase:
    role = op.traits.role
    if isinstance(role, Constant):
        return constant(op.attributes.get(role.value))
    if isinstance(role, Call):
        return call(str(op.attributes.get(role.callee, "call")).removeprefix("@"), *operands)
    if op.name in ARITH:
        return infix(operands[0], ARITH[op.name], operands[1])
    dialect = hooks("notation").get(op.dialect)
    return (dialect and dialect.phrase(op, operands)) or call(op.name.rpartition(".")[2], *operands)


def constant(value: ir.Attribute | None) -> Phrase:
    value = unsplat(value)
    if isinstance(value, ir.FloatAttr):
        return Phrase(f"{value.value:.6g}", SIGN)
    return (
        Phrase(str(value).partition(" :")[0], SIGN)
        if isinstance(value, ir.IntegerAttr | ir.BoolAttr)
        else Phrase("constant")
    )
