"""`llvm`'s pointers into bytes, and its aggregates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from eggfold.ir import schema
from eggfold.ir.model import Op
from eggfold.verify.interpret.integers import PREDICATES, comparison
from eggfold.verify.interpret.layout import ARRAY, from_bytes, layout, size_of, to_bytes, unset
from eggfold.verify.interpret.machine import Code, Machine, Step, defined, step_of, types_of
from eggfold.verify.interpret.memory import live
from eggfold.verify.interpret.remarks import note
from eggfold.verify.interpret.scalars import literal, predicate_of
from eggfold.verify.interpret.values import (
    POISON,
    Buffer,
    Datum,
    Pointer,
    Undefined,
    Unsupported,
    integer_width,
    signed,
)

DYNAMIC_INDEX = -(1 << 31)  # in `rawConstantIndices`
INBOUNDS, NO_SIGNED_WRAP, NO_UNSIGNED_WRAP = 1, 2, 4  # in `noWrapFlags`


def span(machine: Machine, op: Op, pointer: Datum, count: int, *, writing: bool = False) -> tuple[Buffer, slice]:
    buffer, end = target_of(pointer, writing=writing), pointer.offset + count
    if pointer.offset < 0 or end > len(buffer.cells):
        raise Undefined("an access out of bounds")
    for guard in machine.guards:
        guard.access(pointer, range(pointer.offset, end), writing=writing)
    if buffer.remarks:
        note(machine, op, buffer.remarks)
    return buffer, slice(pointer.offset, end)


def target_of(pointer: Datum, *, writing: bool = False) -> Buffer:
    if not isinstance(defined(pointer, "an address"), Pointer):
        raise Unsupported("an access through an unknown address")
    return live(pointer.buffer, writing=writing)


def access(op: Op, address: int, stored: int | None) -> Step:
    """A load or a store through a pointer. One that is volatile or atomic also goes into the trace."""
    role, ordering = op.traits.role, literal(str(op.attributes.get("ordering", 0)), "i64")
    traced = isinstance(role, schema.Access) and not op.meets(role.when)
    label = op.name + " volatile" * ("volatile_" in op.attributes) + f" with ordering {ordering}" * bool(ordering)
    type_ = (op.results[0] if stored is None else op.operands[stored]).type.text

    def run(machine: Machine, *operands: Datum) -> Datum:
        if traced:
            machine.record(label, operands, sees_all=True)
        element = target_of(operands[address]).element
        if element not in (None, type_):
            raise Unsupported(f"an access of type {type_}")
        count = 1 if element else size_of(type_)
        buffer, where = span(machine, op, operands[address], count, writing=stored is not None)
        if stored is None:
            return buffer.cells[where.start] if element else from_bytes(buffer.cells[where], type_)
        value = operands[stored]
        if isinstance(value, float) and math.isnan(value):  # as bytes, its payload shows
            machine.choices["stored NaN", sum(key[0] == "stored NaN" for key in machine.choices)] = op
        for guard in machine.guards if buffer in machine.exposed or buffer.declared else ():
            guard.capture(value)
        buffer.cells[where] = [value] if element else to_bytes(value, type_)
        return None

    return step_of(op, run)


def block_access(op: Op) -> Step:
    """`memset`, `memcpy` and `memmove`."""
    volatile = str(op.attributes.get("isVolatile")) == "true"

    def run(machine: Machine, target: Datum, source: Datum, count: Datum) -> None:
        if volatile:
            machine.record(op.name, (target, source, count), sees_all=True)
        if not defined(count, "a size"):
            return
        buffer, where = span(machine, op, target, count, writing=True)
        if op.name.endswith("memset"):
            buffer.cells[where] = [source] * count
            return
        origin, taken = span(machine, op, source, count)
        if op.name.endswith("memcpy") and origin is buffer and 0 < abs(where.start - taken.start) < count:
            raise Undefined("a copy between ranges that overlap")
        buffer.cells[where] = origin.cells[taken]

    return step_of(op, run)


def allocated(machine: Machine, cells: list[Datum]) -> Pointer:
    buffer = Buffer(None, (), cells)
    for guard in machine.guards:
        guard.allocate(buffer)
    return Pointer(buffer)


def copy_of(machine: Machine, op: Op, pointer: Datum, type_: str) -> Pointer:
    buffer, where = span(machine, op, pointer, size_of(type_))
    return allocated(machine, buffer.cells[where])


def allocate(op: Op) -> Step:
    size = size_of(str(op.attributes["elem_type"]))
    return step_of(op, lambda machine, count: allocated(machine, unset(size * defined(count, "a size"))))


def lifetime(op: Op) -> Step:
    def run(machine: Machine, pointer: Datum) -> None:
        if isinstance(pointer, Pointer) and pointer.buffer:
            pointer.buffer.cells, pointer.buffer.freed = unset(len(pointer.buffer.cells)), op.name.endswith("end")

    return step_of(op, run)


def strides_of(type_: str, indices: Sequence[int]) -> list[tuple[int, int]]:
    """For each index, the bytes that one more adds, and those that it adds in any case."""
    strides = [(size_of(type_), 0)]
    for index in indices[1:]:
        if found := ARRAY.fullmatch(type_):
            type_ = found[2]
            strides.append((size_of(type_), 0))
        else:
            offset, type_ = (layout(type_).members or ())[index]
            strides.append((0, offset))
    return strides


def element_pointer(op: Op) -> Step:
    indices = list(op.attributes["rawConstantIndices"])
    strides = strides_of(str(op.attributes["elem_type"]), indices)
    widths = [integer_width(type_) for type_ in types_of(op.operands[1:])]
    flags = literal(str(op.attributes.get("noWrapFlags", 0)), "i32") | ("inbounds" in op.attributes)

    def run(machine: Machine, base: Datum, *operands: Datum) -> Datum:
        if base is POISON or POISON in operands:
            return POISON
        if not isinstance(base, Pointer):
            raise Unsupported("an unknown address")
        dynamic, offset = map(signed, operands, widths), base.offset
        for index, (stride, fixed) in zip(indices, strides, strict=True):
            step = (next(dynamic) if index == DYNAMIC_INDEX else index) * stride + fixed
            offset += step
            outside = not 0 <= offset <= len(base.buffer.cells if base.buffer else ())
            if step and flags & (
                INBOUNDS * outside | NO_SIGNED_WRAP * (abs(step) >= 1 << 63) | NO_UNSIGNED_WRAP * (step < 0)
            ):
                return POISON
        return replace(base, offset=signed(offset % (1 << 64), 64))

    return step_of(op, run)


def compare_pointers(op: Op) -> Step:
    predicate = predicate_of({"predicate": str(op.attributes["predicate"])}, PREDICATES)
    compare = comparison(predicate, 64)

    def run(machine: Machine, *operands: Datum) -> Datum:
        if POISON in operands:
            return POISON
        if not all(isinstance(each, Pointer | Code) for each in operands):
            raise Unsupported("a comparison of these values")
        targets = [each.buffer if isinstance(each, Pointer) else each for each in operands]
        if targets[0] is targets[1]:
            return compare(*((getattr(each, "offset", 0) + (1 << 32)) % (1 << 64) for each in operands))
        mergeable = None not in targets and any(isinstance(each, Buffer | Code) and each.mergeable for each in targets)
        if mergeable or predicate not in ("eq", "ne"):
            machine.choices[op.name, id(op)] = op
        return int(predicate == "ne")

    return step_of(op, run)


def extracted(value: Datum, position: Sequence[int]) -> Datum:
    return extracted(value[position[0]], position[1:]) if position and value is not POISON else value


def inserted(value: Datum, type_: str, position: Sequence[int], part: Datum) -> Datum:
    if not position:
        return part
    members, at = layout(type_).members or (), position[0]
    parts = unset(len(members)) if value is POISON else value.copy()
    parts[at] = inserted(parts[at], members[at][1], position[1:], part)
    return parts


def member(op: Op) -> Step:
    position, type_ = list(op.attributes["position"]), op.operands[0].type.text
    layout(type_)  # raises unless the values of this type are lists
    if len(op.operands) == 1:
        return step_of(op, lambda machine, value: extracted(value, position))
    return step_of(op, lambda machine, value, part: inserted(value, type_, position, part))


def assume(machine: Machine, condition: Datum, *bundled: Datum) -> None:
    if bundled:
        raise Unsupported("an operand bundle")
    if not defined(condition, "an assumption"):
        raise Undefined("an assumption that is false")


OPS: dict[str, Callable[[Op], Step]] = {
    "util.global.load.indirect": lambda op: access(op, 0, None),
    "util.global.store.indirect": lambda op: access(op, 1, 0),
    "llvm.alloca": allocate,
    "llvm.getelementptr": element_pointer,
    "llvm.icmp": compare_pointers,  # on integers it is a scalar op
    "llvm.extractvalue": member,
    "llvm.insertvalue": member,
    "llvm.intr.assume": lambda op: step_of(op, assume),
    "llvm.intr.expect": lambda op: step_of(op, lambda machine, value, expected: value),
    **dict.fromkeys(("llvm.intr.lifetime.start", "llvm.intr.lifetime.end"), lifetime),
    **dict.fromkeys(("llvm.intr.memset", "llvm.intr.memcpy", "llvm.intr.memmove"), block_access),
}
