"""The user's own lines and names, from an op's location."""

import ast
import linecache
import os
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from iree.compiler import ir

from eggfold.ir.model import Op, Value

LONGEST_LINE = 200


class Span(NamedTuple):
    file: str  # "-" for the MLIR text itself
    line: int
    column: int
    end_line: int
    end_column: int

    def place(self, own_file: str) -> str:
        relative = os.path.relpath(self.file or ".")
        return f"{own_file if self.file == '-' else self.file if relative.startswith('..') else relative}:{self.line}"

    def source(self) -> str:
        lines = python_lines(self.file)
        return lines[self.line - 1].strip()[:LONGEST_LINE] if 0 < self.line <= len(lines) else ""


def python_lines(file: str) -> list[str]:
    """A notebook's cells are in `linecache` too. A location may name any file, but only Python is quoted."""
    is_python = file.endswith(".py") or (file.startswith("<") and file.endswith(">"))
    return linecache.getlines(file) if is_python and (os.path.isfile(file) or file in linecache.cache) else []


def spans(location: ir.Location) -> Iterator[Span]:
    """Innermost first."""
    if isinstance(location, ir.FileLineColLoc):
        yield Span(location.filename, location.start_line, location.start_col, location.end_line, location.end_col)
    elif isinstance(location, ir.NameLoc):
        yield from spans(location.child_loc)
    elif isinstance(location, ir.CallSiteLoc):
        yield from spans(location.callee)
        yield from spans(location.caller)
    elif isinstance(location, ir.FusedLoc):
        for each in location.locations:
            yield from spans(each)


def span_of(op: Op) -> Span | None:
    return next((span for origin in op.origins for span in spans(origin.location)), None)


def argument_name(argument: Value) -> str | None:
    location = argument.handle.location if argument.handle else None
    return location.name_str if isinstance(location, ir.NameLoc) and not any(spans(location)) else None


def variable_of(op: Op) -> str | None:
    """The variable that the op's expression is assigned to. A derivative has the location of its original."""
    location = op.origins[0].location if op.origins else None
    is_derived = isinstance(location, ir.NameLoc) and "jvp(" in location.name_str
    span = None if is_derived else span_of(op)
    return assignments("".join(python_lines(span.file))).get(span[1:]) if span else None


@lru_cache(maxsize=16)
def assignments(source: str) -> dict[tuple[int | None, ...], str]:
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):
        return {}
    return {
        (value.lineno, value.col_offset, value.end_lineno, value.end_col_offset): node.targets[0].id
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and (value := node.value)
    }
