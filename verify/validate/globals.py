"""Globals as buffers: what they start with, and the ops that read and write them by name."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from iree.compiler import ir

from eggfold.ir import schema
from eggfold.ir.model import Op, Value
from eggfold.verify.interpret import symbols
from eggfold.verify.interpret.layout import from_bytes, size_of
from eggfold.verify.interpret.scalars import literal
from eggfold.verify.interpret.tensors import tensor_parts
from eggfold.verify.interpret.values import POISON
from eggfold.verify.validate.buffers import Buffer, Write, listed
from eggfold.verify.validate.logic import Unmodelled
from eggfold.verify.validate.memory import elements_of
from eggfold.verify.validate.run import Access, Outside, Run
from eggfold.verify.validate.values import MOST_ELEMENTS, Symbolic, Target, filled, scalar_of, scalars_in

MOST_CELLS = 1024  # of a global


class Global(NamedTuple):
    buffer: Buffer
    is_external: bool  # another module says what it starts with
    is_weak: bool  # another module may


def global_of(name: str, op: Op) -> Global:
    given, role = symbols.initial_buffer(op), op.traits.role
    if any(op.regions):
        raise Unmodelled(f"no model of the initializer of @{name}")
    shape, element, cells = given.shape, given.element or "", given.cells
    if given.declared:
        count, element = elements_of(given.declared)
        size, shape = size_of(element), (count,)
        cells = [from_bytes(cells[at * size : at * size + size], element) for at in range(min(count, MOST_CELLS + 1))]
        if literal(str(op.attributes.get("alignment", size)), "i64") < size:
            raise Unmodelled(f"no model of the alignment of @{name}")
    elif (parts := tensor_parts(element)) and isinstance(role, schema.Global):
        shape, element = parts[0], parts[1].name
        is_given = cells[0] is POISON or isinstance(op.attributes.get(role.initial), ir.DenseElementsAttr)
        if -1 in shape or math.prod(shape) > MOST_ELEMENTS or not is_given:
            raise Unmodelled(f"no model of the tensor in @{name}")
        cells = [POISON] * math.prod(shape) if cells[0] is POISON else cells[0].array.ravel().tolist()
    if not 0 < len(cells) <= MOST_CELLS:
        raise Unmodelled(f"no model of @{name}, which is empty or has more than {MOST_CELLS} elements")
    contents = Write(True, listed([scalar_of(cell, element) for cell in cells]))
    is_public = symbols.is_external(op) or not symbols.is_private(op)
    bounds = (0, len(given.cells)) if given.declared else None
    buffer = Buffer(element, shape, contents, f"@{name}", is_public, given.constant, given.mergeable, bounds=bounds)
    return Global(buffer, symbols.is_external(op), symbols.is_weak(op))


def starting_globals(modules: Sequence[dict[str, Global]], outside: Outside) -> list[dict[str, Buffer]]:
    """A public global exists for both modules, even if only one declares it."""
    sides = [{name: replace(each.buffer) for name, each in module.items()} for module in modules]
    for module, own in zip(modules, sides, strict=True):
        for name, each in module.items():
            replaced = each.is_external or (each.is_weak and outside.relinks(name))
            own[name].write(replaced, outside.contents(own[name], -1))
    for own, other in (sides, sides[::-1]):
        for name, buffer in other.items():
            if buffer.exposed and not own.setdefault(name, replace(buffer)).exposed:
                raise Unmodelled(f"no model of @{name}, which is public in only one module")
    return sides


def load_global(run: Run, buffer: Buffer, result: Value) -> list[Symbolic]:
    run.accesses.append(Access(run.here, Target(True, buffer), None, writes=False))
    return [filled(result.type, buffer.contents.at)]


def store_global(run: Run, buffer: Buffer, value: Symbolic) -> list[Symbolic]:
    if buffer.constant and not run.initializing:
        raise Unmodelled(f"no model of a store to {buffer.label}, which is immutable")
    run.written.add(buffer.label)
    run.accesses.append(Access(run.here, Target(True, buffer), None, writes=True))
    buffer.write(run.here, listed(scalars_in(value)))
    return []
