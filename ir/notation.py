"""Ops as a NumPy user would write them, for explanations. A dialect's `notation` hook knows its own."""

from typing import NamedTuple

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
