"""Keeps alias definitions. With no dialect registered, an alias inside a dialect's attribute or type is mere text, so
the printer would drop its definition."""

import re
from collections.abc import Callable

from eggfold.ir.graphs import reachable
from eggfold.ir.io.text import ALIAS_DEFINITION, STRING

NAME = r"(?<![\w%].)[A-Za-z_][\w$\-]*+(?![.<])"
STRING_OR_ALIAS = re.compile(f"{STRING}|#{NAME}|!{NAME}")  # quick, as each choice starts with one character
OURS = re.compile(r"[#!](?:map|set|loc|distinct|tuple)\d*")  # names that our own printer hands out


def aliases_in(text: str) -> list[str]:
    return [name for name in set(STRING_OR_ALIAS.findall(text)) if name[0] != '"']


def definitions_in(text: str) -> dict[str, str]:
    return {found[1]: found[0].rstrip() for found in ALIAS_DEFINITION.finditer(text)}


def protect_aliases(text: str) -> tuple[str, Callable[[str], str]]:
    """The text to parse, and what puts back, above the printed result, the definitions that it still needs."""
    if not (lines := definitions_in(text)):
        return text, str
    if any(map(OURS.fullmatch, lines)):
        text = STRING_OR_ALIAS.sub(lambda found: f"{found[0]}_" if OURS.fullmatch(found[0]) else found[0], text)
        lines = definitions_in(text)

    def restore(printed: str) -> str:
        needed = reachable(aliases_in(printed), lambda name: aliases_in(lines.get(name, "")))
        return "".join(f"{line}\n" for name, line in lines.items() if name in needed) + printed

    return text, restore
