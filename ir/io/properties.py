"""Reads properties from an op's printed form, as iterating over attributes skips an unregistered op's, and native
ones."""

import re
from sys import intern

from iree.compiler import ir

from eggfold.ir.io.text import STRING
from eggfold.ir.model import Op

PROPERTIES = re.compile(rf"{STRING}\([^)]*\)(?:\[[^\]]*\])? <(?=\{{)")
# The next bracket or comma, and the name that follows it.
MARK = re.compile(rf"""(?:[^][(){{}}<>,"-]++|{STRING}|->?|>=)*+(.) ?([\w$.]++|{STRING})?""")


def outline(handle: ir.Operation) -> str:
    """The op in generic form, less its regions and large constants."""
    copy = handle.clone(ip=False).operation  # detached, or printing would number the whole module
    text: str = copy.get_asm(
        print_generic_op_form=True, skip_regions=True, large_elements_limit=8, use_local_scope=True
    )
    copy.erase()
    return text


def is_exact(text: str) -> bool:
    """Whether all ops with this outline have the same attributes. Each printing numbers distinct ones afresh."""
    return "__elided__" not in text and "distinct[" not in text


def add_properties(op: Op, text: str, source: ir.OpAttributeMap | None) -> None:
    """Adds to the op the properties that its printed `text` shows. Their values come from `source`, an unregistered
    op's attribute map, or else are parsed from the text."""
    if found := PROPERTIES.search(text):
        names, dictionary = leading_dictionary(text[found.end() :])
        if hidden := [name for name in names if name not in op.attributes]:
            values = ir.Attribute.parse(dictionary) if source is None else source
            op.properties, op.attributes = frozenset(names), op.attributes | {name: values[name] for name in hidden}


def leading_dictionary(text: str) -> tuple[list[str], str]:
    """The keys of the dictionary that `text` starts with, and its own text."""
    keys, depth = [], 0
    for found in MARK.finditer(text):
        mark, name = found.groups()
        depth += (mark in "{([<") - (mark in "})]>")
        if not depth:
            break
        if depth == 1 and mark in "{," and name:
            keys.append(intern(ir.StringAttr.parse(name).value if name[0] == '"' else name))
    return keys, text[: found.end(1)]
