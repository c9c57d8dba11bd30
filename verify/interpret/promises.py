"""What a function, a declaration or a call promises of its arguments, its results and the memory that it touches."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from eggfold.ir.model import Op
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.machine import Callee, Guard, Machine, defined
from eggfold.verify.interpret.remarks import note, worded
from eggfold.verify.interpret.scalars import flags_of, literal
from eggfold.verify.interpret.values import NULL, POISON, Buffer, Datum, Pointer, Undefined, holds_poison, integer_width

Attributes = dict[str, str]
ON_ACCESSES = frozenset(("llvm.readonly", "llvm.writeonly", "llvm.readnone", "llvm.noalias", "llvm.nocapture"))
ON_SIZES = ("llvm.dereferenceable", "llvm.dereferenceable_or_null")
MODELLED = {*ON_ACCESSES, *ON_SIZES, "llvm.noundef", "llvm.nonnull", "llvm.range", "llvm.nofpclass", "llvm.returned"}
NAN_CLASSES, INFINITE_CLASSES = 0b11, 0b1000000100  # as `nofpclass` numbers them


@dataclass(eq=False, slots=True)
class ParameterGuard(Guard):
    promises: frozenset[str]
    buffer: Buffer | None
    # For `noalias`: each cell that was touched, whether through the parameter, and whether it was written.
    touched: set[tuple[int, bool, bool]] = field(default_factory=set)

    def access(self, pointer: Pointer, cells: range, *, writing: bool) -> None:
        through = self in pointer.guards
        if through and (broken := self.promises & {"llvm.readnone", "llvm.readonly" if writing else "llvm.writeonly"}):
            raise Undefined(f"an access through a pointer that is {min(broken)}")
        if "llvm.noalias" in self.promises and pointer.buffer is self.buffer:
            for cell in cells:
                if (cell, not through, True) in self.touched or (
                    writing and (cell, not through, False) in self.touched
                ):
                    raise Undefined("an access to memory that a noalias pointer has to itself")
                self.touched.add((cell, through, writing))

    def capture(self, value: Datum) -> None:
        if "llvm.nocapture" in self.promises and isinstance(value, Pointer) and self in value.guards:
            raise Undefined("a pointer that is nocapture outlives its call")


@dataclass(eq=False, slots=True)
class MemoryGuard(Guard):
    allowed: Attributes  # each kind of memory, and "none", "read", "write" or "readwrite"
    own: set[Buffer] = field(default_factory=set)

    def allocate(self, buffer: Buffer) -> None:
        self.own.add(buffer)

    def access(self, pointer: Pointer, cells: range, *, writing: bool) -> None:
        if pointer.buffer and pointer.buffer not in self.own and not pointer.buffer.constant:
            allowed = self.allowed["argMem" if self in pointer.guards else "other"]
            if ("write" if writing else "read") not in allowed:
                raise Undefined("an access that the function's memory effects rule out")


def attributes_of(op: Op, key: str) -> list[Attributes]:
    return [{named.name: str(named.attr) for named in each} for each in op.attributes.get(key, ())]


def fast_math_flags(op: Op) -> frozenset[str]:
    return flags_of({key: str(value) for key, value in op.attributes.items() if key.startswith("fastmath")})


def memory_effects(op: Op) -> Attributes:
    return dict(re.findall(r"(\w+) = (\w+)", str(op.attributes.get("memory_effects", ""))))


def float_class(value: float, type_: str) -> int:
    if math.isnan(value):
        return NAN_CLASSES
    size = (value != 0) + (abs(value) >= FORMATS[type_].smallest_normal) + math.isinf(value)
    return 1 << (6 + size if math.copysign(1, value) > 0 else 5 - size)


def is_broken(promises: Attributes, value: Datum, type_: str) -> bool:
    """Whether the value breaks one of the promises, which makes it poison."""
    if isinstance(value, Pointer):
        misaligned = value.offset % literal(promises.get("llvm.align", "1"), "i64")
        return bool(misaligned) or ("llvm.nonnull" in promises and value == NULL)
    if isinstance(value, float):
        return bool(float_class(value, type_) & literal(promises.get("llvm.nofpclass", "0"), "i64"))
    if isinstance(value, int) and "llvm.range" in promises:
        low, high = map(int, re.findall(r", (-?\d+)", promises["llvm.range"]))
        size = 1 << integer_width(type_)
        return (value - low) % size >= (high - low) % size
    return False


def held_to(promises: Attributes, value: Datum, type_: str) -> Datum:
    value = POISON if is_broken(promises, value, type_) else value
    if "llvm.noundef" in promises and holds_poison(value):
        raise Undefined("poison as a noundef value")
    for name in ON_SIZES:
        if name in promises and not (value == NULL and name.endswith("null")):
            buffer = getattr(defined(value, "a dereferenceable pointer"), "buffer", None)
            if not buffer or not 0 <= value.offset <= len(buffer.cells) - literal(promises[name], "i64"):
                raise Undefined("a pointer that is not dereferenceable")
    return value


def with_fast_math(entries: list[Attributes], types: Sequence[str], classes: int) -> list[Attributes]:
    """`nnan` and `ninf` on a call say the same as `nofpclass` on each of its floats."""
    entries = [*entries, *({} for _ in types[len(entries) :])]
    for entry, type_ in zip(entries, types, strict=False):
        if classes and type_ in FORMATS:
            entry["llvm.nofpclass"] = str(classes | literal(entry.get("llvm.nofpclass", "0"), "i64"))
    return entries


def contract(op: Op, parameters: Sequence[str], results: Sequence[str]) -> Callable[[Callee], Callee]:
    """Holds a callee to what `op`, which is a function or a call, promises."""
    flags, allowed = fast_math_flags(op), memory_effects(op)
    classes = NAN_CLASSES * ("nnan" in flags) | INFINITE_CLASSES * ("ninf" in flags)
    on_arguments = with_fast_math(attributes_of(op, "arg_attrs"), parameters, classes)
    on_results = with_fast_math(attributes_of(op, "res_attrs"), results, classes)
    loose = sorted(flags - {"none", "nnan", "ninf"})
    if not (any(on_arguments) or any(on_results) or allowed or loose):
        return lambda callee: callee

    def held(machine: Machine, entries: list[Attributes], values: Sequence[Datum], types: Sequence[str]) -> list[Datum]:
        modelled = MODELLED if entries is on_arguments else MODELLED - ON_ACCESSES
        for entry, value in zip(entries, values, strict=False):
            note(machine, op, worded({name: text for name, text in entry.items() if name not in modelled}), [value])
        return [*map(held_to, entries, values, types), *values[len(types) :]]

    def run(callee: Callee, machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
        note(machine, op, loose)
        arguments, outer = held(machine, on_arguments, arguments, parameters), len(machine.guards)
        whole: list[Guard] = [MemoryGuard(allowed)] if allowed else []
        machine.guards += whole
        for position, (entry, value) in enumerate(zip(on_arguments, arguments, strict=False)):
            if isinstance(value, Pointer):
                promises = ON_ACCESSES.intersection(entry)
                own = [ParameterGuard(promises, value.buffer)] if promises else []
                machine.guards += own
                arguments[position] = replace(value, guards=(*value.guards, *whole, *own))
            elif isinstance(value, Buffer):  # accesses to memrefs are not guarded
                note(machine, op, ON_ACCESSES.intersection(entry), [value])
        returned = held(machine, on_results, callee(machine, arguments), results)
        for guard in machine.guards[outer:]:
            for value in returned:
                guard.capture(value)
        del machine.guards[outer:]
        for entry, value in zip(on_arguments, arguments, strict=False):
            if "llvm.returned" in entry and not (returned and is_same(value, returned[0])):
                raise Undefined("a function does not return the argument that it promises to")
        return returned

    return lambda callee: lambda machine, arguments: run(callee, machine, arguments)


def is_same(one: Datum, other: Datum) -> bool:
    return POISON in (one, other) or one == other or (one != one and other != other)
