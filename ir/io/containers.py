"""Disguises a vector or memref of a dialect's type as an opaque type. MLIR refuses it with no dialect registered."""

import re

from eggfold.ir.io.text import STRING

DISGUISE = "!eggfold.opaque_"
OF_A_DIALECT = r"(?:vector|memref)<[^<>\n]*?(?:<[^<>\n]*>[^<>\n]*?)*?(?:![A-Za-z_]|#\w+[.<])"
CONTAINER = re.compile(rf"{STRING}|(?<![\w$.@%#!^])(?={OF_A_DIALECT})(\w+)")
DISGUISED = re.compile(rf"{STRING}|({re.escape(DISGUISE)})")


def has_containers(text: str) -> bool:
    return ("vector<" in text or "memref<" in text) and re.search(OF_A_DIALECT, text) is not None


def disguise(text: str) -> str:
    return CONTAINER.sub(lambda found: DISGUISE + found[1] if found[1] else found[0], text)


def reveal(text: str) -> str:
    return DISGUISED.sub(lambda found: "" if found[1] else found[0], text)
