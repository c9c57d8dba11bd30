"""From a file, or standard input, to programs."""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path

from eggfold.ir.files import check_size, decode, read_bytes
from eggfold.ir.hooks import hooks
from eggfold.ir.io.aliases import protect_aliases
from eggfold.ir.io.blobs import abridged, sample_blobs
from eggfold.ir.io.containers import disguise, has_containers, reveal
from eggfold.ir.io.lift import Lift, lift
from eggfold.ir.io.nesting import check_nesting
from eggfold.ir.io.text import BYTECODE_MAGIC, MAX_BYTES, new_context, parse, skip_dialect_classes
from eggfold.ir.model import Program
from eggfold.ir.tables import Tables

SEPARATOR = "// -----"
SEPARATOR_LINE = re.compile(rf"^[ \t]*{SEPARATOR}[ \t\r]*$".encode(), re.MULTILINE)


def read_source(path: str) -> tuple[bytes, str]:
    """Text or bytecode, and the name to give it in messages. Text stays bytes, as it may hold gigabytes of weights."""
    skip_dialect_classes()  # only commands read files, and they own their process
    name = "<stdin>" if path == "-" else path.encode(errors="replace").decode()
    data = sys.stdin.buffer.read() if path == "-" else read_bytes(Path(path), MAX_BYTES)
    check_size(len(data), MAX_BYTES, name)
    return data.removeprefix(BOM_UTF8), name


def chunks(data: bytes) -> Iterator[bytes]:
    """Each part between `// -----` lines, padded with newlines so that it keeps its line numbers."""
    lines = 0
    for chunk in [data] if data.startswith(BYTECODE_MAGIC) else SEPARATOR_LINE.split(data):
        yield b"\n" * lines + chunk
        lines += chunk.count(b"\n")


def parse_program(
    source: str | bytes, name: str, *, allow_unregistered: bool, foreign: bool, tables: Tables, lift: Lift = lift
) -> Program:
    source = (source.encode(errors="surrogatepass") if isinstance(source, str) else source).removeprefix(BOM_UTF8)
    outline = "" if source.startswith(BYTECODE_MAGIC) else decode(abridged(source), name)
    check_nesting(outline, name)
    spell: Callable[[str], str] = str
    if outline and foreign:
        source, spell = for_no_dialects(decode(source, name))
    elif dialect := next((each for each in hooks("syntax").values() if each.suits(outline)), None):
        source, spell, allow_unregistered = dialect.to_generic(decode(source, name), name), dialect.spell, True
    context = new_context(allow_unregistered=allow_unregistered, foreign=foreign)
    program = lift(parse(source, name, context), tables, name)
    program.spell, program.blob_samples = spell, sample_blobs(outline)
    return program


def for_no_dialects(text: str) -> tuple[str, Callable[[str], str]]:
    """Text that parses with no dialect registered, and what undoes the change on the printed result."""
    if not has_containers(text):
        return protect_aliases(text)
    text, restore = protect_aliases(disguise(text))
    return text, lambda printed: reveal(restore(printed))
