"""Generated values with known bits or ranges, and uses that these decide, or only just fail to."""

from collections.abc import Callable, Sequence

from eggfold.verify.generate.builder import Builder
from eggfold.verify.generate.control import as_blocks, block_loop, choose, for_loop, while_loop
from eggfold.verify.generate.promises import travelling
from eggfold.verify.generate.scalar import SHIFTS, flagged, integer_type, one_of
from eggfold.verify.generate.writer import Var, Vars, target
from eggfold.verify.interpret.integers import PREDICATES
from eggfold.verify.interpret.values import integer_width

DIVISIONS = ("remui", "remsi", "divui", "divsi", "floordivsi")
EXTREMES = ("minsi", "maxsi", "minui", "maxui")


def edge(b: Builder, type_: str) -> int:
    """A number around which one statement's bounds and tests all lie."""
    half = 1 << integer_width(type_) - 1
    return b.choices.pick((4, 8, 2, 16, 3, 1, 0, -4, half >> 1, half - 1, half))


def near(b: Builder, number: int, type_: str) -> Var:
    return b.constant(b.choices.pick((number, number - 1, number + 1, number - 1, number, -number, 2 * number)), type_)


def divisor(b: Builder, number: int, type_: str) -> Var:
    return b.constant(max((abs(number) + b.choices.pick((0, 1, -1))) % (1 << integer_width(type_) - 1), 1), type_)


def step(b: Builder, x: Var, number: int) -> Var:
    """One op, which may make facts, pass them on or be decided by them."""
    type_, width = x.type, integer_width(x.type)
    narrower = [each for each in b.types if each != "index" and 0 < integer_width(each) < width]
    match b.choices.below(9):
        case 0 | 1:
            return b.apply(b.choices.pick(("andi", "andi", "ori", "xori")), x, near(b, number, type_))
        case 2:
            return flagged(b, b.choices.pick(("addi", "subi", "muli")), x, near(b, b.choices.pick((number, 1)), type_))
        case 3:
            return b.apply(one_of(b, DIVISIONS), x, divisor(b, number, type_))
        case 4:
            amount = b.constant(b.choices.pick((1, 2, 3, width - 1, max(width - 3, 0))) % width, type_)
            shifted = b.apply(b.choices.pick(SHIFTS), x, amount)
            return b.apply(b.choices.pick(SHIFTS), shifted, amount) if b.choices.chance(50) else shifted
        case 5 if narrower:
            return b.convert(b.convert(x, b.choices.pick(narrower)), type_)
        case 6 if b.syntax.has("minsi"):
            return b.apply(b.choices.pick(EXTREMES), x, near(b, number, type_))
        case 7:
            factor = divisor(b, number, type_)
            return b.apply(one_of(b, DIVISIONS), b.apply("muli", x, factor), factor)
    other = b.apply(b.choices.pick(("andi", "muli")), b.operand(type_), near(b, number, type_))
    return b.apply(b.choices.pick(("ori", "addi", "subi", "xori", "muli", "andi")), x, other)


def bounded(b: Builder, x: Var, number: int) -> Var:
    for _ in range(1 + b.choices.below(2)):
        x = step(b, x, number)
    return x


def test(b: Builder, x: Var, number: int) -> Var:
    pair = (x, near(b, number, x.type) if b.choices.chance(85) else bounded(b, b.operand(x.type), number))
    return b.compare(b.choices.pick(PREDICATES), *(pair[::-1] if b.choices.chance(25) else pair))


def use(b: Builder, x: Var, number: int) -> Var:
    return b.convert(test(b, x, number), x.type) if b.choices.chance(40) else bounded(b, x, number)


def used_bounds(b: Builder) -> None:
    """Its facts may have to go through a loop, a call or a global first."""
    type_ = integer_type(b)
    number = edge(b, type_)
    value = travelling(b, lambda operands: bounded(b, operands[0], number), 0)([b.operand(type_)])
    b.show(use(b, value, number))
    b.out.offer([use(b, value, number)])


def bounds_below_branch(b: Builder) -> None:
    """The same use on both sides of a test and after it, perhaps in a region that could be hoisted."""
    type_ = integer_type(b)
    number, x = edge(b, type_), b.operand(type_)
    x = step(b, x, number) if b.choices.chance(50) else x
    condition = test(b, step(b, x, number) if b.choices.chance(25) else x, number)
    if b.choices.chance(30):
        condition = b.apply(b.choices.pick(("andi", "ori", "xori")), condition, test(b, x, number))
    name, other = one_of(b, ("andi", "remui", "remsi", "divui", "ori", *EXTREMES)), divisor(b, number, type_)
    predicate, inner = b.choices.chance(40) and b.choices.pick(PREDICATES), b.choices.chance(25) and b.condition()

    def same(operands: Vars) -> Var:
        if predicate:
            return b.convert(b.compare(predicate, *operands), type_)
        return b.apply(name, *operands)

    def arm() -> Vars:
        if inner:
            return choose(b, inner, [type_], lambda: [same([x, other])], lambda: [other])
        passed = travelling(b, lambda operands: operands[0], 0)([x]) if b.choices.chance(30) else x
        return [same([passed, other]) if b.choices.chance(75) else passed]

    (result,) = choose(b, condition, [type_], arm, arm)
    b.show(use(b, result, number) if b.choices.chance(40) else result)
    b.out.offer([same([x, other])])


def counted(b: Builder) -> None:
    """Uses of a counter, and of what moves with it."""
    type_ = b.main
    number = b.choices.pick((2, 3, 4, 1))

    def body(counter: Var, carried: Vars) -> Vars:
        b.show(b.convert(use(b, counter, number), type_))
        b.show(use(b, carried[0], number))
        return [bounded(b, carried[0], number)]

    forms: Sequence[Callable[..., list[Var]]] = (block_loop, wrapping_loop) if as_blocks(b) else (for_loop, while_loop)
    (result,) = b.choices.pick(forms)(b, [near(b, number, type_)], body)
    b.out.offer([use(b, result, number)])


def wrapping_loop(b: Builder, initial: Vars, body: Callable[[Var, Vars], Vars]) -> list[Var]:
    """Its counter goes a few steps up or down from an edge, and may wrap."""
    out, dialect, type_ = b.out, b.syntax.branches, b.main
    start, stride = edge(b, type_) - b.choices.below(3), b.choices.pick((1, -1, 2, 4))
    first, last = b.constant(start, type_), b.constant(start + stride * (1 + b.choices.below(4)), type_)
    head, end = out.label(), out.label()
    counter, *carried = out.fresh(type_, *(value.type for value in initial))
    out.emit(f"{dialect}.br {target(head, [first, *initial])}")
    out.block(head, [counter, *carried])
    b.show(use(b, counter, start))
    following, moved = body(counter, carried), b.apply("addi", counter, b.constant(stride, type_))
    again = target(head, [moved, *following])
    out.emit(f"{dialect}.cond_br {b.compare('ne', moved, last)}, {again}, {target(end, following)}")
    out.block(end, results := out.fresh(*(value.type for value in initial)))
    return results


SHAPES = {used_bounds: 2, bounds_below_branch: 2, counted: 1}
