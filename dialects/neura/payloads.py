"""What each Neura op computes from the payloads of its operands.

A `gep` does not say what it points to, so memory is not bytes: an address is a number, with a cell there for each type.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from iree.compiler import ir

from eggfold.ir.model import Op, Value
from eggfold.verify.interpret.machine import digest
from eggfold.verify.interpret.scalars import is_scalar, literal, scalar_op
from eggfold.verify.interpret.values import POISON, Datum, Undefined, Unsupported, integer_width, memref_parts, signed

Cells = dict[tuple[int, str], Datum]
UNKNOWN_EXTENT = 1009  # of a dimension that the program does not state

ARITHMETIC = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "shl")},
    **{f"f{name}": f"{name}f" for name in ("add", "sub", "mul", "div", "neg", "cmp")},
    "div": "divsi",
    "rem": "remsi",
    "icmp": "cmpi",
    "sext": "extsi",
    "zext": "extui",
    "sel": "select",
}
CASTS = {
    **{name: name for name in ("extui", "extf", "fptosi", "sitofp")},
    "trunc": "trunci",
    "i64_to_i32": "trunci",
    "i32_to_i64": "extsi",
    "index_to_int": "index_cast",
    "int_to_index": "index_cast",
}
FUSED = {"fmul_fadd": ("mulf", "addf"), "mul_add": ("muli", "addi"), "fadd_fadd": ("addf", "addf")}
MEMORY_OPS = ("load", "load_indexed", "store", "store_indexed")
POSITIONS = {"value": 0, "constant_value": 0, "lhs_value": 0, "rhs_value": 1}


class Embedded(NamedTuple):
    value: Datum


class Operand(NamedTuple):
    source: Value | Embedded
    type: str


def name_of(op: Op) -> str:
    if op.dialect != "neura" and op.name != "func.return":
        raise Unsupported("another dialect beside Neura's", op)
    return op.name.partition(".")[2]


def payload_type(value: Value) -> str:
    found = re.fullmatch(r"!neura\.data<(.*), ?i1>", value.type.text)
    return found[1] if found else value.type.text


def embedded(op: Op) -> dict[int, ir.Attribute]:
    found = {}
    for name, attribute in op.attributes.items():
        if indexed := re.fullmatch(r"operand_(\d+)_value", name):
            found[int(indexed[1])] = attribute
        elif name in POSITIONS:
            found[POSITIONS[name]] = attribute
    return dict(sorted(found.items()))


def operands_of(op: Op, arguments: Sequence[Value]) -> list[Operand]:
    """The op's operands in order, with those that it embeds as attributes."""
    operands = [Operand(value, payload_type(value)) for value in op.operands]
    if name_of(op) == "store_indexed" and "lhs_value" in op.attributes and (op.segments() or [0])[0]:
        del operands[0]  # a dummy
    for position, attribute in embedded(op).items():
        if isinstance(attribute, ir.StringAttr):
            argument = arguments[int(attribute.value.removeprefix("%arg"))]
            operand = Operand(argument, argument.type.text)
        elif isinstance(attribute, ir.FlatSymbolRefAttr):
            operand = Operand(Embedded(digest(attribute.value) % (1 << 60)), "!llvm.ptr")
        else:
            alike = op.operands if name_of(op) in ARITHMETIC else () if op.operands else op.results
            type_ = payload_type(alike[0]) if alike else str(attribute.type)
            operand = Operand(Embedded(literal(str(attribute), type_)), type_)
        operands.insert(position, operand)
    return operands


def meaning(op: Op, types: list[str]) -> Callable[..., Datum]:
    """The op as a Python function of its operands. For `MEMORY_OPS`, that takes the cells first."""
    name, result = name_of(op), next(map(payload_type, op.results), "")
    match name:
        case "constant":
            return lambda value: value
        case "not" if types == ["i1"]:
            return lambda value: value ^ 1
        case "gep":
            return addressing(types, ())
        case "load" | "load_indexed":
            source = addressing(types, shape_of(types))
            return lambda cells, *operands: cells[source(*operands), result]
        case "store" | "store_indexed":
            target, stored = addressing(types[1:], shape_of(types[1:])), types[0]
            return lambda cells, value, *operands: cells.__setitem__((target(*operands), stored), value)
        case "fmax" | "fmin":
            return arithmetic(f"{op.attributes['nan_semantic'].value}f", op, types, result)
        case "cast":
            return arithmetic(CASTS[op.attributes["cast_type"].value], op, types, result)
        case _ if name in FUSED:
            first, second = (arithmetic(each, op, types[:2], result) for each in FUSED[name])
            return lambda a, b, c: second(first(a, b), c)
        case _ if name in ARITHMETIC:
            return arithmetic(ARITHMETIC[name], op, types, result)
    raise Unsupported


def arithmetic(name: str, op: Op, types: list[str], result: str) -> Callable[..., Datum]:
    attributes = {"predicate": op.attributes["cmpType"].value} if "cmpType" in op.attributes else {}
    numbers = [type_ if is_scalar(type_) or "ptr" not in type_ else "i64" for type_ in types]
    if not (scalar := scalar_op(f"arith.{name}", attributes, numbers, [result])):
        raise Unsupported("these types")
    apply = scalar.apply

    def defined(*operands: Datum) -> Datum:
        if (value := apply(*operands)) is POISON:
            raise Undefined(f"'{op.name}' has no result for {operands}")
        return value

    return defined


def shape_of(types: list[str]) -> tuple[int, ...]:
    parts = memref_parts(types[0])
    return parts[0] if parts else ()


def addressing(types: list[str], shape: tuple[int, ...]) -> Callable[..., int]:
    """A function from a base and indices of these types to an address, in row-major order."""
    widths = [integer_width(type_) for type_ in types[1:]]
    extents = [size if size > 0 else UNKNOWN_EXTENT for size in shape or [0] * len(widths)]
    strides = [math.prod(extents[position + 1 :]) for position in range(len(extents))]

    def address(base: int, *indices: int) -> int:
        for index, width, stride in zip(indices, widths, strides, strict=True):
            base += signed(index, width) * stride
        return base % (1 << 64)

    return address
