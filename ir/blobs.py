"""MLIR keeps one copy of each attribute, so equal constants compare equal. Only resource blobs need our help."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Hashable

from iree.compiler import ir

from eggfold.ir.model import Program, walk

ENTRY = re.compile(r'([\w$.\-]+)"?:\s*"0x')
SAMPLES = 4096


def sample_blobs(text: str) -> dict[str, Hashable]:
    """A few digits of each blob in the text: enough to tell most apart without printing them again."""
    samples: dict[str, Hashable] = {}
    end = text.rfind("{-#") if text[-200:].rstrip().endswith("#-}") else -1
    while end >= 0 and (entry := ENTRY.search(text, end)):
        start, end = entry.end() + 8, text.find('"', entry.end())  # past the alignment
        samples[entry[1]] = text[start : end : (end - start) // SAMPLES | 1].upper()
    return samples


def name_of_blob(attribute: ir.Attribute) -> str:
    return str(attribute).removeprefix("dense_resource<").partition(">")[0].strip('"')


def digest(attribute: ir.Attribute) -> Hashable:
    carrier = ir.Operation.create("builtin.unrealized_conversion_cast", attributes={"it": attribute}, ip=False)
    _, found, digits = carrier.operation.get_asm(binary=True, print_generic_op_form=True).rpartition(b': "0x')
    return hashlib.sha256(digits).digest() if found else attribute  # an elided blob equals no other


def share_equal_blobs(program: Program) -> None:
    uses = [
        (op, name, attribute)
        for op in walk(program.root)
        for name, attribute in op.attributes.items()
        if isinstance(attribute, ir.DenseResourceElementsAttr)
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
