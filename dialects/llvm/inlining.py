"""The locations in a loop's annotation. LLVM rejects one that does not lead back to the loop's function."""

import re

from iree.compiler import ir

from eggfold.ir.attributes import scoped_promises
from eggfold.ir.io.text import STRING
from eggfold.ir.model import Op
from eggfold.ir.registered import has_dialect

FIELD = re.compile(rf"{STRING}|\b(?P<name>startLoc|endLoc) = (?P<alias>#[\w$\-]+)?")
BRACKET = re.compile(rf"{STRING}|[()]")


def move_locations(op: Op, call: Op) -> None:
    """`op` has just been copied out of the function that `call` calls."""
    for key in scoped_promises(op) & op.attributes.keys():
        if "Loc = " in (text := str(op.attributes[key])):
            op.set(key, ir.Attribute.parse(relocated(text, site_of(call))))


def site_of(call: Op) -> tuple[str, str] | None:
    """The text of a call's debug scope, and of its location.

    Only text can build an annotation. Where the dialect is registered, parsing a scope makes a new one, which belongs
    to no function, so there is no site.
    """
    if not call.origins or has_dialect("llvm", ir.Context.current):
        return None
    location = outermost = call.origins[0].location
    while isinstance(outermost, ir.CallSiteLoc):
        outermost = outermost.caller
    scope = outermost.metadata if isinstance(outermost, ir.FusedLoc) else None
    return None if scope is None else (str(scope), bare(str(location)))


def relocated(text: str, site: tuple[str, str] | None) -> str:
    """The annotation's text with each location wrapped in a call from `site`. With no site, locations are dropped."""
    position = 0
    while found := FIELD.search(text, position):
        position = found.end()
        if not found["name"]:
            continue
        end = position if found["alias"] else closing(text, position)
        before, after = text[: found.start()], text[end:]
        if site:
            old = found["alias"] or bare(text[position:end])
            before += f"{found['name']} = loc(fused<{site[0]}>[callsite({old} at {site[1]})])"
        elif after.startswith(", "):
            after = after.removeprefix(", ")
        else:
            before = before.removesuffix(", ")
        text, position = before + after, len(before)
    return text


def bare(location: str) -> str:
    return location.removeprefix("loc(").removesuffix(")")


def closing(text: str, start: int) -> int:
    """The end of the first parentheses from `start` on."""
    depth = 0
    for found in BRACKET.finditer(text, start):
        depth += (found[0] == "(") - (found[0] == ")")
        if not depth:
            return found.end()
    return len(text)
