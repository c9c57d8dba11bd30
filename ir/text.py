"""MLIR's parser and printer, with eggfold's limits and messages."""

import io
import re

import numpy as np
from iree.compiler import ir

from eggfold.ir.errors import InputError
from eggfold.ir.working import MAX_NESTING

MAX_BYTES = 4 << 30
STRING = r'"(?:[^"\\]|\\.)*"'
ALIAS = re.compile(r"[#!][\w$\-]+")
ALIAS_DEFINITION = re.compile(rf"^({ALIAS.pattern}) *=(.*)$", re.MULTILINE)
BYTECODE_MAGIC = b"ML\xefR"
FOREIGN_HINT = (
    "note: if this is another MLIR version's syntax or dialect, pass it through in generic form:\n"
    "  their-opt --mlir-print-op-generic in.mlir | eggfold opt --foreign | their-opt"
)
OTHER_VERSION = re.compile(r"custom op|unregistered|dialect|propert|attribute|expected '|unknown", re.IGNORECASE)
NOT_BRACKETS = bytes(set(range(256)) - set(b"([{<>}])"))
HIDES_BRACKETS = re.compile(r'"0x[^"]*+"(?<!\\")|"[^"\\\n]*(?:\\.[^"\\\n]*)*"|//.*|->|>=|<=')


def new_context(*, allow_unregistered: bool = False, foreign: bool = False) -> ir.Context:
    # The base class registers no dialect, so that every op, type and attribute stays as it was written.
    context = ir.Context.__base__() if foreign else ir.Context(load_on_create_dialects=[])
    context.allow_unregistered_dialects = allow_unregistered or foreign
    context.enable_multithreading(False)
    return context


def skip_dialect_classes() -> None:
    """The bindings import a dialect's Python classes on first sight of it. We use none, but a host program may."""
    from iree.compiler._mlir_libs import _mlir

    _mlir.globals.dialect_search_modules = []


def has_dialect(name: str, context: ir.Context) -> bool:
    """Dialects load on demand, and asking loads it."""
    try:
        context.get_dialect_descriptor(name)
    except ValueError:
        return False
    return True


def is_registered(op_name: str, context: ir.Context) -> bool:
    return has_dialect(op_name.partition(".")[0], context) and context.is_registered_operation(op_name)


def parse(source: str | bytes, name: str, context: ir.Context, first_line: int = 1) -> ir.Module:
    """Parse and verify text or bytecode. Messages and locations name the user's own file and lines."""
    if isinstance(source, str):
        check_nesting(source, name, first_line)
        source = "\n" * (first_line - 1) + source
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
    """The bindings call every text that they parse "-"."""
    found = re.search(r'"([^"]*)":(\d+):(\d+)', str(location))
    return f"{name if found[1] == '-' else found[1]}:{found[2]}:{found[3]}" if found else name


def describe(error: ir.MLIRError, name: str) -> str:
    lines = []
    for diagnostic in error.error_diagnostics[:1]:
        for kind, each in (("error", diagnostic), *(("note", note) for note in diagnostic.notes)):
            if not each.message.startswith("see current operation"):
                lines.append(f"{position(each.location, name)}: {kind}: {each.message[:1000]}")
    return "\n".join(lines) or f"{name}: error: not valid MLIR"


def too_deep(name: str, line: int) -> InputError:
    return InputError(f"{name}:{line}: error: nested deeper than the limit of {MAX_NESTING} brackets")


def check_nesting(text: str, name: str, first_line: int) -> None:
    """MLIR's parser recurses, and dies without a message when its stack runs out."""
    if (signs := text.find("-" * MAX_NESTING)) >= 0 and "affine_" in text[text.rfind("\n", 0, signs) + 1 : signs]:
        raise too_deep(name, first_line + text.count("\n", 0, signs))  # each sign of an affine expression nests
    depths: dict[str, int] = {}
    for alias in ALIAS_DEFINITION.finditer(text) if text.count("\n#") + text.count("\n!") >= MAX_NESTING else ():
        depths[alias[1]] = 1 + max((depths.get(each, 0) for each in ALIAS.findall(alias[2])), default=0)
        if depths[alias[1]] > 4 * MAX_NESTING:  # debug information makes long chains
            raise too_deep(name, first_line + text.count("\n", 0, alias.start()))
    brackets = np.frombuffer(HIDES_BRACKETS.sub("", text).encode().translate(None, NOT_BRACKETS), np.uint8)
    depth = np.where(np.isin(brackets, list(b"([{<")), np.int8(1), np.int8(-1)).cumsum(dtype=np.int32)
    if len(depth) and depth.max() > MAX_NESTING:
        remaining = int(np.argmax(depth > MAX_NESTING))
        for number, line in enumerate(io.StringIO(text), first_line):
            remaining -= len(HIDES_BRACKETS.sub("", line).encode().translate(None, NOT_BRACKETS))
            if remaining < 0:
                raise too_deep(name, number)


def print_module(module: ir.Module, *, generic: bool = False, debuginfo: bool = False) -> str:
    text: str = module.operation.get_asm(
        print_generic_op_form=generic, enable_debug_info=debuginfo, assume_verified=True
    )
    return text
