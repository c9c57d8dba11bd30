"""From an attribute to the value that it stands for."""

import re

from iree.compiler import ir

from eggfold.ir.io.text import print_attribute
from eggfold.verify.interpret.layout import ARRAY, from_bytes, is_aggregate, size_of, to_bytes
from eggfold.verify.interpret.machine import arbitrary, digest
from eggfold.verify.interpret.scalars import is_scalar, literal
from eggfold.verify.interpret.tensors import Tensor, from_raw, from_text, tensor_parts
from eggfold.verify.interpret.values import POINTER, POISON, Datum, Token, Unsupported, vector_parts

ALIGNMENT_BYTES = 4  # with which a blob starts


def blobs_in(attribute: ir.Attribute) -> list[bytes]:
    """An attribute's text names its resource blobs, and does not show them."""
    names = set(re.findall(r"dense_resource<([^>]*)>", str(attribute)))
    resources = print_attribute(attribute, binary=True).rpartition(b"{-#")[2] if names else b""
    found = re.findall(rb': "0x([0-9A-Fa-f]*)"', resources)
    if len(found) < len(names):
        raise Unsupported("a resource blob whose contents are left out")
    return [bytes.fromhex(digits.decode())[ALIGNMENT_BYTES:] for digits in found]


def spelt(attribute: ir.Attribute) -> str:
    """The text, with each blob named after its contents."""
    text = str(attribute)
    if "dense_resource<" not in text:
        return text
    return re.sub(r"dense_resource<[^>]*>", f"dense_resource<{digest(*blobs_in(attribute)):x}>", text)


def dense_contents(attribute: ir.Attribute) -> bytes | str:
    """The bindings index only some element types, so read the text: raw bytes, a list, or one value for all."""
    text = str(attribute)
    if text.startswith("dense_resource<"):
        return blobs_in(attribute)[0]
    if not text.startswith("dense<"):
        raise Unsupported(f"the constant {text[:40]}")
    contents = text.removeprefix("dense<").partition(">")[0]
    return bytes.fromhex(contents[3:-1]) if contents.startswith('"0x') else contents


def elements(attribute: ir.Attribute, element: str) -> list[Datum]:
    if isinstance(attribute, ir.StringAttr):
        return list(attribute.value_bytes)
    if isinstance(attribute, ir.DenseI64ArrayAttr):
        return [literal(str(value), element) for value in attribute]
    if isinstance(contents := dense_contents(attribute), bytes):
        size = size_of(element)
        return [from_bytes(list(contents[start : start + size]), element) for start in range(0, len(contents), size)]
    values = [literal(text, element) for text in re.findall(r"[^\[\], ]+", contents)]
    return values * len(attribute) if attribute.is_splat else values


def aggregate(attribute: ir.Attribute, type_: str) -> Datum:
    element = type_
    while found := ARRAY.fullmatch(element):
        element = found[2]
    cells = [byte for value in elements(attribute, element) for byte in to_bytes(value, element)]
    return from_bytes(cells + [0] * (size_of(type_) - len(cells)), type_)


def tensor_constant(attribute: ir.Attribute, type_: str) -> Tensor:
    parts, contents = tensor_parts(type_), dense_contents(attribute)
    assert parts
    return from_raw(contents, *parts) if isinstance(contents, bytes) else from_text(contents, *parts)


def constant_value(attribute: ir.Attribute | str, type_: str) -> Datum:
    if tensor_parts(type_) and isinstance(attribute, ir.DenseElementsAttr):
        return tensor_constant(attribute, type_)
    text = spelt(attribute) if isinstance(attribute, ir.Attribute) else attribute
    if text.startswith(("#ub.poison", "#util.uninitialized")):
        return POISON
    if is_scalar(type_):
        return literal(text, type_)
    if is_aggregate(type_):
        return aggregate(attribute, type_)
    if (parts := vector_parts(type_)) and is_scalar(parts[1]):
        return elements(attribute, parts[1])
    if type_.startswith(("memref", POINTER)):
        raise Unsupported(f"a constant of type {type_}")
    if tensor_parts(type_):
        is_blob = text.startswith("dense_resource<")
        return tensor_constant(attribute, type_) if is_blob else arbitrary(type_, digest(text))
    return Token(digest(text))
