"""Generated statements of plain arithmetic."""

from eggfold.verify.generate.builder import Builder
from eggfold.verify.generate.writer import Var
from eggfold.verify.interpret import floats, integers
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.values import integer_width

INTEGER_OPS = ("addi", "subi", "muli", "xori", "andi", "ori", "minsi", "maxsi", "minui", "maxui")
FLOAT_OPS = ("addf", "subf", "mulf", "divf", "minimumf", "maximumf")
SHIFTS = ("shli", "shrui", "shrsi")
OVERFLOW = ("overflow<nsw>", "overflow<nuw>", "overflow<nsw, nuw>")
FLAGS = {
    **dict.fromkeys(("addi", "subi", "muli", "shli", "trunci"), OVERFLOW),
    **dict.fromkeys(("divsi", "divui", "shrsi", "shrui"), ("exact",)),
    **dict.fromkeys(FLOAT_OPS, ("fastmath<nnan>", "fastmath<ninf>")),
    "extui": ("nneg",),
}
INVERSES = {"addi": "subi", "subi": "addi", "andi": "ori", "ori": "andi", "minsi": "maxsi", "maxui": "minui"}


def one_of(b: Builder, names: tuple[str, ...]) -> str:
    return b.choices.pick([name for name in names if b.syntax.has(name)])


def binary_name(b: Builder, type_: str) -> str:
    return one_of(b, FLOAT_OPS if type_ in FORMATS else INTEGER_OPS)


def some_flag(b: Builder, name: str) -> str:
    return b.choices.pick(FLAGS[name]) if name in FLAGS and b.choices.chance(10) else ""


def flagged(b: Builder, name: str, x: Var, y: Var) -> Var:
    """An op that may make a promise. A twin may differ in the promise, or in the order of the operands."""
    flag = some_flag(b, name)
    variants = [b.syntax.operation(name, (x, y), other) for other in ("", *FLAGS.get(name, ())) if other != flag]
    if name in INTEGER_OPS + FLOAT_OPS:
        variants.append(b.syntax.operation(name, (y, x), flag))
    return b.out.value(b.syntax.operation(name, (x, y), flag), x.type, variants)


def integer_type(b: Builder) -> str:
    type_ = b.type()
    return type_ if integer_width(type_) > 1 else b.main


def arithmetic(b: Builder) -> None:
    type_ = b.type()
    b.out.offer([flagged(b, binary_name(b, type_), b.operand(type_), b.operand(type_))])


def repeated(b: Builder) -> None:
    """One expression twice, perhaps commuted or with another promise."""
    type_ = b.type()
    name, x, y = binary_name(b, type_), b.operand(type_), b.operand(type_)
    first = flagged(b, name, x, y)
    b.out.offer([first, flagged(b, name, *((y, x) if b.choices.chance(40) else (x, y)))])


def special(b: Builder, type_: str) -> Var:
    return b.constant(b.choices.pick((0.0, -0.0, 1.0, -1.0, 2.0) if type_ in FORMATS else (0, 1, -1, 2)), type_)


def identity(b: Builder) -> None:
    """An expression that an algebraic rule matches, or nearly does."""
    type_ = b.type()
    name, x = binary_name(b, type_), b.operand(type_)
    match b.choices.below(6):
        case 0 | 1:
            operands = (x, special(b, type_))
        case 2:
            operands = (x, x)
        case 3:
            operands = (flagged(b, name, x, b.any_constant(type_)), b.any_constant(type_))
        case 4:
            y = b.operand(type_)
            operands = (flagged(b, name, x, y), b.choices.pick((y, x)))
            name = INVERSES[name] if name in INVERSES and b.syntax.has(INVERSES[name]) else name
        case _:
            operands = (flagged(b, binary_name(b, type_), special(b, type_), x), b.choices.pick((x, b.operand(type_))))
    b.out.offer([flagged(b, name, *(operands[::-1] if b.choices.chance(30) else operands))])


def constants(b: Builder) -> None:
    type_ = b.type()
    b.out.offer([flagged(b, binary_name(b, type_), b.any_constant(type_), b.any_constant(type_))])


def shift(b: Builder) -> None:
    type_ = integer_type(b)
    by = b.small(type_) if b.choices.chance(40) else b.constant(b.choices.below(integer_width(type_)), type_)
    shifted = flagged(b, b.choices.pick(SHIFTS), b.operand(type_), by) if integer_width(type_) > 3 else by
    b.out.offer([flagged(b, b.choices.pick(SHIFTS), shifted, by) if b.choices.chance(25) else shifted])


def division_name(b: Builder) -> str:
    return one_of(b, tuple(integers.DIVISIONS))


def division(b: Builder) -> None:
    """By a constant that is not zero. Only the minimum over -1 is undefined."""
    type_ = integer_type(b)
    dividend = b.any_constant(type_) if b.choices.chance(30) else b.operand(type_)
    b.out.offer([flagged(b, division_name(b), dividend, b.constant(b.number(type_) or 1, type_))])


def selection(b: Builder) -> None:
    type_ = b.type()
    x = b.operand(type_)
    y = x if b.choices.chance(15) else b.operand(type_)
    condition = b.compare(b.choices.pick(floats.PREDICATES if type_ in FORMATS else integers.PREDICATES), x, y)
    match b.choices.below(4):
        case 0:
            b.out.offer([condition])
        case 1:
            b.out.offer([b.apply("select", condition, *b.choices.pick(((x, y), (y, x))))])
        case 2:
            negated = b.apply("xori", condition, b.constant(1, "i1"))
            b.out.offer([b.apply("select", negated, b.operand(type_), b.operand(type_))])
        case _:
            b.out.offer([b.apply("select", b.condition(), x, y)])


def casts(b: Builder) -> None:
    """A chain of conversions, which often ends where it began."""
    value = b.operand(b.type())
    stops = b.choices.repeat(lambda: b.choices.pick(b.types), 30, 2, 1)
    for type_ in [*stops, value.type] if b.choices.chance(60) else stops:
        if value.type in FORMATS and type_ == b.main and b.choices.chance(30):
            value = b.cast("fptosi", value, type_)
        elif value.type != type_ and value.type[1:].isdigit() and type_[0] == value.type[0] == "i" and type_ != "index":
            name = "trunci" if integer_width(type_) < integer_width(value.type) else b.choices.pick(("extsi", "extui"))
            value = b.cast(name, value, type_, some_flag(b, name))
        else:
            value = b.convert(value, type_)
    b.out.offer([value])


def negation(b: Builder) -> None:
    value = b.operand(b.type())
    for _ in range(1 + b.choices.below(2)):
        if value.type in FORMATS:
            value = b.apply("negf", value)
        elif b.choices.chance(50):
            value = b.apply("xori", value, b.constant(-1, value.type))
        else:
            value = flagged(b, "subi", b.constant(0, value.type), value)
    b.out.offer([value])


def mostly_constants(b: Builder) -> None:
    """A long stretch in which most values are equal to many others, where rules on chains may not end."""
    values = [b.operand()] if b.choices.chance(30) else []
    name = b.choices.pick(("addi", "addi", "xori", "muli"))

    def step() -> None:
        if not values or b.choices.chance(40):
            values.append(b.constant(b.choices.below(9), b.main))
        else:
            own = b.choices.pick((name, name, "subi", "subi", "addi", "xori", "andi"))
            values.append(b.apply(own, b.choices.pick(values[::-1]), b.choices.pick(values[::-1])))

    b.choices.repeat(step, 95, 40, 2)
    b.out.offer(values[-1:])


def odd_floats(b: Builder) -> None:
    """Formats that no other holds, or that lack a zero or an infinity."""
    type_ = b.choices.pick(("bf16", "f8E4M3FN", "f8E5M2", "f8E8M0FNU"))
    bits = b.convert(b.operand(), f"i{FORMATS[type_].width}")
    value, wider = b.cast("bitcast", bits, type_), b.choices.pick(("f32", "f64" if type_ == "bf16" else "f16"))
    match b.choices.below(3):
        case 0:
            value = b.cast("truncf", b.cast("extf", value, wider), type_)
        case 1:
            value = b.cast("extf", value, wider)
        case _ if type_ != "f8E8M0FNU":
            value = b.apply(binary_name(b, type_), value, special(b, type_))
    b.out.offer([b.convert(value, "f64" if value.type == "f64" else "f32")])


SHAPES = {
    arithmetic: 6,
    identity: 4,
    repeated: 1,
    constants: 1,
    shift: 1,
    division: 1,
    selection: 2,
    casts: 2,
    negation: 1,
    mostly_constants: 1,
    odd_floats: 1,
}
