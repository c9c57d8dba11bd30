"""Makes equal resource blobs one attribute. MLIR already keeps one copy of every other kind of constant."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Hashable

from iree.compiler import ir

from eggfold.ir.io.text import print_attribute
from eggfold.ir.model import Program, walk

ENTRY = re.compile(r'([\w$.\-]+)"?:\s*"0x([^"]*)')
SAMPLES = 4096
ALIGNMENT_DIGITS = 8
LONG_DIGITS = re.compile(rb'"0x[0-9A-Fa-f]{%d}' % SAMPLES)


def abridged(data: bytes) -> bytes:
    """The text with only a sample of each long string of digits, so that searching it is quick."""
    parts, done = [], 0
    while found := LONG_DIGITS.search(data, done):
        start, end = found.end(), data.find(b'"', found.end())
        if end < 0 or data.find(b"\n", start, end) >= 0 or data[end - 1] == ord("\\"):
            break
        parts += [data[done:start], data[start : end : (end - start) // SAMPLES | 1]]
        done = end
    return b"".join([*parts, data[done:]])


def sample_blobs(outline: str) -> dict[str, Hashable]:
    """A sample of each blob's digits, by name, from abridged text. It tells most blobs apart without printing them."""
    start = outline.rfind("{-#") if outline[-200:].rstrip().endswith("#-}") else len(outline)
    return {name: digits[ALIGNMENT_DIGITS:].upper() for name, digits in ENTRY.findall(outline, start)}


def name_of_blob(attribute: ir.Attribute) -> str:
    return str(attribute).removeprefix("dense_resource<").partition(">")[0].strip('"')


def digest(attribute: ir.Attribute) -> Hashable:
    _, found, digits = print_attribute(attribute, binary=True).rpartition(b': "0x')
    return hashlib.sha256(digits).digest() if found else attribute  # an elided blob equals no other


def share_equal_blobs(program: Program) -> None:
    uses = [
        (op, name, attribute)
        for op in walk(program.root)
        for name, attribute in op.attributes.items()
        if type(attribute) is ir.DenseResourceElementsAttr
    ]
    alike: dict[Hashable, dict[ir.Attribute, None]] = defaultdict(dict)
    for *_, attribute in uses:
        alike[attribute.type, program.blob_samples.get(name_of_blob(attribute))][attribute] = None
    shared: dict[ir.Attribute, ir.Attribute] = {}
    for group in (group for group in alike.values() if len(group) > 1):
        first: dict[Hashable, ir.Attribute] = {}
        shared |= {attribute: first.setdefault(digest(attribute), attribute) for attribute in group}
    for op, name, attribute in uses:
        op.set(name, shared.get(attribute, attribute))
