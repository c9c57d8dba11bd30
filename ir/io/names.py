"""The names that the text gave to values. The parser drops them, but keeps where each op and argument stood."""

import re

from iree.compiler import ir

from eggfold.ir.io.text import BYTECODE_MAGIC
from eggfold.ir.model import Program, Value, walk

NAME = r"%[\w$.\-]+"
RESULTS = re.compile(rf"((?:{NAME}(?:\s*:\s*\d+)?\s*,?\s*)+)=\s*$")


def value_names(program: Program, source: bytes) -> dict[Value, str]:
    lines = [] if source.startswith(BYTECODE_MAGIC) else source.split(b"\n")

    def around(location: ir.Location) -> tuple[str, str]:
        if not isinstance(location, ir.FileLineColLoc) or location.filename != "-" or location.start_line > len(lines):
            return "", ""
        line, column = lines[location.start_line - 1], location.start_col - 1
        return line[:column].decode(errors="ignore"), line[column : column + 200].decode(errors="ignore")

    names: dict[Value, str] = {}
    for op in walk(program.root):
        if op.results and op.origins and (found := RESULTS.search(around(op.origins[0].location)[0])):
            groups = re.findall(rf"({NAME})(?:\s*:\s*(\d+))?", found[1])
            spelt = [f"{name}#{index}" if size else name for name, size in groups for index in range(int(size or 1))]
            names.update(zip(op.results, spelt, strict=False))
        for argument in (argument for region in op.regions for block in region for argument in block.args):
            if argument.handle and (found := re.match(NAME, around(argument.handle.location)[1])):
                names[argument] = found[0]
    return names
