"""egglog's s-expressions, with the line of each."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from eggfold.ir.errors import InputError
from eggfold.ir.integers import fits_i64

MAX_DEPTH = 64
TOKEN = re.compile(r';[^\n]*|"(?:[^"\\\n]|\\.)*"|[][()\n]|(?:[^][\s()";]|\[\w*\])+|"')  # a name may hold `[0]`
CLOSES = {"(": ")", "[": "]"}
REPEAT = "..."
INTEGER = re.compile(r"-?[0-9]+")
FLOAT = re.compile(r"-?(?:[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+|inf)|NaN")


@dataclass(frozen=True, slots=True)
class Text:
    value: str


class Form(tuple["Expr", ...]):
    """`(head argument ...)`"""

    line: int
    head: str

    def __new__(cls, items: Iterable[Expr], line: int = 0) -> Form:
        form = tuple.__new__(cls, items)
        form.line, form.head = line, form[0] if form and type(form[0]) is str else ""
        return form


Expr = Form | Text | str | int | float  # a str is a variable or a keyword


def form(*items: Expr) -> Form:
    return Form(items)


def parse(source: str, file: str) -> list[Form]:
    line = 1
    open_forms: list[tuple[list[Expr], int]] = []
    brackets = []
    forms = []

    def fail(cause: str) -> InputError:
        return InputError(f"{file}:{line}: error: {cause}")

    for token in TOKEN.findall(source):
        if token == "\n" or token[0] == ";":
            line += token == "\n"
        elif token == "(" or (token == "[" and open_forms):
            open_forms.append((["list"] if token == "[" else [], line))
            brackets.append(token)
            if len(open_forms) > MAX_DEPTH:
                raise fail(f"nested deeper than the limit of {MAX_DEPTH}")
        elif not open_forms:
            raise fail("this ')' closes nothing" if token == ")" else f"expected '(', found '{token[:40]}'")
        elif token in CLOSES.values():
            if token != (expected := CLOSES[brackets.pop()]):
                raise fail(f"expected '{expected}', found '{token}'")
            closed = Form(*open_forms.pop())
            open_forms[-1][0].append(closed) if open_forms else forms.append(closed)
        else:
            try:
                open_forms[-1][0].extend(atoms(token))
            except ValueError as error:
                raise fail(str(error)) from None
    if open_forms:
        line = open_forms[0][1]
        raise fail(f"this '{brackets[0]}' is never closed")
    return forms


@lru_cache(maxsize=4096)
def atoms(token: str) -> list[Expr]:
    """The atoms in a token: one, or two if a name has `...` right after it."""
    return list(map(atom, filter(None, token.rpartition(REPEAT)) if token.endswith(REPEAT) else [token]))


def atom(token: str) -> Expr:
    if token == '"':
        raise ValueError("this string is never closed")
    if token[0] == '"':
        return Text(re.sub(r'\\(["\\])', r"\1", token[1:-1]))
    if INTEGER.fullmatch(token):
        if len(token) > 20 or not fits_i64(int(token)):
            raise ValueError(f"{token[:40]} does not fit in 64 signed bits")
        return int(token)
    if not (token.isascii() and token.isprintable()):
        raise ValueError(f"unexpected character in {token[:40]!r}; names are ASCII, and strings take plain quotes")
    return float(token) if FLOAT.fullmatch(token) else token


def show(expr: Expr) -> str:
    if isinstance(expr, Form):
        return f"[{' '.join(map(show, expr[1:]))}]" if expr.head == "list" else f"({' '.join(map(show, expr))})"
    if isinstance(expr, Text):
        return json.dumps(expr.value, ensure_ascii=False)
    return str(expr).replace("nan", "NaN") if isinstance(expr, float) else str(expr)


def subforms(*exprs: Expr) -> list[Form]:
    """Every form in these expressions, outermost first, from left to right."""
    found, pending = [], list(exprs[::-1])
    while pending:
        if type(expr := pending.pop()) is Form:
            found.append(expr)
            pending += expr[::-1]
    return found


def variables(*exprs: Expr) -> list[str]:
    """The variables in these expressions, in order of first use."""
    found: list[str] = []
    for expr in exprs:
        if isinstance(expr, Form):
            found += variables(*expr[1:])
        elif isinstance(expr, str) and expr not in ("true", "false", "_", REPEAT):
            found.append(expr)
    return list(dict.fromkeys(found))


def substitute(expr: Expr, meanings: dict[str, Expr]) -> Expr:
    if isinstance(expr, Form):
        return Form((*expr[:1], *(substitute(each, meanings) for each in expr[1:])), expr.line)
    return meanings.get(expr, expr) if isinstance(expr, str) else expr


def rebuilt(expr: Expr, change: Callable[[Form], Expr]) -> Expr:
    """The expression with `change` applied to each form, innermost first."""
    return change(Form([rebuilt(each, change) for each in expr], expr.line)) if isinstance(expr, Form) else expr


def is_op(expr: Expr) -> bool:
    return isinstance(expr, Form) and "." in expr.head


def is_literal(expr: Expr) -> bool:
    if isinstance(expr, Form):
        return expr.head == "list" and all(map(is_literal, expr[1:]))
    return not isinstance(expr, str)


def literal(value: object) -> Expr:
    """A number, a string or a tuple, as a rule would spell it."""
    if isinstance(value, tuple):
        return form("list", *map(literal, value))
    return value if isinstance(value, int | float) else Text(str(value))
