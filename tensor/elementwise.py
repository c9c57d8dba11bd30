"""The ops that compute each element of their result from the same element of each operand. Each op is one row."""

from collections.abc import Callable
from functools import partial
from typing import Any

from eggfold.ir.fields import Syntax
from eggfold.tensor import lazy_numpy as np
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.notation import SIGN, Phrase, call, infix, suffix
from eggfold.tensor.operation import SPECULATABLE, Operation, OpView, fields, per_element
from eggfold.tensor.types import Array, Dense, Tensor

COMPOSITE = ""  # in place of a scalar op: the op takes such elements, but no one op of `arith` or `math` computes it
COMMUTATIVE = (*SPECULATABLE, "commutative")
DIRECTIONS = {"EQ": "==", "NE": "!=", "GE": ">=", "GT": ">", "LE": "<=", "LT": "<"}


def row(
    name: str,
    operands: int,
    written: str = "",
    flops: int = 1,
    *,
    serial: int = 0,
    float: str | None = None,
    signed: str | None = None,
    unsigned: str | None = None,
    boolean: str | None = None,
    integer: str | None = None,
    every: str | None = None,
    **parts: Any,
) -> Operation:
    """Declares an op from the scalar op that it applies to each kind of element. It is invalid on any other kind.

    `integer` stands for `signed` and `unsigned`, and `every` for the kinds that are not named. Where the scalar op is
    undefined or gives poison, as on a division by zero or a shift past the width, the tensor op gives some number.
    `written` is NumPy's operator or function, `flops` and `serial` are the work for one element, and `parts` replace
    the record's.
    """
    name = name if "." in name else f"stablehlo.{name}"
    choices = {"float": [float], "signed": [signed, integer], "unsigned": [unsigned, integer], "boolean": [boolean]}
    given = {kind: [op for op in (*ops, every) if op is not None] for kind, ops in choices.items()}
    scalars = {kind: ops[0] for kind, ops in given.items() if ops}
    return Operation(
        name,
        fields(operands),
        SPECULATABLE,
        partial(same_type, tuple(scalars)),
        partial(apply, name.partition(".")[2]),
        per_element(flops, serial),
        written_as(written) if written else None,
        scalars=scalars,
    )._replace(**parts)


def same_type(kinds: tuple[str, ...], stated: Tensor | None, x: Tensor, *others: Tensor) -> Tensor | None:
    return x if x.kind in kinds and all(other == x for other in others) else None


def apply(name: str, arithmetic: Arithmetic, result: Tensor, *fields: Any) -> Array:
    """Operands are broadcast first, since the condition of `select` and the bounds of `clamp` may have rank 0."""
    given = [each for each in fields if isinstance(each, Dense)]
    operands = [Dense(Tensor(result.shape, x.type.element), np.broadcast_to(x.array, result.shape)) for x in given]
    return arithmetic.map(name, result.element, operands, *fields[len(operands) :])


def written_as(text: str) -> Callable[..., Phrase]:
    """The notation that calls a function of this name, or applies this prefix or infix operator."""

    def notation(op: OpView, x: Phrase, *others: Phrase) -> Phrase:
        if text.isidentifier():
            return call(text, x, *others)
        return infix(x, text, *others) if others else Phrase(f"{text}{x.within(SIGN + 1)}", SIGN)

    return notation


def usual_comparison(type_: Tensor | str) -> str:
    """The `compare_type` that a comparison of this type has when it states none."""
    kind = type_.kind if isinstance(type_, Tensor) else ""
    return {"boolean": "UNSIGNED", "": "NOTYPE"}.get(kind, kind.upper())


def compare_type(stated: Tensor | None, x: Tensor, y: Tensor, how: str, direction: str) -> Tensor | None:
    is_valid = x == y and (how == usual_comparison(x) or (how, x.kind) == ("TOTALORDER", "float"))
    return Tensor(x.shape, "i1") if is_valid else None


COMPARE: dict[str, Any] = {
    "fields": fields(
        2,
        {"compare_type": "#stablehlo<comparison_type NOTYPE>"},
        compare_type=Syntax(
            text="#stablehlo<comparison_type {}>", words=["FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED", "NOTYPE"]
        ),
        comparison_direction=Syntax(text="#stablehlo<comparison_direction {}>", words=list(DIRECTIONS)),
    ).replace(implied={"compare_type": "usual-comparison"}),
    "result": compare_type,
    "notation": lambda op, x, y: infix(x, DIRECTIONS[op.field("comparison_direction")], y),
}


def is_finite_type(stated: Tensor | None, x: Tensor) -> Tensor | None:
    return Tensor(x.shape, "i1") if x.kind == "float" else None


def select_type(stated: Tensor | None, condition: Tensor, x: Tensor, y: Tensor) -> Tensor | None:
    return x if x == y and condition.element == "i1" and condition.shape in ((), x.shape) else None


def clamp_type(stated: Tensor | None, low: Tensor, x: Tensor, high: Tensor) -> Tensor | None:
    return x if {low, high} <= {x, Tensor((), x.element)} else None


def convert_type(stated: Tensor | None, x: Tensor) -> Tensor | None:
    return stated if stated and stated.shape == x.shape else None


def convert_notation(op: OpView, x: Phrase) -> Phrase:
    return suffix(x, call(".astype", op.result.scalar.text))


def square(arithmetic: Arithmetic, result: Tensor, x: Dense) -> Array:
    return apply("multiply", arithmetic, result, x, x)


OPERATIONS = [
    row("abs", 1, float="math.absf", signed="math.absi"),
    row("add", 2, "+", float="arith.addf", integer="arith.addi", boolean="arith.ori", traits=COMMUTATIVE),
    row("and", 2, integer="arith.andi", boolean="arith.andi", traits=COMMUTATIVE),
    row("atan2", 2, flops=40, serial=50, float="math.atan2"),
    row("cbrt", 1, flops=40, serial=40, float="math.cbrt"),
    row("ceil", 1, float="math.ceil"),
    row("clamp", 3, every=COMPOSITE, result=clamp_type),
    row("compare", 2, float="arith.cmpf", every="arith.cmpi", **COMPARE),
    row("convert", 1, every=COMPOSITE, result=convert_type, infers=False, notation=convert_notation),
    row("cosine", 1, "cos", flops=20, serial=8, float="math.cos"),
    row("count_leading_zeros", 1, integer="math.ctlz"),
    row("divide", 2, "/", flops=12, float="arith.divf", signed="arith.divsi", unsigned="arith.divui"),
    row("exponential", 1, "exp", flops=40, float="math.exp"),
    row("exponential_minus_one", 1, flops=80, float="math.expm1"),
    row("floor", 1, float="math.floor"),
    row("is_finite", 1, float="math.isfinite", result=is_finite_type),
    row("log", 1, flops=50, float="math.log"),
    row("log_plus_one", 1, flops=80, float="math.log1p"),
    row("logistic", 1, "sigmoid", flops=40, float=COMPOSITE),
    row("maximum", 2, float="arith.maximumf", signed="arith.maxsi", every="arith.maxui"),
    row("minimum", 2, float="arith.minimumf", signed="arith.minsi", every="arith.minui"),
    row("multiply", 2, "*", float="arith.mulf", every="arith.muli", traits=COMMUTATIVE),
    row("negate", 1, "-", float="arith.negf", integer=COMPOSITE),
    row("not", 1, integer=COMPOSITE, boolean=COMPOSITE),
    row("or", 2, integer="arith.ori", boolean="arith.ori", traits=COMMUTATIVE),
    row("popcnt", 1, integer="math.ctpop"),
    row("power", 2, flops=40, serial=16, float="math.powf", integer=COMPOSITE),
    row("remainder", 2, flops=40, serial=20, float="arith.remf", signed="arith.remsi", unsigned="arith.remui"),
    row("round_nearest_afz", 1, float="math.round"),
    row("round_nearest_even", 1, float="math.roundeven"),
    row("rsqrt", 1, flops=20, serial=2, float="math.rsqrt"),
    row("select", 3, "where", every="arith.select", result=select_type),
    row("shift_left", 2, integer="arith.shli"),
    row("shift_right_arithmetic", 2, integer="arith.shrsi"),
    row("shift_right_logical", 2, integer="arith.shrui"),
    row("sign", 1, float=COMPOSITE, signed=COMPOSITE),
    row("sine", 1, "sin", flops=20, serial=8, float="math.sin"),
    row("sqrt", 1, flops=16, float="math.sqrt"),
    row("subtract", 2, "-", float="arith.subf", integer="arith.subi"),
    row("tan", 1, flops=40, serial=24, float="math.tan"),
    row("tanh", 1, flops=40, float="math.tanh"),
    row("xor", 2, integer="arith.xori", boolean="arith.xori", traits=COMMUTATIVE),
    row("chlo.square", 1, float=COMPOSITE, evaluate=square, traits=()),
]
SCALARS = {each.name.partition(".")[2]: each.scalars for each in OPERATIONS}


def scalar_op(name: str, kind: str) -> str:
    """The scalar op that an op, named without its dialect, applies to this kind of element. With none, its own name."""
    return SCALARS[name].get(kind) or name
