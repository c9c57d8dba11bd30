"""The custom syntax of `sdy` as generic form, which MLIR reads without the dialect. Each op stays on its own line."""

import re

from eggfold.ir.errors import InputError
from eggfold.ir.io.text import STRING

GENERIC = re.compile(r'#sdy[.<]|"sdy\.\w+"\(')
OP = re.compile(r"^([ \t]*+(?:%[^=\n]++=[ \t]*+)?)sdy\.(\w+)[ \t]*(.*?)[ \t\r]*$", re.MULTILINE)
BRACE = re.compile(rf"{STRING}|//.*|[{{}}]")

PARTS = {
    "VALUE": r"(?P<value>%[\w$.#-]+)",
    "ATTRIBUTES": r"(?P<attributes>\{.*\})?",
    "TYPE": r": (?P<type>[^{}]*?)",
    "LOCATION": r"(?P<location>loc\(.*\))? (?://.*)?",
    "BODY": r"\((?P<arguments>(?:%.*)?)\) \{",
}
ONE_TO_ONE = "{attributes} : ({type}) -> {type} {location}"
SHARDS = (
    r"VALUE (?P<sharding><.*?\}?[\]}]>) ATTRIBUTES TYPE LOCATION",
    "({value}) <{{sharding = #sdy.sharding{sharding}}}> " + ONE_TO_ONE,
)

# What follows each op's name, where a space stands for any white space, and the same in generic form.
SYNTAX = {
    "mesh": (
        rf"@(?P<name>[\w$.-]+|{STRING}) = (?P<mesh><.*?\]>) ATTRIBUTES LOCATION",
        '() <{{mesh = #sdy.mesh{mesh}, sym_name = "{name}"}}> {attributes} : () -> () {location}',
    ),
    "sharding_constraint": SHARDS,
    "reshard": SHARDS,
    "sharding_group": (
        r"VALUE group_id = (?P<group>\d+) ATTRIBUTES TYPE LOCATION",
        "({value}) <{{group_id = {group} : i64}}> {attributes} : ({type}) -> () {location}",
    ),
    "propagation_barrier": (
        r"VALUE allowed_direction = (?P<direction>NONE|FORWARD|BACKWARD|BOTH) ATTRIBUTES TYPE LOCATION",
        "({value}) <{{allowed_direction = {direction} : i32}}> " + ONE_TO_ONE,
    ),
    "return": (
        r"ATTRIBUTES (?:(?P<values>%[^:]*)TYPE)? LOCATION",
        "({values}) {attributes} : ({type}) -> () {location}",
    ),
    "manual_computation": (
        r"\((?P<values>[^()]*)\) in_shardings = (?P<inputs>\[.*\]) out_shardings = (?P<outputs>\[.*\]) "
        r"manual_axes = (?P<axes>\{.*?\}) BODY",
        "({values}) <{{in_shardings = #sdy.sharding_per_value<{inputs}>, manual_axes = #sdy<manual_axes{axes}>, "
        "out_shardings = #sdy.sharding_per_value<{outputs}>}}> ({{ ^entry({arguments}):",
    ),
}
DIRECTIONS = {"NONE": "0", "FORWARD": "1", "BACKWARD": "2", "BOTH": "3"}

# MLIR takes an unknown op with one region for a symbol table, and then finds no callee from inside it.
HOLDS_CALLS = r'("sdy\.(?:manual|named)_computation"\(.*? \()'
SPARE_REGION = r"\{\s*\}, (?=\{)"


def suits(text: str) -> bool:
    return "sdy" in text and bool(GENERIC.search(text) or OP.search(text))


def to_generic(text: str, name: str) -> str:
    for found in reversed(list(OP.finditer(text))):
        if found[3].endswith("{") and (end := closing_brace(text, found.end())):
            text = f"{text[:end]}){text[end:]}"

    def convert(found: re.Match[str]) -> str:
        start, op, rest = found.groups()
        try:
            return f'{start}"sdy.{op}"{generic(op, rest)}'
        except ValueError as error:
            line = 1 + text.count("\n", 0, found.start())
            raise InputError(f"{name}:{line}:{len(start) + 1}: error: {error}") from None

    return re.sub(rf"{HOLDS_CALLS}(?=\{{)", r"\1{}, ", OP.sub(convert, text))


def spell(text: str) -> str:
    return re.sub(HOLDS_CALLS + SPARE_REGION, r"\1", text)


def generic(op: str, text: str) -> str:
    if op not in SYNTAX:
        raise ValueError(f"eggfold does not know the syntax of 'sdy.{op}'; print it with --mlir-print-op-generic")
    custom, template = SYNTAX[op]
    pattern = re.sub("|".join(PARTS), lambda part: PARTS[part[0]], custom).replace(" ", r"\s*")
    if not (found := re.fullmatch(pattern, text)):
        raise ValueError(f"this is not the syntax of 'sdy.{op}'")
    parts = found.groupdict("")
    direction = DIRECTIONS.get(parts.get("direction", ""))
    return template.format_map(parts | {"name": parts.get("name", "").strip('"'), "direction": direction})


def closing_brace(text: str, start: int) -> int | None:
    """The position after the brace that closes the one before `start`."""
    depth = 1
    for token in BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.end()
    return None
