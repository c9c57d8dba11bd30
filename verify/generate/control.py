"""Generated choices and loops, as `scf` ops or as blocks."""

from collections.abc import Sequence

from eggfold.verify.generate.builder import Builder
from eggfold.verify.generate.scalar import binary_name, division_name, flagged, integer_type
from eggfold.verify.generate.writer import Arm, LoopBody, Var, Vars, names, target, typed, types


def as_blocks(b: Builder) -> bool:
    return not b.syntax.structured or (b.out.can_branch and b.choices.chance(35))


def region(b: Builder, arm: Arm, closing: str = "}") -> None:
    with b.out.nested(1):
        b.out.emit(f"scf.yield {typed(arm())}")
    b.out.emit(closing)


def join(b: Builder, arms: dict[str, Arm], result_types: Sequence[str]) -> list[Var]:
    end = b.out.label()
    for label, arm in arms.items():
        b.out.block(label)
        with b.out.nested():
            b.out.emit(f"{b.syntax.branches}.br {target(end, arm())}")
    results = b.out.fresh(*result_types)
    b.out.block(end, results)
    return results


def choose(b: Builder, condition: Var, result_types: Sequence[str], then: Arm, otherwise: Arm) -> list[Var]:
    if as_blocks(b):
        yes, no = b.out.label(), b.out.label()
        b.out.emit(f"{b.syntax.branches}.cond_br {condition}, {yes}, {no}")
        return join(b, {yes: then, no: otherwise}, result_types)
    results = b.out.emit(f"scf.if {condition} -> ({', '.join(result_types)}) {{", *result_types)
    region(b, then, "} else {")
    region(b, otherwise)
    return results


def assignments(variables: Vars, values: Vars) -> str:
    return ", ".join(f"{variable} = {value}" for variable, value in zip(variables, values, strict=True))


def block_loop(b: Builder, initial: Vars, body: LoopBody) -> list[Var]:
    """Tests at the top, or at the bottom so that it certainly runs."""
    out, dialect = b.out, b.syntax.branches
    limit, zero, one = b.small(b.main), b.constant(0, b.main), b.constant(1, b.main)
    head, inside, end = out.label(), out.label(), out.label()
    counter, *carried = out.fresh(b.main, *(value.type for value in initial))
    out.emit(f"{dialect}.br {target(head, [zero, *initial])}")
    out.block(head, [counter, *carried])
    if tests_first := b.choices.chance(50):
        out.emit(f"{dialect}.cond_br {b.compare('slt', counter, limit)}, {inside}, {target(end, carried)}")
        out.block(inside)
    with out.nested():
        following = [*body(counter, carried), b.apply("addi", counter, one)]
        again = target(head, [following[-1], *following[:-1]])
        if tests_first:
            out.emit(f"{dialect}.br {again}")
        else:
            more = b.compare("slt", following[-1], limit)
            out.emit(f"{dialect}.cond_br {more}, {again}, {target(end, following[:-1])}")
    results = out.fresh(*(value.type for value in initial))
    out.block(end, results)
    return results


def for_loop(b: Builder, initial: Vars, body: LoopBody) -> list[Var]:
    type_ = b.choices.pick((b.main, "index"))
    start = b.small(type_) if b.choices.chance(20) else b.constant(0, type_)
    stop, stride = b.small(type_), b.constant(b.choices.pick((1, 1, 2)), type_)
    counter, *carried = b.out.fresh(type_, *(value.type for value in initial))
    bounds = f"{counter} = {start} to {stop} step {stride}"
    header = f"scf.for {bounds} iter_args({assignments(carried, initial)}) -> ({types(initial)}) : {type_} {{"
    results = b.out.emit(header, *(value.type for value in initial))
    region(b, lambda: body(counter, carried))
    return results


def while_loop(b: Builder, initial: Vars, body: LoopBody) -> list[Var]:
    out = b.out
    limit, state = b.small(b.main), [b.constant(0, b.main), *initial]
    state_types = [value.type for value in state]
    tested, entered = out.fresh(*state_types), out.fresh(*state_types)
    order = slice(None, None, b.choices.pick((1, -1)))  # the condition may pass values on in another order
    header = f"scf.while ({assignments(tested, state)}) : ({types(state)}) -> ({types(state[order])}) {{"
    results = out.emit(header, *state_types[order])[order]
    with out.nested(1):
        out.emit(f"scf.condition({b.compare('slt', tested[0], limit)}) {names(tested[order])} : {types(tested[order])}")
    out.emit("} do {")

    def advance() -> Vars:
        out.block(out.label(), entered[order])
        return [b.apply("addi", entered[0], b.constant(1, b.main)), *body(entered[0], entered[1:])]

    region(b, advance)
    return results[1:]


def loop(b: Builder) -> None:
    """Carries values that move in lockstep (or nearly), stay, swap, are overwritten, or feed only themselves."""
    type_ = b.type()
    first, stride, name = b.operand(type_), b.operand(type_), binary_name(b, type_)
    kinds = b.choices.repeat(lambda: b.choices.pick(("free", "lockstep", "stays", "swaps", "reset", "off")), 60, 3)
    initial = [first, *(first if b.choices.chance(70) else b.operand(type_) for _ in kinds)]

    def body(counter: Var, carried: Vars) -> Vars:
        b.out.offer([counter, *carried])
        b.statements(45, 2)

        def following(kind: str, value: Var) -> Var:
            match kind:
                case "lockstep":
                    return flagged(b, name, value, stride)
                case "off":
                    return flagged(b, name, value, b.operand(type_))
                case "stays":
                    return value
                case "swaps":
                    return carried[0]
                case "reset":
                    return stride
            return b.operand(type_)

        return list(map(following, ["lockstep", *kinds], carried))

    form = block_loop if as_blocks(b) else b.choices.pick((for_loop, for_loop, while_loop))
    b.out.offer([result for result in form(b, initial, body) if not b.choices.chance(20)])


def arm_of(b: Builder, result_types: Sequence[str], shared: Vars = ()) -> Arm:
    """Gives `shared` in its last results, as the sibling arms mostly do."""

    def arm() -> Vars:
        b.statements(50, 2)
        return [*b.operands(result_types), *(b.operand(each.type) if b.choices.chance(15) else each for each in shared)]

    return arm


def branch(b: Builder) -> None:
    own, shared = b.some_types(2, 0), b.operands(b.some_types(2, 0))
    result_types = [*own, *(value.type for value in shared)]
    b.out.offer(choose(b, b.condition(), result_types, arm_of(b, own, shared), arm_of(b, own, shared)))


def switch(b: Builder) -> None:
    result_types, cases = b.some_types(2), b.choices.pick(((0,), (1, 2), (3, 0, -1)))
    arm = arm_of(b, result_types)
    if as_blocks(b):
        selector, default, labels = b.small(b.main), b.out.label(), {case: b.out.label() for case in cases}
        b.out.emit(b.syntax.switch(selector, default, labels))
        return b.out.offer(join(b, dict.fromkeys((default, *labels.values()), arm), result_types))
    results = b.out.emit(f"scf.index_switch {b.small('index')} -> {', '.join(result_types)}", *result_types)
    for header in (*(f"case {case}" for case in cases), "default"):
        b.out.emit(header + " {")
        region(b, arm)
    return b.out.offer(results)


def siblings(b: Builder) -> None:
    """One pure expression, perhaps with a region of its own, in two places of which neither dominates the other."""
    x, y, name, inner = b.operand(), b.operand(), binary_name(b, b.main), b.choices.chance(25) and b.condition()

    def expression() -> Vars:
        return [flagged(b, name, x, b.operand() if b.choices.chance(10) else y)]

    def arm() -> Vars:
        (value,) = choose(b, inner, [b.main], expression, lambda: [x]) if inner else expression()
        b.statements(30, 1)
        return [b.combine(value, b.operand())]

    if b.choices.chance(35):
        for _ in range(2):
            b.out.offer(choose(b, b.condition(), [b.main], arm, lambda: [y]))
    else:
        b.out.offer(choose(b, b.condition(), [b.main], arm, arm))


def guarded_division(b: Builder) -> None:
    """The same division under several guards. Hoisted, it would divide by zero."""
    type_ = integer_type(b)
    x, y, name, zero = b.operand(type_), b.operand(type_), division_name(b), b.constant(0, type_)
    for predicate in b.choices.pick((("sgt",), ("sgt", "slt"), ("ne", "sgt"))):
        b.out.offer(choose(b, b.compare(predicate, y, zero), [type_], lambda: [b.apply(name, x, y)], lambda: [x]))


SHAPES = {branch: 3, loop: 4, switch: 2, siblings: 2, guarded_division: 1}
