"""How `llvm`'s types lie in memory: little-endian, with 64-bit pointers and natural alignment."""

import re
from functools import cache
from typing import NamedTuple

from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.values import NULL, POINTER, POISON, Datum, Unsupported, integer_width

MAX_CELLS = 1 << 20
ARRAY = re.compile(r"(?:!llvm\.)?array<(\d+) x (.*)>")
STRUCT = re.compile(r'(?:!llvm\.)?struct<(?:"[^"]*", )?(packed )?\((.*)\)>')


class Layout(NamedTuple):
    size: int
    alignment: int
    members: tuple[tuple[int, str], ...] | None = None  # the offset and the type of each, in an aggregate


def is_pointer(type_: str) -> bool:
    return type_ in ("ptr", POINTER)


def is_aggregate(type_: str) -> bool:
    return bool(ARRAY.fullmatch(type_) or STRUCT.fullmatch(type_))


def listed_types(text: str) -> list[str]:
    types, depth = [""], 0
    for token in re.findall(r'"[^"]*"|, |.', text):
        depth += (token == "<") - (token == ">")
        types[-1:] = [types[-1], ""] if token == ", " and not depth else [types[-1] + token]
    return types if text else []


@cache
def layout(type_: str) -> Layout:
    if found := ARRAY.fullmatch(type_):
        count, element = int(found[1]), layout(found[2])
        offsets = (position * element.size for position in range(len(unset(count))))
        return Layout(count * element.size, element.alignment, tuple((offset, found[2]) for offset in offsets))
    if found := STRUCT.fullmatch(type_):
        members, end, widest = [], 0, 1
        for member in listed_types(found[2]):
            alignment = 1 if found[1] else layout(member).alignment
            members.append((end + -end % alignment, member))
            end, widest = members[-1][0] + layout(member).size, max(widest, alignment)
        return Layout(end + -end % widest, widest, tuple(members))
    bits = 64 if is_pointer(type_) else FORMATS[type_].width if type_ in FORMATS else integer_width(type_)
    if not bits:
        raise Unsupported(f"the layout of {type_}")
    size = 1 << ((bits - 1) // 8).bit_length()
    return Layout(size, min(size, 16))


def size_of(type_: str) -> int:
    return layout(type_).size


def unset(count: int) -> list[Datum]:
    if count > MAX_CELLS:
        raise Unsupported(f"an allocation of more than {MAX_CELLS:,} elements")
    return [POISON] * count


def to_bytes(value: Datum, type_: str, padding: Datum = POISON) -> list[Datum]:
    size, _, members = layout(type_)
    if value is POISON:
        return unset(size)
    if members is not None:
        cells = [padding] * len(unset(size))
        for (offset, member), part in zip(members, value, strict=True):
            cells[offset : offset + size_of(member)] = to_bytes(part, member, padding)
        return cells
    if is_pointer(type_):
        return [0] * size if value == NULL else [(value, position) for position in range(size)]
    return list((FORMATS[type_].to_bits(value) if type_ in FORMATS else value).to_bytes(size, "little"))


def from_bytes(cells: list[Datum], type_: str) -> Datum:
    if (members := layout(type_).members) is not None:
        return [from_bytes(cells[offset : offset + size_of(member)], member) for offset, member in members]
    if POISON in cells:
        return POISON
    if is_pointer(type_):
        pointer = cells[0][0] if isinstance(cells[0], tuple) else NULL
        if cells != to_bytes(pointer, type_):
            raise Unsupported("a pointer made from other bytes")
        return pointer
    if any(isinstance(cell, tuple) for cell in cells):
        raise Unsupported("the bytes of a pointer")
    bits = int.from_bytes(bytes(cells), "little")
    return FORMATS[type_].from_bits(bits) if type_ in FORMATS else bits % (1 << integer_width(type_))


def filled(type_: str, byte: Datum) -> Datum:
    return from_bytes([byte] * len(unset(size_of(type_))), type_)
