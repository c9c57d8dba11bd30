"""Pieces of NumPy code, from which `explain` writes an expression with no more parentheses than it needs."""

from typing import NamedTuple

COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(5)
BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "@": PRODUCT}


class Phrase(NamedTuple):
    """An expression, and how tightly its outermost operator binds."""

    text: str
    binding: int = ATOM

    def __str__(self) -> str:
        return self.text

    def within(self, binding: int) -> str:
        """Its text as the operand of an operator that binds so tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


def infix(left: Phrase, symbol: str, right: Phrase) -> Phrase:
    """`(a @ b) @ c` keeps its parentheses, since the grouping of products is often what the optimizer changed."""
    binding = BINDING.get(symbol, COMPARISON)
    return Phrase(f"{left.within(binding + (binding != SUM))} {symbol} {right.within(binding + 1)}", binding)


def call(name: str, *arguments: object) -> Phrase:
    return Phrase(f"{name}({', '.join(map(str, arguments))})")


def suffix(subject: Phrase, text: object) -> Phrase:
    return Phrase(f"{subject.within(ATOM)}{text}")
