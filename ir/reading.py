"""From a file, or standard input, to programs."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from eggfold.ir import neura
from eggfold.ir.aliases import protect_aliases
from eggfold.ir.blobs import sample_blobs
from eggfold.ir.errors import InputError
from eggfold.ir.files import decode, read_bytes
from eggfold.ir.lift import lift
from eggfold.ir.model import Program
from eggfold.ir.tables import Tables
from eggfold.ir.text import BYTECODE_MAGIC, MAX_BYTES, new_context, parse, skip_dialect_classes

SEPARATOR = "// -----"
SEPARATOR_LINE = re.compile(rf"^[ \t]*{SEPARATOR}[ \t\r]*$", re.MULTILINE)


def read_source(path: str) -> tuple[str | bytes, str]:
    """Text, or bytecode, and the name to give it in messages."""
    skip_dialect_classes()  # only commands read files, and they own their process
    name = "<stdin>" if path == "-" else path.encode(errors="replace").decode()
    data = sys.stdin.buffer.read() if path == "-" else read_bytes(Path(path), MAX_BYTES)
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: error: larger than the limit of {MAX_BYTES >> 20} MiB")
    return data if data.startswith(BYTECODE_MAGIC) else decode(data, name), name


def chunks(text: str) -> Iterator[tuple[str, int]]:
    """Each part between separators, with the number of its first line."""
    line = 1
    for chunk in SEPARATOR_LINE.split(text):
        yield chunk, line
        line += chunk.count("\n")


def parse_program(
    source: str | bytes, name: str, *, allow_unregistered: bool, foreign: bool, tables: Tables, first_line: int = 1
) -> Program:
    spell: Callable[[str], str] = str
    if isinstance(source, str) and foreign:
        source, spell = protect_aliases(source)
    elif isinstance(source, str) and neura.is_neura(source):
        source, spell, allow_unregistered = neura.to_generic(source, name, first_line), neura.spell, True
    context = new_context(allow_unregistered=allow_unregistered, foreign=foreign)
    program = lift(parse(source, name, context, first_line), tables, name)
    program.spell = spell
    program.blob_samples = sample_blobs(source) if isinstance(source, str) else {}
    return program


def read_program(path: str, *, allow_unregistered: bool, foreign: bool, tables: Tables) -> Program:
    return parse_program(*read_source(path), allow_unregistered=allow_unregistered, foreign=foreign, tables=tables)
