"""The ops of `memref` on the plain layout, and those of `llvm` on pointers to elements of one type."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import z3

from eggfold.ir.model import Op
from eggfold.rules.model import bit, resize
from eggfold.verify.interpret.integers import PREDICATES
from eggfold.verify.interpret.layout import ARRAY, size_of
from eggfold.verify.interpret.pointers import DYNAMIC_INDEX, INBOUNDS, NO_SIGNED_WRAP, NO_UNSIGNED_WRAP, strides_of
from eggfold.verify.interpret.scalars import literal, predicate_of
from eggfold.verify.interpret.values import POISON, memref_parts
from eggfold.verify.validate.buffers import Buffer, Write
from eggfold.verify.validate.logic import (
    WORD,
    Condition,
    Number,
    Unmodelled,
    all_of,
    any_of,
    either,
    equal,
    formula_of,
    negated,
    number_of,
    word,
)
from eggfold.verify.validate.run import Access, Run
from eggfold.verify.validate.values import Reference, Scalar, Symbolic, Target, merged, scalar_of, sort_of

Place = tuple[Target, Number]  # with the position of an element
ALIGNED = frozenset(("llvm.load", "llvm.store", "llvm.alloca", "memref.alloc", "memref.alloca"))
LARGEST = 1 << 60  # no buffer has more elements


def layout_of(type_: str) -> tuple[tuple[int, ...], str]:
    if "strided" in type_ or not (parts := memref_parts(type_)):
        raise Unmodelled(f"no model of the layout of {type_}")
    return parts


def elements_of(type_: str) -> tuple[int, str]:
    """Of an `llvm` type: how many scalars it holds, and their type."""
    count = 1
    while found := ARRAY.fullmatch(type_):
        count, type_ = count * int(found[1]), found[2]
    sort_of(type_)
    return count, type_


def fits(shape: Sequence[Number]) -> Condition:
    """Whether a buffer can have that shape. Its size is then no product that wraps."""
    dynamic = [size for size in shape if not isinstance(size, int)]
    if len(dynamic) > 1:
        sizes = [z3.ZeroExt(64 * len(shape), word(size)) for size in shape]
        return all_of(*(size >= 0 for size in shape), z3.ULE(z3.Product(sizes), LARGEST))
    others = max(1, math.prod(size for size in shape if isinstance(size, int)))
    return all_of(*(size >= 0 for size in shape), *(size <= LARGEST // others for size in dynamic))


def live(run: Run, reference: Reference, *, writing: bool = False) -> Iterator[Target]:
    """Each buffer that it may be, with the run under that condition."""
    run.undefined_if(reference.poison)
    for target in reference.targets:
        with run.under(target.when):
            if isinstance(buffer := target.object, Buffer):
                run.undefined_if(buffer.freed, writing and buffer.constant)
                run.written.update([buffer.label] * writing)
                yield target
            else:
                run.undefined_if(True)


def indexed(run: Run, reference: Reference, indices: Sequence[Scalar], *, writing: bool) -> Iterator[Place]:
    numbers = [number_of(run.defined(index)) for index in indices]
    for target in live(run, reference, writing=writing):
        position = 0
        for number, size in zip(numbers, target.object.shape, strict=True):
            run.undefined_if(number < 0, number >= size)
            position = number if equal(position, 0) is True else position * size + number
        yield target, position


def pointed_at(run: Run, reference: Reference, type_: str, *, writing: bool) -> Iterator[Place]:
    size = size_of(type_)
    for target in live(run, reference, writing=writing):
        buffer, offset = target.object, target.offset
        if (buffer.element or run.outside.elements.setdefault(buffer.label, type_)) != type_:
            raise Unmodelled(f"no model of memory that is used as {type_} and as another type")
        run.undefined_if(negated(is_inside(target, offset, size)))
        run.bound_if(offset & size - 1 != 0, "accesses to whole elements")
        yield target, offset >> size.bit_length() - 1


def read(run: Run, places: Iterator[Place], type_: str) -> list[Symbolic]:
    value = None
    for target, position in places:
        run.accesses.append(Access(run.here, target, position, writes=False))
        cell = target.object.contents.at(position)
        value = cell if value is None else merged(target.when, cell, value)
    run.spend(len(run.accesses) // 32)
    return [value or scalar_of(POISON, type_)]


def write(run: Run, places: Iterator[Place], value: Symbolic) -> list[Symbolic]:
    if not isinstance(value, Scalar):
        raise Unmodelled("no model of memory that holds anything but numbers")
    for target, position in places:
        run.accesses.append(Access(run.here, target, position, writes=True))
        target.object.write(run.here, lambda at: value, position)
    return []


def load(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    return read(run, indexed(run, operands[0], operands[1:], writing=False), op.results[0].type.text)


def store(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    return write(run, indexed(run, operands[1], operands[2:], writing=True), operands[0])


def check_alignment(op: Op, run: Run, type_: str, holds: Callable[[int, int], bool]) -> None:
    """Every element is taken to lie at a multiple of its size."""
    if not holds(literal(str(op.attributes.get("alignment", size_of(type_))), "i64"), size_of(type_)):
        run.gaps[f"no model of an alignment that is not natural, in '{op.name}'"] = None


def load_through(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    sort_of(type_ := op.results[0].type.text)
    check_alignment(op, run, type_, int.__eq__)
    return read(run, pointed_at(run, operands[0], type_, writing=False), type_)


def store_through(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    sort_of(type_ := op.operands[0].type.text)
    check_alignment(op, run, type_, int.__eq__)
    return write(run, pointed_at(run, operands[1], type_, writing=True), operands[0])


def allocated(run: Run, element: str, shape: tuple[Number, ...]) -> Buffer:
    unset = scalar_of(POISON, element)
    run.undefined_if(negated(fits(shape)))
    run.allocated.append(Buffer(element, shape, Write(True, lambda at: unset)))
    return run.allocated[-1]


def allocate(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    shape, element = layout_of(op.results[0].type.text)
    dynamic = iter([number_of(run.defined(each)) for each in operands])
    buffer = allocated(run, element, tuple(next(dynamic) if size < 0 else size for size in shape))
    buffer.on_stack = op.name.endswith("alloca")
    return [Reference((Target(True, buffer),))]


def allocate_bytes(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    (count, element), times = elements_of(str(op.attributes["elem_type"])), number_of(run.defined(operands[0]))
    if not isinstance(times, int):
        raise Unmodelled("no model of an 'llvm.alloca' whose size varies")
    check_alignment(op, run, element, int.__ge__)
    buffer = allocated(run, element, (count * times,))
    buffer.bounds, buffer.on_stack = (0, count * times * size_of(element)), True
    return [Reference((Target(True, buffer),))]


def copy(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    for source in live(run, operands[0]):
        for target in live(run, operands[1], writing=True):
            run.undefined_if(negated(all_of(*map(equal, source.object.shape, target.object.shape))))
            run.accesses += [Access(run.here, source, None, writes=False), Access(run.here, target, None, writes=True)]
            target.object.write(run.here, source.object.contents.at)
    return []


def deallocate(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    for target in live(run, operands[0], writing=True):
        run.undefined_if(target.object.on_stack, target.object.label.startswith("@"))
        run.accesses.append(Access(run.here, target, None, writes=True))
        target.object.freed = any_of(target.object.freed, run.here)
    return []


def dimension(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    axis, found = number_of(run.defined(operands[1])), 0
    for target in live(run, operands[0]):
        run.undefined_if(axis < 0, axis >= len(target.object.shape))
        for at, size in enumerate(target.object.shape):
            found = either(all_of(target.when, equal(axis, at)), size, found)
    return [Scalar(word(found))]


def cast(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    shape = layout_of(op.results[0].type.text)[0]
    for target in operands[0].targets:
        pairs = zip(shape, target.object.shape, strict=True)
        same = all_of(*(equal(size, actual) for size, actual in pairs if size >= 0))
        run.undefined_if(all_of(target.when, negated(same)))
    return [operands[0]]


def is_inside(target: Target, offset: Number, spare: int = 0) -> Condition:
    low, high = getattr(target.object, "bounds", (0, 0))
    return all_of(offset >= low, offset <= high - spare)


def element_pointer(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    indices, (base, *given) = list(op.attributes["rawConstantIndices"]), operands
    flags = literal(str(op.attributes.get("noWrapFlags", 0)), "i32") | INBOUNDS * ("inbounds" in op.attributes)
    if any(each.value.size() > 64 for each in given) or (flags & ~INBOUNDS and not flags & INBOUNDS):
        raise Unmodelled("no model of this 'llvm.getelementptr'")
    dynamic, targets, poison = iter(given), base.targets, any_of(*(each.poison for each in operands))
    for index, (stride, fixed) in zip(indices, strides_of(str(op.attributes["elem_type"]), indices), strict=True):
        number = number_of(next(dynamic).value) if index == DYNAMIC_INDEX else index
        number = number if isinstance(number, int) else resize(number, WORD, z3.SignExt)
        step, most = number * stride + fixed, ((1 << 63) - 1) // max(stride, 1)
        moved = [each._replace(offset=wrapped(each.offset + step)) for each in targets]
        if flags & (INBOUNDS | NO_SIGNED_WRAP):
            outside = (
                all_of(old.when, negated(all_of(is_inside(old, old.offset), is_inside(new, new.offset))))
                for old, new in zip(targets, moved, strict=True)
            )
            leaves = all_of(negated(equal(step, 0)), any_of(*outside))
            poison = any_of(poison, number > most, number < -most, leaves, bool(flags & NO_UNSIGNED_WRAP) and step < 0)
        targets = tuple(moved)
    return [Reference(targets, poison)]


def wrapped(offset: Number) -> Number:
    return number_of(word(offset)) if isinstance(offset, int) else offset


def compare_pointers(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    predicate = predicate_of({"predicate": str(op.attributes["predicate"])}, PREDICATES)
    if predicate not in ("eq", "ne"):
        raise Unmodelled("no model of the order of two pointers")
    same, poison = list[Condition](), any_of(*(each.poison for each in operands))
    for one, other in ((one, other) for one in operands[0].targets for other in operands[1].targets):
        both = all_of(one.when, other.when)
        if one.object == other.object:
            same.append(all_of(both, equal(one.offset, other.offset)))
            continue
        # The end of one object may be the start of another, and two like constants or functions may be one.
        has_null = one.object is None or other.object is None
        apart = [is_inside(each, each.offset, spare=not has_null) for each in (one, other)]
        apart += [has_null or not getattr(each.object, "mergeable", True) for each in (one, other)]
        run.bound_if(all_of(both, negated(poison), negated(all_of(*apart))), "comparisons that no layout can change")
    holds = any_of(*same) if predicate == "eq" else negated(any_of(*same))
    return [Scalar(bit(formula_of(holds)), poison)]


def with_promise(reference: Reference, promise: object) -> Reference:
    targets = (each._replace(based_on=each.based_on | {promise}) for each in reference.targets)
    return replace(reference, targets=tuple(targets))


OPS = {
    "memref.alloc": allocate,
    "memref.alloca": allocate,
    "memref.load": load,
    "memref.store": store,
    "memref.copy": copy,
    "memref.dealloc": deallocate,
    "memref.dim": dimension,
    "memref.cast": cast,
    "llvm.alloca": allocate_bytes,
    "llvm.load": load_through,
    "llvm.store": store_through,
    "llvm.getelementptr": element_pointer,
}
