"""Attributes as the values that rules see, and back."""

import json
import re
from functools import cache, lru_cache
from typing import Any

from iree.compiler import ir

from eggfold.ir.fields import COMBINER, SET, Fields, Kind, Syntax
from eggfold.ir.io.text import new_context
from eggfold.ir.model import Op
from eggfold.rules.language.registry import Functions
from eggfold.tensor.types import type_value

INTERNED = 1 << 62  # an integer attribute below this is its own number
ABSENT = ""  # the default, and so the value, of an attribute that is just left out
PART = re.compile(r"(\w+) = (\[[-\d, ]*\]|-?\d+)(?:, |$)")
ARRAYS: dict[str, Any] = {f"i{bits}": getattr(ir, f"DenseI{bits}ArrayAttr") for bits in (8, 16, 32, 64)}
WANTED = {
    "integer": "an integer",
    "list": "a list of integers",
    "array": "a list of integers",
    "matrix": "a list of lists",
}


@cache
def scratch_context() -> ir.Context:
    return new_context(allow_unregistered=True)


def as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def read_text(text: str, syntax: Syntax) -> Any:
    """Parses a dialect's attribute into a word or a tuple of parts. Text of any other form is returned as it is."""
    before, _, after = syntax.text.partition("{}")
    if not (text.startswith(before) and text.endswith(after)):
        return text
    inner = text.removeprefix(before).removesuffix(after)
    if not syntax.parts:
        return inner if inner in syntax.words else text
    given = {name: json.loads(part) for name, part in PART.findall(inner)}
    if PART.sub("", inner) or not given.keys() <= syntax.parts.keys():
        return text
    return tuple(map(as_tuple, (syntax.parts | given).values()))


def read(attribute: ir.Attribute, kind: Kind | None = None) -> Any:
    if isinstance(attribute, ir.IntegerAttr) and abs(attribute.value) < INTERNED:
        return int(attribute.value)
    if type(attribute) in ARRAYS.values():
        return tuple(attribute)
    if kind == "list" and isinstance(attribute, ir.DenseIntElementsAttr) and attribute.type.rank == 1:
        return tuple(attribute[place] for place in range(len(attribute)))
    if kind == "array" and isinstance(attribute, ir.ArrayAttr):
        return tuple(map(read, attribute))
    if kind == "matrix" and isinstance(attribute, ir.DenseIntElementsAttr) and attribute.type.rank == 2:
        rows, columns = attribute.type.shape
        return tuple(tuple(attribute[row * columns + column] for column in range(columns)) for row in range(rows))
    return read_text(str(attribute), kind) if isinstance(kind, Syntax) else str(attribute)


@lru_cache(maxsize=4096)
def read_spelt(text: str) -> ir.Attribute | None:
    try:
        return ir.Attribute.parse(text, scratch_context()) if text.strip() else None  # blank text crashes MLIR
    except ir.MLIRError:
        return None


def default_of(fields: Fields, name: str) -> Any:
    attribute = read_spelt(fields.defaults[name])
    return ABSENT if attribute is None else read(attribute, fields.kinds.get(name))


def are_integers(value: Any) -> bool:
    return isinstance(value, tuple) and all(type(each) is int and abs(each) <= 1 << 63 for each in value)


def misfit(value: Any, fields: Fields | None, name: str) -> str | None:
    """None if the value fits the field, and else a description of what the field takes."""
    kind = fields.kinds.get(name) if fields else None
    if fields and (words := fields.combiners if name == COMBINER else isinstance(kind, Syntax) and kind.words):
        return None if value in words else f"one of {', '.join(words)}"
    if kind == "derived":
        return None
    if fields and value == ABSENT == fields.defaults.get(name):
        return None
    if isinstance(kind, Syntax):
        pairs = zip(value if isinstance(value, tuple) else (), kind.parts.values(), strict=False)
        alike = [are_integers(part if isinstance(default, list) else (part,)) for part, default in pairs]
        return None if len(alike) == len(kind.parts) == len(value) and all(alike) else f"[{' '.join(kind.parts)}]"
    if kind == "matrix":
        fits = isinstance(value, tuple) and all(are_integers(row) and len(row) == len(value[0]) for row in value)
    elif kind:
        fits = are_integers((value,) if kind == "integer" else value)
    else:
        fits = type(value) is int or are_integers(value) or (isinstance(value, str) and read_spelt(value) is not None)
    return None if fits else WANTED.get(str(kind), "an integer, a list of integers, or an attribute as MLIR spells it")


def write(value: Any, kind: Kind | None, like: ir.Attribute | None, type_: str = "i64") -> ir.Attribute:
    """The MLIR attribute for a value that fits its kind. Integers have the type of `like`, or else `type_`."""
    if isinstance(kind, Syntax) and (isinstance(value, tuple) or value in kind.words):
        parts = zip(kind.parts.items(), value, strict=False)
        given = (f"{name} = {json.dumps(part)}" for (name, default), part in parts if part != as_tuple(default))
        return ir.Attribute.parse(kind.text.replace("{}", ", ".join(given) if kind.parts else value))
    if isinstance(value, int):
        return ir.IntegerAttr.get(like.type if isinstance(like, ir.IntegerAttr) else ir.Type.parse(type_), value)
    if kind == "matrix" and isinstance(value, tuple):
        sizes = f"{len(value)}x{len(value[0]) if value else 2}"
        return ir.Attribute.parse(f"dense<{json.dumps(value) if value else ''}> : tensor<{sizes}xi64>")
    if isinstance(value, tuple) and kind == "array":
        return ir.Attribute.parse(json.dumps(value))
    if isinstance(value, tuple) and isinstance(like, ir.DenseIntElementsAttr):
        sizes = f"{len(value)}x{like.type.element_type}"
        return ir.Attribute.parse(f"dense<{json.dumps(value) if value else ''}> : tensor<{sizes}>")
    if isinstance(value, tuple):
        array: Any = type(like) if type(like) in ARRAYS.values() else ARRAYS.get(type_, ir.DenseI64ArrayAttr)
        return array.get(list(value))
    return ir.Attribute.parse(value)


def combiner_of(op: Op, fields: Fields) -> str | None:
    """The one op that its region applies to its two arguments, if that is all that it does."""
    if len(op.regions) != 1 or len(op.regions[0]) != 1 or len((block := op.regions[0][0]).ops) not in (1, 2):
        return None
    inner, end = block.ops[0], block.ops[-1]
    if inner is end:
        name, is_applied = SET, end.operands == block.args[1:]
    else:
        orders = (block.args, block.args[::-1]) if inner.traits.commutative else (block.args,)
        name = inner.name.removeprefix(f"{op.dialect}.")
        is_applied = inner.operands in orders and end.operands == inner.results and name != SET
    plain = not (inner.attributes or end.attributes) and end.name == fields.terminator
    wanted = combined_type(op)
    typed = all(value.type.text == wanted for value in (*block.args, *inner.results))
    return name if name in fields.combiners and is_applied and plain and typed else None


def combined_type(op: Op) -> str:
    """The type of a combiner's arguments: that of the op's last operand, at rank 0 if it has a shape."""
    last = op.operands[-1].type
    return f"tensor<{last.scalar.text}>" if last.shape else last.text


def field_of(op: Op, name: str) -> Any:
    """The value of one of the op's fields as rules see it, with defaults applied. None if the op lacks it."""
    fields, attribute = op.traits.fields, op.attributes.get(name)
    if not fields:
        return None if attribute is None else read(attribute)
    if name == COMBINER and fields.combiners:
        return combiner_of(op, fields)
    if attribute is None:
        value = default_of(fields, name) if name in fields.defaults else None
    else:
        value = read(attribute, fields.kinds.get(name))
    if name in fields.implied and (value is None or (name in fields.defaults and value == default_of(fields, name))):
        return Functions()[fields.implied[name]](type_value(op.operands[0].type)) or value
    return value
