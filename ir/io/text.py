"""MLIR's parser and printer, with eggfold's limits and messages."""

import re
from typing import Any

from iree.compiler import ir

from eggfold.ir.errors import InputError
from eggfold.ir.registered import has_dialect

MAX_BYTES = 4 << 30
STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'  # none crosses a line, so text that is not valid cannot make it run on
ALIAS = re.compile(r"[#!][\w$\-]+")
ALIAS_DEFINITION = re.compile(rf"^({ALIAS.pattern}) *=(.*)$", re.MULTILINE)
BYTECODE_MAGIC = b"ML\xefR"
FOREIGN_HINT = (
    "note: if this is another MLIR version's syntax or dialect, pass it through in generic form:\n"
    "  their-opt --mlir-print-op-generic in.mlir | eggfold opt --foreign | their-opt"
)
OTHER_VERSION = re.compile(r"custom op|unregistered|dialect|propert|attribute|expected '|unknown", re.IGNORECASE)


def new_context(*, allow_unregistered: bool = False, foreign: bool = False) -> ir.Context:
    # The base class registers no dialect, so that every op, type and attribute stays as it was written.
    context = ir.Context.__base__() if foreign else ir.Context(load_on_create_dialects=[])
    context.allow_unregistered_dialects = allow_unregistered or foreign
    context.enable_multithreading(False)
    return context


def skip_dialect_classes() -> None:
    """Stops the bindings from importing each dialect's Python classes. We use none, but a host program may."""
    from iree.compiler._mlir_libs import _mlir

    _mlir.globals.dialect_search_modules = []


def parse(source: str | bytes, name: str, context: ir.Context) -> ir.Module:
    """Parse and verify text or bytecode. Messages and locations name the user's own file and lines."""
    try:
        return ir.Module.parse(source, context)
    except ir.MLIRError as error:
        message = describe(error, name)
        hint = has_dialect("func", context) and OTHER_VERSION.search(message) and "' op " not in message
        raise InputError(f"{message}\n{FOREIGN_HINT}" if hint else message) from None


def verified(module: ir.Module, name: str) -> ir.Module:
    try:
        module.operation.verify()
    except ir.MLIRError as error:
        raise InputError(describe(error, name)) from None
    return module


def position(location: ir.Location, name: str) -> str:
    """A location as `file:line:column`, with `name` in place of the "-" that the bindings call every parsed text."""
    found = re.search(r'"([^"]*)":(\d+):(\d+)', str(location))
    return f"{name if found[1] == '-' else found[1]}:{found[2]}:{found[3]}" if found else name


def describe(error: ir.MLIRError, name: str) -> str:
    lines = []
    for diagnostic in error.error_diagnostics[:1]:
        for kind, each in (("error", diagnostic), *(("note", note) for note in diagnostic.notes)):
            if not each.message.startswith("see current operation"):
                lines.append(f"{position(each.location, name)}: {kind}: {each.message[:1000]}")
    return "\n".join(lines) or f"{name}: error: not valid MLIR"


def printing_flags(module: ir.Module, *, generic: bool, debuginfo: bool) -> dict[str, bool]:
    """The printer's keywords. With no dialects registered the form is always generic, as another version of MLIR may
    not read the custom syntax of `builtin`."""
    return {"print_generic_op_form": generic or not has_dialect("func", module.context), "enable_debug_info": debuginfo}


def print_module(module: ir.Module, *, generic: bool = False, debuginfo: bool = False) -> str:
    flags = printing_flags(module, generic=generic, debuginfo=debuginfo)
    text: bytes = module.operation.get_asm(binary=True, assume_verified=True, **flags)  # a quarter quicker than as str
    return text.decode()


def print_attribute(attribute: ir.Attribute, **flags: object) -> Any:
    """Prints an attribute on a dummy op, since only an op's printer takes flags, and prints a resource's bytes."""
    nowhere = ir.Location.unknown(attribute.context)
    carrier = ir.Operation.create(
        "builtin.unrealized_conversion_cast", attributes={"it": attribute}, loc=nowhere, ip=False
    )
    return carrier.operation.get_asm(print_generic_op_form=True, **flags)
