"""Shardings that list an entry for each result."""

import re

from iree.compiler import ir

from eggfold.ir.io.text import STRING

PER_VALUE = re.compile(r"#sdy\.sharding_per_value<\[(.*)\]>")
TOKEN = re.compile(rf"{STRING}|[<>{{}}\[\](),]")


def for_results(attribute: ir.Attribute, kept: list[int], count: int) -> ir.Attribute | None:
    if isinstance(attribute, ir.StringAttr):
        return xla_sharding(attribute, kept, count)
    if not (found := PER_VALUE.fullmatch(str(attribute))) or len(entries := split(found[1])) != count:
        return None
    return ir.Attribute.parse(f"#sdy.sharding_per_value<[{', '.join(entries[position] for position in kept)}]>")


def xla_sharding(attribute: ir.StringAttr, kept: list[int], count: int) -> ir.Attribute | None:
    """Keeps some entries of `{{first}, {second}}`, without the outer braces for one. A plain sharding holds for all."""
    text = attribute.value_bytes.decode(errors="replace")
    if not (text.startswith("{") and text.endswith("}")):
        return None
    if not text.startswith("{{"):
        return attribute
    if len(entries := split(text[1:-1].replace("<=", "\0"))) != count:
        return None
    listed = ", ".join(entries[position] for position in kept).replace("\0", "<=")
    return ir.StringAttr.get(listed if len(kept) == 1 else f"{{{listed}}}")


def split(text: str) -> list[str]:
    """Splits the text at each comma that is outside all brackets."""
    depth, cuts = 0, [-1]
    for token in TOKEN.finditer(text):
        depth += (token[0] in "<{[(") - (token[0] in ">}])")
        if token[0] == "," and not depth:
            cuts.append(token.start())
    return [text[start + 1 : end].strip() for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
