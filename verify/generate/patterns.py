"""What rules on flags, several results, choices and reads look for, and near misses of it."""

from collections.abc import Callable
from functools import partial

from eggfold.verify.generate.builder import Builder
from eggfold.verify.generate.control import choose
from eggfold.verify.generate.promises import meet, travelling
from eggfold.verify.generate.scalar import FLAGS
from eggfold.verify.generate.syntax import CELLS
from eggfold.verify.generate.writer import Var, Vars, names
from eggfold.verify.interpret.integers import PREDICATES
from eggfold.verify.interpret.values import integer_width

Flagged = Callable[..., Var]  # applies an op, with the flag under trial
Pattern = Callable[[Flagged, Var, Var], Var]
UNDOING = (
    *(("muli", outer) for outer in ("divsi", "divui", "remsi", "remui")),
    *(("shli", outer) for outer in ("shrsi", "shrui")),
    *(("divsi", "muli"), ("divui", "muli"), ("shrsi", "shli"), ("shrui", "shli")),
)


def undone(b: Builder) -> tuple[str, Pattern]:
    inner, outer = b.choices.pick(UNDOING)
    amount = b.choices.pick((2, 3, 4, 5))
    other = amount + b.choices.chance(15)

    def pattern(flagged: Flagged, x: Var, _: Var) -> Var:
        return b.apply(outer, flagged(inner, x, b.constant(amount, x.type)), b.constant(other, x.type))

    return inner, pattern


def compared(b: Builder) -> tuple[str, Pattern]:
    name, predicate = b.choices.pick(("addi", "addi", "subi", "muli", "shli")), b.choices.pick(PREDICATES)
    edge = (1 << integer_width(b.main) - 1) - 1
    step, bound = (b.choices.pick((None, None, 0, 1, -1, 3, edge, -edge)) for _ in range(2))
    against, order = b.choices.below(4), b.choices.pick((1, -1))

    def pattern(flagged: Flagged, x: Var, y: Var) -> Var:
        z = b.constant(3 if name == "shli" else step, x.type) if step is not None or name == "shli" else y
        first = flagged(name, x, z)
        second = (x if against == 0 else flagged(name, y, z)) if against < 2 else b.constant(bound or 0, x.type)
        return b.convert(b.compare(predicate, *[first, second][::order]), x.type)

    return name, pattern


def narrowed(b: Builder) -> tuple[str, Pattern]:
    extension = b.choices.pick(("extsi", "extui"))
    return "trunci", lambda flagged, x, _: b.cast(extension, flagged("trunci", x), x.type)


def factored(b: Builder) -> tuple[str, Pattern]:
    factor = b.choices.pick((5, 2, -1))
    return "muli", lambda flagged, x, _: flagged("addi", flagged("muli", x, b.constant(factor, x.type)), x)


def flagged_pattern(b: Builder) -> None:
    """One that a flag allows to be rewritten, beside the same with another flag or none."""
    name, pattern = b.choices.pick((undone, undone, compared, compared, narrowed, factored))(b)

    def flagged(flag: str, op: str, *operands: Var) -> Var:
        if op == "trunci":
            return b.cast(op, operands[0], "i5", flag)
        return b.out.value(b.syntax.operation(op, operands, flag), operands[0].type)

    def compute(flag: str, own: Vars) -> Var:
        return pattern(partial(flagged, flag), *own)

    operands = b.operands([b.main] * 2)
    flags = [b.choices.pick(FLAGS[name]), b.choices.pick(("", "", "", *FLAGS[name]))]
    ways = [travelling(b, partial(compute, flag), 0) for flag in flags]
    order = b.choices.pick((1, 1, -1))
    meet(b, *[way(operands) for way in ways[::order]][::order])


def extended(b: Builder) -> None:
    if b.syntax.functions == "llvm":
        return flagged_pattern(b)
    name, x = b.choices.pick(("mului", "mulsi", "addui")), b.operand()
    y = b.constant(b.choices.pick((0, 1, 2, -1)), b.main) if b.choices.chance(60) else b.operand()
    types = [b.main, "i1" if name == "addui" else b.main]
    operands, spelt = names([x, y][:: b.choices.pick((1, -1))]), ", ".join(dict.fromkeys(types))
    results = b.out.emit(f"arith.{name}_extended {operands} : {spelt}", *types)
    plain = b.apply(b.choices.pick(("muli", "addi")), x, y)
    for value in b.choices.repeat(lambda: b.choices.pick([*results, plain]), 60, 3, 1):
        b.show(value)
    return None


def chosen(b: Builder) -> None:
    """Arms that may trap, have an effect or make a promise, below a condition that may be negated."""
    x, y = b.operands([b.main] * 2)
    name = b.choices.pick(("addi", "muli", "divui", "remui"))
    condition = b.compare("ne", y, b.constant(0, b.main))
    if is_negated := b.choices.chance(40):
        condition = b.apply("xori", condition, b.constant(1, "i1"))

    def choice(flag: str) -> Var:
        def arm() -> Vars:
            value = b.out.value(b.syntax.operation(name, (x, y), flag), b.main)
            if b.choices.chance(15):
                b.show(value)
            return [b.combine(value, x) if b.choices.chance(25) else value]

        return choose(b, condition, [b.main], *[arm, lambda: [x]][:: -1 if is_negated else 1])[0]

    meet(b, choice(b.choices.pick(("", *FLAGS.get(name, ())))), choice(""))


def cast_buffer(b: Builder) -> None:
    """Loads through a cast, with stores between them, and sizes of a new buffer."""
    if b.syntax.functions != "func":
        return flagged_pattern(b)
    sizes = [b.apply("addi", b.small("index"), b.constant(extra, "index")) for extra in (1, CELLS)]
    whole, loose = f"memref<?x2x?x{b.main}>", f"memref<?x?x?x{b.main}>"
    buffer = b.out.value(f"memref.{b.choices.pick(('alloc', 'alloca'))}({names(sizes)}) : {whole}", whole)
    views = (b.out.value(f"memref.cast {buffer} : {whole} to {loose}", loose), buffer)
    zero = b.constant(0, "index")
    for step in range(4):
        view, axis = b.choices.pick(views), b.constant(b.choices.below(3), "index")
        if not step or b.choices.chance(40):
            target = b.choices.pick(views)
            b.out.emit(f"memref.store {b.operand()}, {target}[{names([zero] * 3)}] : {target.type}")
        b.show(b.out.value(f"memref.load {view}[{names([zero] * 3)}] : {view.type}", b.main))
        b.out.offer([b.out.value(f"memref.dim {view}, {axis} : {view.type}", "index")])
    return None


SHAPES = {flagged_pattern: 4, extended: 1, chosen: 1, cast_buffer: 1}
