"""Makers of elementwise ops: plain ones, identities, and what is almost an identity."""

from eggfold.verify.generate.tensor.builder import Builder, Type, type_of
from eggfold.verify.generate.writer import Var

DIRECTIONS = ("LT", "GT", "EQ", "NE", "LE", "GE")
BITS = ("and", "or", "xor")
ARITHMETIC = ("add", "multiply", "subtract", "add", "multiply", "maximum", "minimum")
SHIFTS = ("shift_left", "shift_right_logical", "shift_right_arithmetic")
INTEGERS = (*ARITHMETIC, *ARITHMETIC, *BITS, "divide", "remainder", *SHIFTS)
BINARY = {"b": (*BITS, "add", "multiply", "maximum", "minimum"), "i": INTEGERS, "u": INTEGERS, "f": ARITHMETIC}
UNARY = {
    "b": ("not",),
    "i": ("negate", "not", "abs", "sign", "popcnt", "count_leading_zeros"),
    "u": ("not", "negate", "popcnt"),
    "f": ("negate", "abs", "square", "negate", "tanh", "sign", "floor", "round_nearest_even", "round_nearest_afz"),
}


def binary(b: Builder, type_: Type) -> Var | None:
    return b.apply(b.choices.pick(BINARY[type_.facts.kind]), b.value(type_), b.value(type_))


def unary(b: Builder, type_: Type) -> Var | None:
    value = b.value(type_)
    for name in b.choices.repeat(lambda: b.choices.pick(UNARY[type_.facts.kind]), 35, 2, 1):
        value = b.apply(name, value)
    return value


def identity(b: Builder, type_: Type) -> Var | None:
    kind = type_.facts.kind
    x, name = b.value(type_), b.choices.pick(BINARY[kind])
    match b.choices.below(4):
        case 0:
            y = x
        case 1:
            y = b.apply(b.choices.pick(UNARY[kind]), x if b.choices.chance(50) else b.leaf(type_))
        case 2 if type_.is_static:
            y = b.splat(b.number(type_.facts), type_)
        case _:
            y = b.leaf(type_)
            x = b.apply(b.choices.pick(BINARY[kind]), x, y)
    return b.apply(name, *[x, y][:: b.choices.pick((1, 1, -1))])


def positive(b: Builder, value: Var) -> Var:
    return b.apply("add", b.apply("abs", value), b.splat(1, type_of(value)))


def scaled(b: Builder, type_: Type) -> Var | None:
    """By a constant, or by what is the same along some axes."""
    if type_.facts.kind == "b" or not type_.is_static:
        return None
    name, axes = b.choices.pick(("multiply", "divide")), b.some(type_.rank)
    source = type_.shaped([type_.shape[axis] for axis in axes])
    # In exact arithmetic, a divisor must not become a constant whose reciprocal is rounded.
    if type_.facts.kind == "f" and len(b.functions) == 1 and b.choices.chance(40):
        factor = b.broadcast(positive(b, b.parameter(source)), axes, type_)
    else:
        factor = b.splat(b.choices.pick((2, 1, -4, -1) if b.exact else (2, 1, -4, -1, 3, 10)), type_)
    return b.apply(name, b.value(type_), factor)


def function(b: Builder, type_: Type) -> Var | None:
    """Mostly on operands for which it is finite."""
    if type_.facts.kind != "f" or not type_.is_static or b.exact:
        return None
    name, x = b.choices.pick(("sqrt", "rsqrt", "log", "exponential", "logistic", "divide", "power")), b.value(type_)
    if b.choices.chance(85):
        x = b.apply("tanh", x) if name == "exponential" else positive(b, x)
    if name == "power":
        return b.apply(name, x, b.splat(b.choices.pick((2, 1, 0, 0.5, -1)), type_))
    return b.apply(name, b.value(type_), x) if name == "divide" else b.apply(name, x)


def converted(b: Builder, type_: Type) -> Var | None:
    """Often there and back again."""
    source = b.value(type_ if b.choices.chance(30) else type_.of(b.element()))
    if b.choices.chance(50):
        source = b.convert(source, b.choices.pick(b.elements))
    return b.convert(source, type_.element)


def comparison(b: Builder, type_: Type) -> Var | None:
    if type_.element != "i1":
        return None
    x = b.value(type_.of(b.element()))
    return b.compare(b.choices.pick(DIRECTIONS), x, x if b.choices.chance(20) else b.value(type_of(x)))


def selection(b: Builder, type_: Type) -> Var | None:
    x = b.value(type_)
    y = x if b.choices.chance(10) else b.value(type_)
    if b.choices.chance(30):
        condition = b.compare(b.choices.pick(DIRECTIONS), *[x, y][:: b.choices.pick((1, -1))])
    else:
        condition = b.value(Type(() if b.choices.chance(25) else type_.shape, "i1"), comparison, unary)
    return b.apply("select", condition, x, y)


def clamped(b: Builder, type_: Type) -> Var | None:
    low, high = (b.leaf(type_.shaped(()) if b.choices.chance(50) else type_) for _ in range(2))
    return b.op("clamp", [low, b.value(type_), high], type_)


MAKERS = {
    binary: 6,
    identity: 4,
    unary: 3,
    scaled: 3,
    converted: 3,
    comparison: 4,
    selection: 2,
    function: 2,
    clamped: 1,
}
