"""A scalar op on scalars, on each lane of vectors and tensors, and as the operator of a reduction."""

import re
from collections.abc import Callable, Iterable, Sequence

from eggfold.ir.model import Op
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.machine import Frame, Machine, Step, types_of
from eggfold.verify.interpret.operands import element_in, opened, packed, parts_of, step_with_frame
from eggfold.verify.interpret.scalars import Scalar, literal, scalar_op
from eggfold.verify.interpret.values import POISON, Datum, Undefined, Unsupported, integer_width

Operator = Callable[..., Datum]  # takes the machine first
# In the order of `arith`'s AtomicRMWKind, which `affine.parallel` uses too.
ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxsi", "maxui"),
    *("minimumf", "minnumf", "minsi", "minui", "mulf", "muli", "ori", "xori"),
)


def applied(op: Op, scalar: Scalar, type_: str) -> Operator:
    apply, is_open = scalar.apply, scalar.is_open

    def run(machine: Machine, *operands: Datum) -> Datum:
        if is_open and not (scalar.rounds and machine.arithmetic.is_real) and is_open(*operands):
            machine.choices[op.name, type_, repr(operands)] = op
        if scalar.rounds or scalar.leeway:
            machine.leeway.note((op.name, type_, frozenset(operands)), scalar.leeway, op)
        value = apply(*operands)
        return machine.arithmetic.scalar(value, type_, operands) if scalar.rounds and value is not POISON else value

    return run


def scalar_step(op: Op, scalar: Scalar) -> Step:
    apply, result, run = scalar.apply, op.results[0], applied(op, scalar, op.results[0].type.text)

    def general(machine: Machine, frame: Frame) -> None:
        value = run(machine, *[frame[operand] for operand in op.operands])
        frame.update(zip(op.results, value if len(op.results) > 1 else (value,), strict=True))

    if scalar.is_open or scalar.rounds or len(op.results) > 1 or len(op.operands) != 2:
        return general
    left, right = op.operands

    def binary(machine: Machine, frame: Frame) -> None:
        frame[result] = apply(frame[left], frame[right])

    return binary


def lanewise(op: Op) -> Step | None:
    ins, outs = types_of(op.operands), types_of(op.results)
    shapes = {parts[0] if (parts := parts_of(each)) and each[0] != "m" else None for each in ins + outs}
    name = "math.fma" if op.name == "vector.fma" else op.name
    if None in shapes or len(shapes) != 1:
        return None
    if not (scalar := scalar_op(name, op.attributes, [*map(element_in, ins)], [*map(element_in, outs)])):
        return None
    apply = applied(op, scalar, element_in(outs[0]))

    def run(machine: Machine, frame: Frame, *operands: Datum) -> list[Datum]:
        views = [opened(machine, value, type_) for value, type_ in zip(operands, ins, strict=True)]
        if len({view.shape for view in views}) > 1:
            raise Undefined("sizes that do not agree")
        lanes = [apply(machine, *cells) for cells in zip(*(view.buffer.cells for view in views), strict=True)]
        machine.steps -= len(lanes)
        columns = [[lane[at] for lane in lanes] for at in range(len(outs))] if len(outs) > 1 else [lanes]
        return [packed(column, views[0].shape, type_) for column, type_ in zip(columns, outs, strict=True)]

    return step_with_frame(op, run)


def operator(op: Op, name: str, type_: str, arity: int = 2) -> Operator:
    """An op of `arith` or `math` that is part of `op`, whose fast-math flags it takes."""
    if name == "assign":
        return lambda machine, old, new: new
    flags = {key: value for key, value in op.attributes.items() if key == "fastmath"}
    if not (scalar := scalar_op(f"arith.{name}", flags, [type_] * arity, [type_])):
        raise Unsupported(f"{name} on {type_}")
    return applied(op, scalar, type_)


def combining_kind(op: Op, type_: str) -> str:
    """The name in `arith` of a `#vector.kind`."""
    kind: str = re.findall(r"\w+", str(op.attributes.get("kind", "add")))[-1]
    return kind + ("f" if type_ in FORMATS else "i") * (kind in ("add", "mul", "and", "or", "xor"))


def identity(name: str, type_: str) -> Datum:
    sign = 1 << max(integer_width(type_) - 1, 0)
    texts = {"mulf": 1, "muli": 1, "andi": -1, "minui": -1, "maxsi": sign, "minsi": sign - 1}
    texts_of_floats = {"maximumf": "-inf", "minimumf": "inf", "maxnumf": "nan", "minnumf": "nan"}
    return literal(str(texts_of_floats.get(name) or texts.get(name, 0)), type_)


def note_order(machine: Machine, op: Op, partial_results: Iterable[Datum], types: Sequence[str]) -> None:
    """The order of a reduction is open. On floats it shows, unless all along they are small whole numbers."""
    precision = min((FORMATS[each].precision for each in types if each in FORMATS), default=0)
    if precision and not machine.arithmetic.is_real:
        floats = [each for each in partial_results if isinstance(each, float)]
        if not all(each.is_integer() and abs(each) < 1 << precision // 2 for each in floats):
            machine.choices[op, len(machine.choices)] = op
