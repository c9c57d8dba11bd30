"""A whole module."""

from collections.abc import Collection

from eggfold.verify.choices import Choices
from eggfold.verify.generate.tensor import control, elementwise, layout, products
from eggfold.verify.generate.tensor.builder import Builder, Maker, Type
from eggfold.verify.generate.writer import Var

# Maker -> weight. A program shrinks towards the first.
MAKERS: dict[Maker, int] = {**elementwise.MAKERS, **layout.MAKERS, **products.MAKERS, **control.MAKERS}
ELEMENTS = ("f32", "f32", "f32", "f32", "f32", "i32", "i32", "f64", "bf16", "f16", "i8", "ui8", "i1", "i64", "ui32")
EXACT_ELEMENTS = ("f32", "f32", "f32", "f32", "f64", "i32")


def build(choices: Choices, without: Collection[str]) -> str:
    """Besides makers, `without` may name "dynamic_sizes", and "rounding" for constants that fold exactly."""
    exact, makers = "rounding" in without, {maker: n for maker, n in MAKERS.items() if maker.__name__ not in without}
    elements = EXACT_ELEMENTS if exact else ELEMENTS
    b = Builder(choices, makers, elements, dynamic="dynamic_sizes" not in without, exact=exact)

    def result() -> Var:
        b.fuel = 2 + choices.below(7)
        return b.value(Type(b.shape(), b.element()))

    b.function("main", lambda: choices.repeat(result, 50, 3, 1))
    return "".join(b.definitions)
