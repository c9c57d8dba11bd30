"""The state of one running instance of a module, and the world outside it."""

from __future__ import annotations

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from eggfold.ir.model import Block, Op, Value
from eggfold.verify.interpret.arithmetic import ROUNDED, Arithmetic
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.layout import is_aggregate, is_pointer, layout, to_bytes
from eggfold.verify.interpret.leeway import Leeway
from eggfold.verify.interpret.tensors import seeded, tensor_parts
from eggfold.verify.interpret.values import (
    NULL,
    POISON,
    Address,
    Buffer,
    Datum,
    Pointer,
    Token,
    Undefined,
    Unsupported,
    View,
    integer_width,
    laid_out,
    memref_parts,
    vector_parts,
)

FOREIGN_BYTES = 64  # behind a pointer that comes from outside
FOREIGN_EXTENT = 4  # of a dynamic dimension that comes from outside


class Frame(dict[Value | Block, Datum]):
    """The value of each name and, under the body of a `linalg` op, the point that it is at."""

    def __missing__(self, value: Value | Block) -> Datum:
        raise Undefined("a value is used where it is not defined")


Step = Callable[["Machine", Frame], None]
Region = Callable[["Machine", Frame, Sequence[Datum]], Sequence[Datum]]
Callee = Callable[["Machine", Sequence[Datum]], Sequence[Datum]]


@dataclass(eq=False, slots=True)
class Code:
    """A function, as a value."""

    name: str
    is_private: bool
    mergeable: bool
    parameters: tuple[str, ...] = ()
    call: Callee | None = None  # None if it is external


class Guard:
    """A promise about memory, which holds for as long as one call runs. Each method raises if it is broken."""

    __slots__ = ()

    def allocate(self, buffer: Buffer) -> None: ...

    def access(self, pointer: Pointer, cells: range, *, writing: bool) -> None: ...

    def capture(self, value: Datum) -> None: ...


@dataclass(eq=False, slots=True)
class ParallelLoop:
    """One run of a loop whose iterations may go in any order. A data race among them is undefined."""

    iteration: int = 0
    first: dict[tuple[Buffer, int, bool], int] = field(default_factory=dict)  # to read a cell, or to write it

    def access(self, buffer: Buffer, positions: Iterable[int], *, writing: bool) -> None:
        now = self.iteration
        for at in positions:
            self.first.setdefault((buffer, at, writing), now)
            if self.first.get((buffer, at, True), now) != now or (
                writing and self.first.get((buffer, at, False), now) != now
            ):
                raise Undefined("a data race in a parallel loop")


@dataclass(eq=False, slots=True)
class Machine:
    world: int  # seeds all that comes from outside; an odd world also overwrites the memory that it can reach
    arithmetic: Arithmetic = ROUNDED
    steps: int = 0  # left for this call
    depth: int = 0  # of calls, left
    globals: dict[str, Buffer] = field(default_factory=dict)
    exposed: dict[Buffer, str] = field(default_factory=dict)  # what the outside can reach, and its label
    trace: list[Datum] = field(default_factory=list)
    # Where an op had several right results and the interpreter took one.
    choices: dict[tuple[Hashable, ...], Op] = field(default_factory=dict)
    remarks: dict[tuple[str, Hashable], Op] = field(default_factory=dict)  # see remarks.py
    leeway: Leeway = field(default_factory=Leeway)
    sums: Counter[Hashable] = field(default_factory=Counter)  # those whose order is open, by op and sizes
    guessed: Op | None = None  # the first op that has no known meaning, and so got seeded results
    guesses: bool = True  # if not, such an op does nothing, and gives poison
    guards: list[Guard] = field(default_factory=list)
    parallel: list[ParallelLoop] = field(default_factory=list)  # those that are running
    identities: dict[Buffer | Token | Code, int] = field(default_factory=dict)

    @property
    def relinks(self) -> bool:
        """Whether, in this world, the linker replaces each weak definition and finds no weak declaration."""
        return self.world % 4 >= 2

    def view(self, value: Datum, *, escapes: bool, inside: tuple[Buffer, ...] = ()) -> Datum:
        """What the outside sees of a value: contents, and which object it is, but never a number for an address."""
        if isinstance(value, Buffer):
            if value in inside:
                return "cycle"
            if not escapes:
                return self.contents(value, escapes=False, inside=inside)
            if not value.mergeable and value not in self.exposed:
                self.exposed[value] = f"buffer {self.identify(value)}"
            address = Address(self.exposed.get(value, "a constant"), value not in self.exposed)
            return POISON if value.freed else (address, self.contents(value, escapes=True, inside=inside))
        if isinstance(value, View):
            return self.through(value, escapes=escapes, inside=inside)
        if isinstance(value, Pointer):
            target = self.view(value.buffer, escapes=escapes, inside=inside)
            return ("pointer", value.offset, target) if value.buffer else f"null + {value.offset}".removesuffix(" + 0")
        if isinstance(value, Token):
            return f"{value!r} number {self.identify(value)}" if value.unique and escapes else repr(value)
        if isinstance(value, tuple):  # a byte of a stored pointer
            return self.view(value[0], escapes=escapes, inside=inside) if value[1] == 0 else "..."
        if isinstance(value, list):
            return [self.view(part, escapes=escapes, inside=inside) for part in value]
        if isinstance(value, Code):
            numbered = value.is_private and escapes and not value.mergeable
            return Address(f"function {self.identify(value)}" if numbered else f"@{value.name}", value.mergeable, value)
        return value

    def through(self, view: View, *, escapes: bool, inside: tuple[Buffer, ...]) -> Datum:
        """A view of a whole buffer, in order, looks like a buffer of its shape."""
        buffer, positions = view.buffer, view.positions()
        whole = self.view(buffer, escapes=escapes, inside=inside)
        if whole is POISON or not all(0 <= at < len(buffer.cells) for at in positions):
            return POISON
        shown = Buffer(buffer.element, view.shape, [buffer.cells[at] for at in positions])
        contents = self.contents(shown, escapes=escapes, inside=inside)
        if not escapes:
            return contents
        is_whole = positions == list(range(len(buffer.cells)))
        return whole[0] if is_whole else replace(whole[0], label=f"{whole[0]} at {positions}"), contents

    def contents(self, buffer: Buffer, *, escapes: bool, inside: tuple[Buffer, ...] = (), flat: bool = False) -> Datum:
        inside = (*inside, buffer)
        cells = [
            cell if type(cell) is int else self.view(cell, escapes=escapes, inside=inside) for cell in buffer.cells
        ]
        return POISON if buffer.freed else (buffer.shape, cells) if len(buffer.shape) > 1 and not flat else cells

    def identify(self, thing: Buffer | Token | Code) -> int:
        """Numbered as the outside first sees them, so that an unused allocation may go."""
        return self.identities.setdefault(thing, len(self.identities))

    def memory(self) -> dict[str, Datum]:
        return {label: self.contents(buffer, escapes=True, flat=True) for buffer, label in list(self.exposed.items())}

    def overwrite(self, seed: int, only: Sequence[Datum] | None = None) -> None:
        """In an odd world, the outside writes to all that it can reach."""
        for buffer, name in self.exposed.items() if self.world % 2 else ():
            if not buffer.constant and (only is None or buffer in only):
                scramble(buffer, digest(seed, name))

    def record(self, label: str, operands: Iterable[Datum], *, sees_all: bool) -> int:
        """Add an effect to the trace, and give the seed of its results."""
        operands = list(operands)
        seen = [self.view(operand, escapes=True) for operand in operands]
        self.trace.append((label, seen, self.memory() if sees_all else {}))
        # The trace holds the operands already. Leaving them out of the seed lets poison among them be refined.
        seed = digest(self.world, label, len(self.trace))
        passed = [operand.buffer if isinstance(operand, Pointer | View) else operand for operand in operands]
        self.overwrite(seed, None if sees_all else passed)
        return seed


def digest(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=16).digest())


def arbitrary(type_: str, seed: int, *, unique: bool = False) -> Datum:
    """Half the numbers are small, so that comparisons and loop bounds go both ways."""
    small, rest = seed % 2, seed >> 1
    if width := integer_width(type_):
        return (rest % 9 - 2 if small else rest) % (1 << width)
    if type_ in FORMATS:
        return FORMATS[type_].round(rest % 9 - 2.0 if small else (rest % 200_001 - 100_000) / 997)
    if parts := memref_parts(type_):
        shape = tuple(FOREIGN_EXTENT if size < 0 else size for size in parts[0])
        return laid_out(scramble(Buffer(parts[1], shape, [0] * math.prod(shape)), seed), type_, seed % 3)
    if parts := vector_parts(type_):
        return [arbitrary(parts[1], digest(seed, lane)) for lane in range(math.prod(parts[0]))]
    if tensor := tensor_parts(type_):
        return seeded(tuple(FOREIGN_EXTENT if size < 0 else size for size in tensor[0]), tensor[1], seed)
    if is_pointer(type_):
        return Pointer(scramble(Buffer(None, (), [0] * FOREIGN_BYTES), seed)) if rest % 8 else NULL
    if is_aggregate(type_):
        return [arbitrary(member, digest(seed, offset)) for offset, member in layout(type_).members or ()]
    return Token(seed, unique)


def scramble(buffer: Buffer, seed: int) -> Buffer:
    if buffer.declared:
        buffer.cells = to_bytes(arbitrary(buffer.declared, seed), buffer.declared, padding=0)
        return buffer
    for position, cell in enumerate(buffer.cells):
        if not isinstance(cell, tuple):  # a stored pointer stays whole
            buffer.cells[position] = arbitrary(buffer.element or "i8", digest(seed, position))
    return buffer


def types_of(values: Iterable[Value]) -> list[str]:
    return [value.type.text for value in values]


def step_of(op: Op, function: Callable[..., Datum]) -> Step:
    """`function` takes the machine and the operands, and gives the op's one result, if it has one."""
    operands, result = op.operands, next(iter(op.results), None)

    def step(machine: Machine, frame: Frame) -> None:
        try:
            value = function(machine, *[frame[operand] for operand in operands])
        except Unsupported as error:
            error.op = op
            raise
        if result is not None:
            frame[result] = value

    return step


def defined(value: Datum, use: str) -> Datum:
    if value is POISON:
        raise Undefined(f"poison as {use}")
    return value
