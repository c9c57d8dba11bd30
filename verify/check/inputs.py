"""Sequences of calls to a module's public functions, rich in edge values."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from eggfold.verify.check.arrays import Style, draw_array
from eggfold.verify.choices import Choices
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.layout import is_aggregate, is_pointer, layout
from eggfold.verify.interpret.machine import FOREIGN_BYTES, FOREIGN_EXTENT, arbitrary, digest
from eggfold.verify.interpret.tensors import Tensor, tensor_parts
from eggfold.verify.interpret.values import NULL, Buffer, Datum, Pointer, Token, integer_width, memref_parts, signed

MAX_CALLS = 8
DRAWN_CELLS = 16  # of a buffer; the rest follow from a seed
EXTENTS = (2, 3, 1, 4, 0, 5)  # of a tensor's dynamic dimensions
MODERATE = 1e3  # under fast math, no scalar is larger, or smaller than its reciprocal but 0


@dataclass(frozen=True, slots=True)
class Entry:
    """A public function."""

    name: str
    parameters: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Call:
    entry: Entry
    arguments: tuple[Datum, ...]

    def __str__(self) -> str:
        shown = []
        for position, (value, type_) in enumerate(zip(self.arguments, self.entry.parameters, strict=True)):
            first = next(at for at, other in enumerate(self.arguments) if other is value)
            aliased = first < position and isinstance(value, Buffer | Pointer)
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
        return f"[{', '.join(show(cell, value.element or '') for cell in value.cells)}]"
    return repr(signed(value, integer_width(type_)) if integer_width(type_) > 1 else value)


def draw_integer(choices: Choices, width: int, constants: Sequence[int] = ()) -> int:
    sign = 1 << width - 1
    kind = choices.below(10)
    if kind < 3:
        value = choices.below(9)
    elif kind < 6:
        value = choices.pick((0, 1, -1, sign, sign - 1, -2, sign + 1, width, width - 1))
    elif kind < 8 and constants:
        value = choices.pick(constants) + choices.pick((0, 0, 1, -1))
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
        return form.round(choices.pick(constants))
    if kind < 9:
        return form.round(choices.below(100) / choices.pick((2, -2, 7)))
    return form.from_bits(choices.below(1 << form.width))


class Inputs:
    def __init__(
        self, entries: Sequence[Entry], constants: Iterable[Datum], *, finite: bool = False, most: int = MAX_CALLS
    ) -> None:
        """A sequence has at `most` that many calls."""
        self.entries, self.finite, self.most = entries, finite, most
        numbers = {repr(value): value for value in constants if isinstance(value, int | float)}.values()
        self.integers = [value for value in numbers if isinstance(value, int)]
        self.floats = [value for value in numbers if isinstance(value, float)]

    def scenario(self, choices: Choices) -> Scenario:
        world = choices.below(64)
        return Scenario(choices.repeat(lambda: self.call(choices), 75, self.most, 1) if self.entries else [], world)

    def call(self, choices: Choices, entry: Entry | None = None, style: Style | None = None) -> Call:
        entry = entry or choices.pick(self.entries)
        arguments: list[Datum] = []
        tensors = iter(self.tensors(choices, entry, style))
        for type_ in entry.parameters:
            alike = [value for value, other in zip(arguments, entry.parameters, strict=False) if other == type_]
            if tensor_parts(type_):
                arguments.append(next(tensors))
            else:
                arguments.append(choices.pick(alike) if alike and choices.chance(10) else self.value(choices, type_))
        return Call(entry, tuple(arguments))

    def tensors(self, choices: Choices, entry: Entry, style: Style | None) -> list[Tensor]:
        """Dynamic sizes often have to agree, so most are equal."""
        if not (wanted := list(filter(None, map(tensor_parts, entry.parameters)))):
            return []
        style = style or choices.pick([*Style, Style.EDGES])
        extents, seed = choices.repeat(lambda: choices.pick(EXTENTS), 20, 2, 1), choices.below(1 << 16)
        found = []
        for position, (sizes, element) in enumerate(wanted):
            shape = tuple(choices.pick(extents) if size < 0 else size for size in sizes)
            found.append(Tensor(element, draw_array(style, shape, element, digest(seed, position), finite=self.finite)))
        return found

    def value(self, choices: Choices, type_: str) -> Datum:
        if width := integer_width(type_):
            return draw_integer(choices, width, self.integers)
        if type_ in FORMATS:
            value = draw_float(choices, type_, self.floats)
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
        if parts := memref_parts(type_):
            shape = tuple(FOREIGN_EXTENT * choices.pick((1, 2, 8)) if size < 0 else size for size in parts[0])
            cells = [self.value(choices, parts[1]) for _ in range(min(math.prod(shape), DRAWN_CELLS))]
            seed = digest(cells)
            cells += [arbitrary(parts[1], digest(seed, at)) for at in range(len(cells), math.prod(shape))]
            return Buffer(parts[1], shape, cells)
        return Token(digest(type_, choices.below(4)))
