"""What the tables say that an attribute's name means."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from fnmatch import fnmatchcase
from functools import cache

from eggfold.ir import schema

STEM = re.compile(r"[*?]")
COMMON = ("sym_name", "sym_visibility", "operandSegmentSizes", "operand_segment_sizes", "tied_operands")
POSITIONAL = ("arg_attrs", "res_attrs")  # a dictionary for each argument, and for each result


class Meaning(Enum):
    """What an attribute means to the optimizer. Each value is a key of a table's `[[attributes]]`."""

    HARMLESS = "harmless"
    PROMISE = "promises"  # may always go, and must never spread
    SCOPED = "scoped"  # a promise about all the code under a function or a loop, so other code must not come under it
    SUMMARY = "summaries"  # a promise about a whole body, which a new signature may break
    CONTEXT = "context"  # how a body is compiled, so it moves only to a function that says the same
    NEVER_INLINED = "never_inlined"
    COPY = "copies"  # the callee does not receive this argument as it was passed
    FIXES_SIGNATURE = "fixes_signature"
    PER_RESULT = "per_result"
    LIST = "lists"  # of more attributes: names, or pairs of a name and a value


def is_literal(pattern: str) -> bool:
    return "*" not in pattern and "?" not in pattern


@cache
def stem(pattern: str) -> str:
    """The part of a pattern before its first wildcard."""
    return STEM.split(pattern)[0]


def matches(name: str, pattern: str) -> bool:
    if not name.startswith(start := stem(pattern)):
        return False
    # fnmatch compiles each pattern, which is slow, and most need only their start.
    return name == pattern if start == pattern else pattern == f"{start}*" or fnmatchcase(name, pattern)


class Meanings:
    """Looks up the meaning of an attribute on one kind of op.
    An exact name beats a pattern, a later entry an earlier."""

    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        self.known: dict[str, Meaning | None] = dict(entries)
        self.patterns = [(name, meaning) for name, meaning in self.known.items() if not is_literal(name)][::-1]

    def __getitem__(self, name: str) -> Meaning | None:
        if name not in self.known:
            self.known[name] = next((meaning for pattern, meaning in self.patterns if matches(name, pattern)), None)
        return self.known[name]


def of_section(section: schema.Attributes) -> Iterator[tuple[str, Meaning]]:
    for meaning in Meaning:
        for name in getattr(section, meaning.value):
            yield from ((name, meaning), (section.prefix + name, meaning))


def of_role(role: schema.Role | schema.Definition | None) -> Iterator[tuple[str, Meaning]]:
    """The attributes that a role names, and those common to all ops, each marked as harmless."""
    names = [*COMMON, *POSITIONAL]
    if isinstance(role, schema.Symbol):
        names += [name for condition in (role.private, role.final, *role.stands_in) for name in condition]
    match role:
        case schema.Function():
            names += [role.type, *role.harmless]
        case schema.Global():
            names += [role.type, role.initial, *role.mutable, *role.harmless, *role.harmless_on_scalars]
        case schema.Definition():
            names += [role.value, *role.when]
        case schema.Call():
            names += [role.callee, role.type or role.callee, *role.when]
        case schema.Choice():
            names += [role.cases]
        case schema.For():
            names += [*role.maps, role.unsigned, "step"]
    yield from ((name, Meaning.HARMLESS) for name in names)
