"""Globals, memrefs, and `llvm`'s pointers into bytes."""

import math
import re
from collections.abc import Callable, Sequence

from iree.compiler import ir

from eggfold.ir import schema
from eggfold.ir.model import Op
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.integers import PREDICATES, comparison
from eggfold.verify.interpret.machine import Code, Machine, Step, defined, digest, step_of, types_of
from eggfold.verify.interpret.scalars import is_scalar, literal, predicate_of
from eggfold.verify.interpret.values import (
    NULL,
    POINTER,
    POISON,
    Buffer,
    Datum,
    Pointer,
    Token,
    Undefined,
    Unsupported,
    integer_width,
    memref_parts,
    signed,
)

MAX_CELLS = 1 << 20
DYNAMIC_INDEX = -(1 << 31)  # in `rawConstantIndices`
ARRAY = re.compile(r"(?:!llvm\.)?array<(\d+) x (.*)>")


def constant_value(text: str, type_: str) -> Datum:
    if text.startswith(("#ub.poison", "#util.uninitialized")):
        return POISON
    if is_scalar(type_):
        return literal(text, type_)
    if type_.startswith(("memref", POINTER)):
        raise Unsupported(f"a constant of type {type_}")
    return Token(digest(text))


def elements(attribute: ir.Attribute, element: str) -> list[Datum]:
    if isinstance(attribute, ir.StringAttr):
        return list(attribute.value_bytes)
    if isinstance(attribute, ir.DenseI64ArrayAttr):
        return [literal(str(value), element) for value in attribute]
    if not isinstance(attribute, ir.DenseElementsAttr):
        return [literal(str(attribute), element)]
    # The bindings index only some element types, so read the text: a list, one value for all, or raw bytes.
    contents = str(attribute).removeprefix("dense<").partition(">")[0]
    if contents.startswith('"0x'):
        raw, size = list(bytes.fromhex(contents[3:-1])), size_of(element)
        values = [from_bytes(raw[start : start + size], element) for start in range(0, len(raw), size)]
    else:
        values = [literal(text, element) for text in re.findall(r"[^\[\], ]+", contents)]
    return values * len(attribute) if attribute.is_splat else values


def unset(count: int) -> list[Datum]:
    if count > MAX_CELLS:
        raise Unsupported(f"an allocation of more than {MAX_CELLS:,} elements")
    return [POISON] * count


def layout(type_: str) -> tuple[int, str]:
    """How many scalars an `llvm` type holds, and their type."""
    if found := ARRAY.fullmatch(type_):
        count, element = layout(found[2])
        return int(found[1]) * count, element
    if not is_scalar(type_) and type_ not in ("ptr", POINTER):
        raise Unsupported(f"the layout of {type_}")
    return 1, type_


def size_of(type_: str) -> int:
    count, element = layout(type_)
    bits = FORMATS[element].width if element in FORMATS else integer_width(element) or 64
    return count << ((bits - 1) // 8).bit_length()


def to_bytes(value: Datum, type_: str) -> list[Datum]:
    size = size_of(type_)
    if value is POISON:
        return unset(size)
    if type_ == POINTER:
        return [0] * size if value == NULL else [(value, position) for position in range(size)]
    return list((FORMATS[type_].to_bits(value) if type_ in FORMATS else value).to_bytes(size, "little"))


def from_bytes(cells: list[Datum], type_: str) -> Datum:
    if POISON in cells:
        return POISON
    if type_ == POINTER:
        pointer = cells[0][0] if isinstance(cells[0], tuple) else NULL
        if cells != to_bytes(pointer, type_):
            raise Unsupported("a pointer made from other bytes")
        return pointer
    if any(isinstance(cell, tuple) for cell in cells):
        raise Unsupported("the bytes of a pointer")
    bits = int.from_bytes(bytes(cells), "little")
    return FORMATS[type_].from_bits(bits) if type_ in FORMATS else bits % (1 << integer_width(type_))


def initial_buffer(op: Op) -> Buffer:
    """A global's contents before anything runs."""
    role = op.traits.role
    if not isinstance(role, schema.Global):
        shape, element = shape_of(str(op.attributes["type"]))
        initial = op.attributes.get("initial_value")
        cells = unset(math.prod(shape)) if str(initial) in ("None", "unit") else elements(initial, element)
        return Buffer(element, shape, cells, constant="constant" in op.attributes)
    type_, initial = str(op.attributes[role.type]), op.attributes.get(role.initial)
    constant = not op.meets(role.mutable)
    if op.dialect == "llvm":
        element = layout(type_)[1]
        values = [] if initial is None else elements(initial, element)
        cells = [byte for value in values for byte in to_bytes(value, element)]
        cells += [0] * len(unset(size_of(type_) - len(cells)))
        return Buffer(None, (), cells, constant, mergeable=is_mergeable(op))
    if initial is None:
        return Buffer(
            type_, (), [literal("0", type_) if role.zero_by_default and is_scalar(type_) else POISON], constant
        )
    return Buffer(type_, (), [constant_value(str(initial), type_)], constant)


def is_mergeable(op: Op) -> bool:
    return str(op.attributes.get("unnamed_addr", "0"))[0] != "0"


def shape_of(type_: str) -> tuple[tuple[int, ...], str]:
    if parts := memref_parts(type_):
        return parts
    raise Unsupported(f"the layout of {type_}")


def live(buffer: Datum, *, writing: bool = False) -> Buffer:
    if buffer is None or buffer is POISON or (isinstance(buffer, Buffer) and buffer.freed):
        raise Undefined("an access to memory that is not there")
    if not isinstance(buffer, Buffer):
        raise Unsupported("an access to memory of unknown layout")
    if writing and buffer.constant:
        raise Undefined("a store to a constant")
    return buffer


def position(buffer: Buffer, indices: Sequence[Datum]) -> int:
    flat = 0
    for index, size in zip(indices, buffer.shape, strict=True):
        if defined(index, "an index") >= size:
            raise Undefined("an index out of bounds")
        flat = flat * size + index
    return flat


def span(pointer: Datum, type_: str, *, writing: bool = False) -> tuple[Buffer, slice]:
    if not isinstance(defined(pointer, "an address"), Pointer):
        raise Unsupported("an access through an unknown address")
    buffer = live(pointer.buffer, writing=writing)
    if buffer.element not in (None, type_) or (buffer.element is None and ARRAY.fullmatch(type_)):
        raise Unsupported(f"an access of type {type_}")
    end = pointer.offset + (1 if buffer.element else size_of(type_))
    if pointer.offset < 0 or end > len(buffer.cells):
        raise Undefined("an access out of bounds")
    return buffer, slice(pointer.offset, end)


def read(pointer: Datum, type_: str) -> Datum:
    buffer, where = span(pointer, type_)
    return buffer.cells[where.start] if buffer.element else from_bytes(buffer.cells[where], type_)


def write(pointer: Datum, value: Datum, type_: str) -> None:
    buffer, where = span(pointer, type_, writing=True)
    buffer.cells[where] = [value] if buffer.element else to_bytes(value, type_)


def access(op: Op, address: int, stored: int | None) -> Step:
    """A load or a store through a pointer. One that is volatile or atomic also goes into the trace."""
    role = op.traits.role
    traced = isinstance(role, schema.Access) and not op.meets(role.when)
    type_ = (op.results[0] if stored is None else op.operands[stored]).type.text

    def run(machine: Machine, *operands: Datum) -> Datum:
        if traced:
            machine.record(op.name, operands, sees_all=True)
        if stored is None:
            return read(operands[address], type_)
        if isinstance(operands[stored], float) and math.isnan(operands[stored]):  # as bytes, its payload shows
            machine.choices["stored NaN", sum(key[0] == "stored NaN" for key in machine.choices)] = op
        return write(operands[address], operands[stored], type_)

    return step_of(op, run)


def allocate(op: Op) -> Step:
    shape, element = shape_of(op.results[0].type.text)

    def run(machine: Machine, *sizes: Datum) -> Buffer:
        dynamic = (signed(defined(size, "a size"), 64) for size in sizes)
        actual = tuple(next(dynamic) if size < 0 else size for size in shape)
        if any(size < 0 for size in actual):
            raise Undefined("a negative size")
        return Buffer(element, actual, unset(math.prod(actual)))

    return step_of(op, run)


def load(machine: Machine, buffer: Datum, *indices: Datum) -> Datum:
    return live(buffer).cells[position(buffer, indices)]


def store(machine: Machine, value: Datum, buffer: Datum, *indices: Datum) -> None:
    live(buffer, writing=True).cells[position(buffer, indices)] = value


def copy(machine: Machine, source: Datum, target: Datum) -> None:
    if live(source).shape != live(target, writing=True).shape:
        raise Undefined("a copy between different shapes")
    target.cells[:] = source.cells


def deallocate(machine: Machine, buffer: Datum) -> None:
    live(buffer, writing=True).freed = True


def dimension(machine: Machine, buffer: Datum, axis: Datum) -> int:
    if defined(axis, "an axis") >= len(live(buffer).shape):
        raise Undefined("an axis out of bounds")
    return int(buffer.shape[axis])


def allocate_bytes(op: Op) -> Step:
    size = size_of(str(op.attributes["elem_type"]))
    return step_of(op, lambda machine, count: Pointer(Buffer(None, (), unset(size * defined(count, "a size")))))


def element_pointer(op: Op) -> Step:
    indices, types = list(op.attributes["rawConstantIndices"]), [str(op.attributes["elem_type"])]
    while len(types) < len(indices) and (found := ARRAY.fullmatch(types[-1])):
        types.append(found[2])
    strides = [size_of(type_) for type_ in types]
    widths = [integer_width(type_) for type_ in types_of(op.operands[1:])]
    inbounds = "inbounds" in op.attributes or literal(str(op.attributes.get("noWrapFlags", 0)), "i32") & 1

    def run(machine: Machine, base: Datum, *operands: Datum) -> Datum:
        if base is POISON or POISON in operands:
            return POISON
        if not isinstance(base, Pointer):
            raise Unsupported("an unknown address")
        dynamic = map(signed, operands, widths)
        steps = [next(dynamic) if index == DYNAMIC_INDEX else index for index in indices]
        offset = base.offset + sum(step * stride for step, stride in zip(steps, strides, strict=True))
        if inbounds and any(steps) and not 0 <= offset <= len(base.buffer.cells if base.buffer else ()):
            return POISON
        return Pointer(base.buffer, signed(offset % (1 << 64), 64))

    return step_of(op, run)


def compare_pointers(op: Op) -> Step:
    predicate = predicate_of({"predicate": str(op.attributes["predicate"])}, PREDICATES)
    compare = comparison(predicate, 64)

    def run(machine: Machine, *operands: Datum) -> Datum:
        if POISON in operands:
            return POISON
        targets = [each.buffer if isinstance(each, Pointer) else each for each in operands]
        if targets[0] is targets[1]:
            return compare(*((getattr(each, "offset", 0) + (1 << 32)) % (1 << 64) for each in operands))
        mergeable = None not in targets and any(isinstance(each, Buffer | Code) and each.mergeable for each in targets)
        if mergeable or predicate not in ("eq", "ne"):
            machine.choices[op.name, id(op)] = op
        return int(predicate == "ne")

    return step_of(op, run)


OPS: dict[str, Callable[[Op], Step]] = {
    "memref.alloc": allocate,
    "memref.alloca": allocate,
    "memref.load": lambda op: step_of(op, load),
    "memref.store": lambda op: step_of(op, store),
    "memref.copy": lambda op: step_of(op, copy),
    "memref.dealloc": lambda op: step_of(op, deallocate),
    "memref.dim": lambda op: step_of(op, dimension),
    "memref.cast": lambda op: step_of(op, lambda machine, buffer: buffer),
    "util.global.load.indirect": lambda op: access(op, 0, None),
    "util.global.store.indirect": lambda op: access(op, 1, 0),
    "llvm.alloca": allocate_bytes,
    "llvm.getelementptr": element_pointer,
    "llvm.icmp": compare_pointers,  # on integers it is a scalar op
}
