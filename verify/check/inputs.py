"""Sequences of calls to a module's public functions, rich in edge values."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from eggfold.verify.check.arrays import Style, draw_array
from eggfold.verify.check.sizes import Groups, Sizes, draw_sizes, dynamic_dimensions
from eggfold.verify.choices import Choices, Seeded
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.layout import is_aggregate, is_pointer, layout
from eggfold.verify.interpret.machine import FOREIGN_BYTES, arbitrary, digest
from eggfold.verify.interpret.operands import element_in, parts_of
from eggfold.verify.interpret.scalars import is_scalar
from eggfold.verify.interpret.tensors import Array, Element, Tensor, element_of, tensor_parts
from eggfold.verify.interpret.values import (
    NULL,
    Buffer,
    Datum,
    Pointer,
    Token,
    Unsupported,
    View,
    integer_width,
    laid_out,
    signed,
    vector_parts,
)

Number = TypeVar("Number", int, float)

MAX_CALLS = 8
DRAWN_CELLS = 16  # of a buffer; the rest follow from a seed
PICKS = 12  # different values in an array of the style PICKED
SAMPLED = 8  # elements of a constant array
MODERATE = 1e3  # under fast math, no scalar is larger, or smaller than its reciprocal but 0


@dataclass(frozen=True, slots=True)
class Entry:
    """A public function."""

    name: str
    parameters: tuple[str, ...]
    groups: Groups = ()  # of dynamic dimensions that must agree, if those are known


@dataclass(frozen=True, slots=True)
class Call:
    entry: Entry
    arguments: tuple[Datum, ...]

    def __str__(self) -> str:
        shown = []
        for position, (value, type_) in enumerate(zip(self.arguments, self.entry.parameters, strict=True)):
            first = next(at for at, other in enumerate(self.arguments) if other is value)
            aliased = first < position and isinstance(value, Buffer | View | Pointer)
            shown.append(f"<argument {first}>" if aliased else show(value, type_))
        return f"{self.entry.name}({', '.join(shown)})"


@dataclass(frozen=True, slots=True)
class Scenario:
    calls: Sequence[Call]
    world: int = 0


def show(value: Datum, type_: str) -> str:
    if isinstance(value, Pointer):
        return f"<bytes {bytes(value.buffer.cells).hex(' ', -4)}>" if value.buffer else "null"
    if isinstance(value, Buffer):
        shape = "x".join(map(str, value.shape)) + " " if len(value.shape) > 1 and "?" in type_ else ""
        return f"{shape}[{', '.join(show(cell, value.element or '') for cell in value.cells)}]"
    if isinstance(value, View):
        place = f"sizes {list(value.shape)}, strides {list(value.strides)} and offset {value.offset}"
        return f"<{place} in {show(value.buffer, '')}>"
    if isinstance(value, list) and (vector := vector_parts(type_)):
        return f"[{', '.join(show(lane, vector[1]) for lane in value)}]"
    return repr(signed(value, integer_width(type_)) if integer_width(type_) > 1 else value)


def draw_constant(choices: Choices, constants: Sequence[Number]) -> Number:
    """One of them, or a sum or a difference of two, as at the ends of a range that is tested with one comparison."""
    one = choices.pick(constants)
    return one + choices.pick(constants) * choices.pick((1, -1)) if choices.chance(40) else one


def draw_integer(choices: Choices, width: int, constants: Sequence[int] = ()) -> int:
    sign = 1 << width - 1
    kind = choices.below(10)
    if kind < 3:
        value = choices.below(9)
    elif kind < 6:
        value = choices.pick((0, 1, -1, sign, sign - 1, -2, sign + 1, width, width - 1))
    elif kind < 8 and constants:
        value = draw_constant(choices, constants) + choices.pick((0, 0, 1, -1))
    elif kind < 9:
        value = choices.below(128) * choices.pick((1, -1))
    else:
        value = choices.below(1 << width)
    return value % (1 << width)


def draw_float(choices: Choices, type_: str, constants: Sequence[float] = ()) -> float:
    form = FORMATS[type_]
    kind = choices.below(10)
    if kind < 3:
        return choices.pick((0.0, -0.0, 1.0, -1.0))
    if kind < 5:
        return choices.pick((math.nan, math.inf, -math.inf, form.largest, -form.largest, form.from_bits(1)))
    if kind < 7 and constants:
        return form.round(draw_constant(choices, constants))
    if kind < 9:
        return form.round(choices.below(100) / choices.pick((2, -2, 7)))
    return form.from_bits(choices.below(1 << form.width))


def draw_tie(choices: Choices, type_: str, constants: Sequence[float]) -> float:
    """A float at or next to a threshold: a constant, or halfway between two integers or two narrower floats."""
    form = FORMATS[type_]
    ties = [
        choices.pick((0, 1, 2, 3, 127, 255, 2**22)) + 0.5,
        *(draw_constant(choices, constants) for _ in constants[:1]),
    ]
    narrower = [precision for name in ("bf16", "f16", "f32") if (precision := FORMATS[name].precision) < form.precision]
    ties += [1 + choices.pick((1, 3)) * 2.0**-precision for precision in narrower]
    bits = form.to_bits(form.round(choices.pick(ties) * choices.pick((1, -1))))
    return form.from_bits((bits + choices.pick((0, 1, -1))) % (1 << form.width))


def numbers_of(constant: Datum) -> Iterator[float]:
    if isinstance(constant, int | float):
        yield constant
    elif isinstance(constant, Tensor) and constant.element.kind in "iuf":
        yield from constant.array.flat[:SAMPLED].tolist()
    elif isinstance(constant, list):
        yield from (number for each in constant[:SAMPLED] for number in numbers_of(each))


class Inputs:
    def __init__(
        self, entries: Sequence[Entry], constants: Iterable[Datum], *, finite: bool = False, most: int = MAX_CALLS
    ) -> None:
        """A sequence has at `most` that many calls."""
        self.entries, self.finite, self.most = entries, finite, most
        numbers = {repr(value): value for constant in constants for value in numbers_of(constant)}.values()
        self.integers = [value for value in numbers if isinstance(value, int)]
        self.floats = [value for value in numbers if isinstance(value, float)]

    def scenario(self, choices: Choices) -> Scenario:
        world = choices.below(64)
        return Scenario(choices.repeat(lambda: self.call(choices), 75, self.most, 1) if self.entries else [], world)

    def call(
        self, choices: Choices, entry: Entry | None = None, style: Style | None = None, sizes: Sizes | None = None
    ) -> Call:
        entry = entry or choices.pick(self.entries)
        sizes = sizes or draw_sizes(choices, dynamic_dimensions(entry.parameters), entry.groups)
        seed, by_cell = 0, False
        if any(map(parts_of, entry.parameters)):
            by_cell = not style and not choices.chance(60)
            style, seed = style or choices.pick([*Style, Style.EDGES]), choices.below(1 << 16)
        arguments: list[Datum] = []
        for position, type_ in enumerate(entry.parameters):
            alike = [value for value, other in zip(arguments, entry.parameters, strict=False) if other == type_]
            parts = parts_of(type_)
            shape = tuple(sizes.get((position, axis), size) for axis, size in enumerate(parts[0] if parts else ()))
            if style and (tensor := tensor_parts(type_)):
                arguments.append(Tensor(tensor[1], self.array(style, shape, tensor[1], digest(seed, position))))
            elif alike and choices.chance(10):
                arguments.append(choices.pick(alike))
            elif style and parts and not by_cell and (element := element_of(parts[1])) and is_scalar(parts[1]):
                cells = self.array(style, shape, element, digest(seed, position)).ravel().tolist()
                cells = cells if element.is_inexact else [int(cell) % (1 << element.width) for cell in cells]
                arguments.append(holding(choices, cells, shape, type_))
            elif parts:
                arguments.append(holding(choices, self.cells(choices, parts[1], math.prod(shape)), shape, type_))
            elif sizes and integer_width(type_) >= 32 and choices.chance(30):  # it may be a count, or an index
                arguments.append(max(choices.pick([*sizes.values()]) - choices.below(2), 0))
            else:
                arguments.append(self.value(choices, type_))
        return Call(entry, tuple(arguments))

    def array(self, style: Style, shape: tuple[int, ...], element: Element, seed: int) -> Array:
        picks = []
        if style is Style.PICKED:  # one NaN would spread through every sum, so those are left to EDGES
            type_ = element.name if element.name in FORMATS else "f32" if element.is_inexact else f"i{element.width}"
            choices = Seeded(random.Random(seed))
            picks = [value for _ in range(PICKS) if math.isfinite(value := self.value(choices, type_))]
        return draw_array(style, shape, element, seed, finite=self.finite, picks=picks)

    def cells(self, choices: Choices, type_: str, count: int) -> list[Datum]:
        drawn = [self.value(choices, type_) for _ in range(min(count, DRAWN_CELLS))]
        seed = digest(drawn)
        return drawn + [arbitrary(type_, digest(seed, at)) for at in range(len(drawn), count)]

    def value(self, choices: Choices, type_: str) -> Datum:
        if width := integer_width(type_):
            return draw_integer(choices, width, self.integers)
        if type_ in FORMATS:
            value = (draw_tie if choices.chance(20) else draw_float)(choices, type_, self.floats)
            if self.finite and value and not 1 / MODERATE <= abs(value) <= MODERATE:
                return FORMATS[type_].round(choices.below(2001) / 997 - 1)
            return value
        if is_aggregate(type_):
            return [self.value(choices, member) for _, member in layout(type_).members or ()]
        if is_pointer(type_):
            if choices.chance(12):
                return NULL
            words = [self.value(choices, "i32").to_bytes(4, "little") for _ in range(FOREIGN_BYTES // 4)]
            return Pointer(Buffer(None, (), list(b"".join(words))))
        if vector := vector_parts(type_):
            return self.cells(choices, vector[1], math.prod(vector[0]))
        return Token(digest(type_, choices.below(4)))


def holding(choices: Choices, cells: list[Datum], shape: tuple[int, ...], type_: str) -> Datum:
    """A vector, or a memref. Where its type leaves the offset or a stride open, there may be gaps."""
    if vector_parts(type_):
        return cells
    try:
        return laid_out(Buffer(element_in(type_), shape, cells), type_, choices.below(3) if "strided" in type_ else 0)
    except Unsupported:
        return Token(digest(type_))  # any access to it then says that there is no model
