"""Neura's custom syntax as generic form, which MLIR reads without the dialect. Each op stays on its own line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from eggfold.ir.errors import InputError
from eggfold.ir.io.text import STRING

OP = re.compile(r'^([ \t]*+(?:%[\w$.-]++[ \t]*+=[ \t]*+)?)("?)neura\.(\w+)(.*)', re.MULTILINE)
TOKEN = re.compile(
    rf"(?P<comment>//.*)|(?P<V>%[\w$.#]+(?:-(?!>)[\w$.#]*)*)|(?P<B>\^[\w$.-]+)|(?P<T>!?[\w$.]+)|->|{STRING}|\S"
)
OLDER_NAME = re.compile(rf"{STRING}|\b([lr]hs)_const_value\b")
WORDS = ("to", "then", "else")

# What may follow each op's name, with V for a value, T for a type, B for a block and S for a string.
LIST = r"V(?:,V)*:T(?:,T)*"
SYNTAX = {
    "br": rf"(?:{LIST})?toB",
    "cond_br": rf"V:Tthen(?P<then>{LIST}|)toBelse(?:{LIST})?toB",
    "reserve": ":T",
    "ctrl_mov": "V->V:TT",
    "yield": "",
    "load_indexed": rf"(?P<base>V)?\[(?:{LIST})?\](?(base)T):T",
    "store_indexed": rf"Vto(?P<base>V)?\[(?:{LIST})?\](?(base)T):T",
    **dict.fromkeys(("phi_start", "grant_predicate"), "V,V:T,T->T"),
    **dict.fromkeys(("return_void", "return_value"), f"(?:{LIST})?"),
    **dict.fromkeys(("sext", "zext"), "V:T->T"),
    **dict.fromkeys(("fmax", "fmin"), r"<S>\(V(?:,V:T)?\):T->T"),
}

# Our MLIR wants three fields here that Neura's does not know.
NEWER_FIELDS = ", errnoMem = none, targetMem0 = none, targetMem1 = none"
MEMORY_EFFECTS = r"(#llvm\.memory_effects<other = \w+, argMem = \w+, inaccessibleMem = \w+)"


def suits(text: str) -> bool:
    return "neura." in text and OP.search(text) is not None


def to_generic(text: str, name: str) -> str:
    def convert(found: re.Match[str]) -> str:
        start, quote, op, rest = found.groups()
        rest = OLDER_NAME.sub(lambda each: f"{each[1]}_value" if each[1] else each[0], rest)
        try:
            return f'{start}"neura.{op}{rest}' if quote else start + _generic(op, rest)
        except ValueError as error:
            line = 1 + text.count("\n", 0, found.start())
            raise InputError(f"{name}:{line}:{len(start) + 1}: error: {error}") from None

    return re.sub(f"{MEMORY_EFFECTS}>", rf"\1{NEWER_FIELDS}>", OP.sub(convert, text))


def spell(text: str) -> str:
    return re.sub(f"{MEMORY_EFFECTS}{NEWER_FIELDS}>", r"\1>", text)


@dataclass(slots=True)
class Parts:
    shape: str = ""
    values: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    attributes: str = ""
    location: str = ""


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    """Each with its kind. A type, a location or a dictionary is one token, with all that it encloses."""
    tokens = [each for each in TOKEN.finditer(text) if each.lastgroup != "comment"]
    position = 0
    while position < len(tokens):
        first = tokens[position]
        opener = "(" if first[0] == "loc" else "<" if first.lastgroup == "T" else None
        position += position + 1 < len(tokens) and tokens[position + 1][0] == opener
        if first[0] == "{" or tokens[position] is not first:
            depth = 1
            while depth:
                position += 1
                if position == len(tokens):
                    raise ValueError("a bracket is not closed on its line")
                depth += (tokens[position][0] in ("{", "(", "<")) - (tokens[position][0] in ("}", ")", ">"))
        kind = first[0] if first[0] in (*WORDS, "loc") else "S" if first[0][0] == '"' else first.lastgroup or first[0]
        yield kind, text[first.start() : tokens[position].end()]
        position += 1


def _split(text: str) -> Parts:
    parts = Parts()
    lists = {"V": parts.values, "T": parts.types, "B": parts.blocks, "S": parts.strings}
    for kind, token in _tokens(text):
        if kind == "{" and not parts.attributes:
            parts.attributes = f" {token}"
        elif kind == "loc" and not parts.location:
            parts.location = f" {token}"
        else:
            parts.shape += kind
            lists.get(kind, []).append(token)
    return parts


def _generic(op: str, text: str) -> str:
    if op not in SYNTAX:
        raise ValueError(f"eggfold does not know the syntax of 'neura.{op}'; print it with --mlir-print-op-generic")
    parts = _split(text)
    if not (found := re.fullmatch(SYNTAX[op], parts.shape)):
        raise ValueError(f"this is not the syntax of 'neura.{op}'")
    values, types, result, sizes, properties = parts.values, parts.types, "()", None, ""
    bases = int(bool(found.groupdict().get("base")))
    if parts.shape.endswith("->T") or op in ("reserve", "load_indexed"):
        result = types.pop()
    match op:
        case "cond_br":
            passed = found["then"].count("V")
            sizes = [1, passed, len(values) - 1 - passed]
        case "yield":
            sizes = [0, 0]
        case "fmax" | "fmin":
            types, properties = types[::-1], f" <{{nan_semantic = {parts.strings[0]}}}>"
        case "load_indexed":
            types, sizes = types[len(types) - bases :] + types[: len(types) - bases], [bases, len(values) - bases]
        case "store_indexed":
            indices = len(values) - 1 - bases
            types, sizes = types[indices:][::-1] + types[:indices], [1, bases, indices]
            if re.search(r"[{ ,]lhs_value\b", parts.attributes):  # the printer put the memref in the value's place
                values, types, sizes[0] = values[1:], types[1:], 0
    if len(values) != len(types):
        raise ValueError(f"'neura.{op}' needs one type for each operand")
    if sizes:
        properties = f" <{{operandSegmentSizes = array<i32: {', '.join(map(str, sizes))}>}}>"
    successors = f"[{', '.join(parts.blocks)}]" if parts.blocks else ""
    signature = f"({', '.join(types)}) -> {result}"
    return f'"neura.{op}"({", ".join(values)}){successors}{properties}{parts.attributes} : {signature}{parts.location}'
