"""A module's symbols: who can see each, whether the linker may replace it, and what a global starts with."""

import math
import re

from eggfold.ir import schema
from eggfold.ir.model import Op, Program
from eggfold.verify.interpret.constants import constant_value, elements
from eggfold.verify.interpret.layout import size_of, to_bytes, unset
from eggfold.verify.interpret.memory import shape_of
from eggfold.verify.interpret.remarks import remarks_on, worded
from eggfold.verify.interpret.scalars import is_scalar, literal
from eggfold.verify.interpret.values import POISON, Buffer

# These ops run nothing, and say how the module is to be built or linked.
DESCRIPTIONS = frozenset(("llvm.module_flags", "llvm.comdat", "llvm.linker_options", "llvm.named_metadata"))


def top_level(program: Program) -> list[Op]:
    return [op for block in program.root.regions[0] for op in block.ops]


def symbols_of(program: Program) -> dict[str, Op]:
    return {op.attributes["sym_name"].value: op for op in top_level(program) if "sym_name" in op.attributes}


def is_global(op: Op) -> bool:
    return isinstance(op.traits.role, schema.Global) or op.name == "memref.global"


def linkage(op: Op) -> str:
    found = re.search(r"linkage<(\w+)>", str(op.attributes.get("linkage", op.attributes.get("llvm.linkage"))))
    return found[1] if found else ""


def is_private(op: Op) -> bool:
    role = op.traits.role
    return op.meets((role if isinstance(role, schema.Symbol) else schema.Symbol()).private)


def is_weak(op: Op) -> bool:
    """The linker may take another module's definition, which need not behave alike."""
    return linkage(op) in ("weak", "linkonce", "common")


def is_mergeable(op: Op) -> bool:
    """Nothing may depend on its address. Only `llvm` can compare two."""
    return op.dialect != "llvm" or str(op.attributes.get("unnamed_addr", "0"))[0] != "0"


def is_external(op: Op) -> bool:
    """Of a global: another module says what it starts with."""
    role = op.traits.role
    initial = op.attributes.get(role.initial if isinstance(role, schema.Global) else "initial_value")
    if op.dialect in ("llvm", "memref"):
        return "externally_initialized" in op.attributes or (initial is None and not any(op.regions))
    return initial is not None and str(initial).startswith("#ml_program.extern")


def initial_buffer(op: Op) -> Buffer:
    """A global's contents before anything runs. Those of an external one are yet to be drawn."""
    role = op.traits.role
    if not isinstance(role, schema.Global):
        shape, element = shape_of(str(op.attributes["type"]))
        initial, constant = op.attributes.get("initial_value"), "constant" in op.attributes
        cells = unset(math.prod(shape)) if str(initial) in ("None", "unit") else elements(initial, element)
        return Buffer(element, shape, cells, constant, mergeable=constant)
    type_, initial = str(op.attributes[role.type]), None if is_external(op) else op.attributes.get(role.initial)
    constant = not op.meets(role.mutable)
    if op.dialect == "llvm":
        cells = unset(size_of(type_)) if initial is None else to_bytes(constant_value(initial, type_), type_)
        remarks = frozenset(worded(remarks_on(op, ("alignment", "dso_local", "linkage", "comdat"))))
        return Buffer(
            None, (), cells, constant, mergeable=constant and is_mergeable(op), declared=type_, remarks=remarks
        )
    if initial is not None:
        return Buffer(type_, (), [constant_value(initial, type_)], constant)
    return Buffer(type_, (), [literal("0", type_) if role.zero_by_default and is_scalar(type_) else POISON], constant)
