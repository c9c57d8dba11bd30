"""Generated shapes that a canonicalizer removes, and their near misses."""

from eggfold.verify.generate.builder import Builder, Function
from eggfold.verify.generate.control import block_loop, choose, region
from eggfold.verify.generate.syntax import CELLS
from eggfold.verify.generate.writer import Var, Vars, names

MAPS = (
    "d0",
    "s0",
    "d0 * 3 + s0",
    "d0 - s0",
    "(d0 - 2) floordiv 2",
    "(s0 - 3) mod 2",
    "(d0 - s0) ceildiv 2",
    "d0 + 0 * s0",
)
IN_ARRAYS = ("i8", "i16", "i32", "i64")  # the interpreter has no tensors of wider elements


def guarded_constant(b: Builder) -> None:
    """A value that changes only behind a test of itself, which its first value fails, or else just passes."""
    start, kind = b.choices.pick((4, 0, -1)), b.choices.pick(("recursion", "loop", "global", "calls"))
    limit, other = start - b.choices.chance(30), start + b.choices.pick((3, -3))
    returns_twice = b.choices.chance(50)

    def is_over(value: Var) -> Var:
        return b.compare("sgt", value, b.constant(limit, b.main))

    def changed(value: Var) -> Var:
        return b.constant(other, b.main) if b.choices.chance(50) else b.apply("addi", value, b.constant(-1, b.main))

    def same(value: Var) -> Var:
        return b.constant(start, b.main) if b.choices.chance(50) else value

    def cap(own: Vars) -> Vars:
        if not returns_twice:
            return choose(b, is_over(own[0]), [b.main], lambda: [changed(own[0])], lambda: [same(own[0])])
        over, under = b.out.label(), b.out.label()
        b.out.emit(f"{b.syntax.branches}.cond_br {is_over(own[0])}, {over}, {under}")
        b.out.block(over)
        b.out.emit(b.syntax.return_([changed(own[0])]))
        b.out.block(under)
        return [same(own[0])]

    step = b.function(b.symbol("cap"), [b.main], cap)
    if kind == "calls":
        first = b.call(step, [b.constant(start, b.main)])
        b.out.offer(choose(b, is_over(first[0]), [b.main], lambda: b.call(step, [b.operand()]), lambda: first))
    elif kind == "global":
        global_ = b.new_global(b.main, start)
        b.out.offer([value := b.load(global_)])
        choose(b, is_over(value), [], lambda: b.store(global_, changed(value)) or [], list)  # type: ignore[func-returns-value]
    elif kind == "loop" and b.out.can_branch:
        b.out.offer(block_loop(b, [b.constant(start, b.main)], lambda _, carried: b.call(step, carried)))
    else:
        itself = Function(b.symbol("descend"), [b.main] * 2, [b.main])

        def descend(own: Vars) -> Vars:
            def deeper() -> Vars:
                passed = b.call(step, own[:1])
                return b.call(itself, [*passed, b.apply("addi", own[1], b.constant(-1, b.main))])

            return choose(b, b.compare("sgt", own[1], b.constant(0, b.main)), [b.main], deeper, lambda: own[:1])

        b.function(itself.name, itself.parameters, descend)
        b.out.offer(b.call(itself, [b.constant(start, b.main), b.small(b.main)]))


def unread_buffer(b: Builder) -> None:
    """Every cell is written, and perhaps one is read, here or in a callee."""
    buffer, value, reader = b.syntax.allocate(b.out, b.main), b.operand(), b.choices.pick(("", "here", "callee", ""))
    for cell in range(CELLS):
        b.syntax.write(b.out, buffer, b.constant(cell, b.syntax.index), value)

    def read(own: Vars) -> Vars:
        return [b.syntax.read(b.out, own[0], b.small(b.syntax.index), b.main)]

    if reader:
        b.out.offer(
            read([buffer]) if reader == "here" else b.call(b.function(b.symbol("get"), [buffer.type], read), [buffer])
        )


def short_loop(b: Builder) -> None:
    """Of no trip, one or two. An unsigned one may cross the sign bit."""
    kind = b.choices.pick(("unsigned", "affine", "parallel", "region"))
    step = b.choices.pick((1, 2))
    value = b.operand()
    lower = b.choices.pick((126, 127, 0, 200)) if kind == "unsigned" else b.choices.pick((0, 2, -1))
    upper = max(lower + b.choices.pick((1, 0, 2, 3, -1)), 0 if kind == "unsigned" else -2)
    counter, carried = b.out.fresh("i8" if kind == "unsigned" else "index", b.main)
    first, last, stride = (b.constant(each, counter.type) for each in (lower, upper, step))

    def body() -> Var:
        b.show(index := b.convert(counter, b.main))
        return b.combine(value if kind == "parallel" else carried, index)

    if kind == "region":
        results = b.out.emit(f"scf.execute_region -> {b.main} {{", b.main)
        region(b, lambda: [b.combine(value, b.operand())])
    elif kind == "unsigned":
        bounds = f"{counter} = {first} to {last} step {stride}"
        results = b.out.emit(f"scf.for unsigned {bounds} iter_args({carried} = {value}) -> ({b.main}) : i8 {{", b.main)
        region(b, lambda: [body()])
    elif kind == "affine":
        bounds = f"{counter} = {first if b.choices.chance(50) else lower} to {last} step {step}"
        results = b.out.emit(f"affine.for {bounds} iter_args({carried} = {value}) -> ({b.main}) {{", b.main)
        with b.out.nested(1):
            b.out.emit(f"affine.yield {body()} : {b.main}\n}}")
    else:
        bounds = f"({counter}) = ({first}) to ({last}) step ({stride})"
        results = b.out.emit(f"scf.parallel {bounds} init({value}) -> {b.main} {{", b.main)
        with b.out.nested(1):
            b.out.emit(f"scf.reduce({b.combine(value, b.convert(counter, b.main))} : {b.main}) {{")
            b.out.block(b.out.label(), pair := b.out.fresh(b.main, b.main))
            b.out.emit(f"scf.reduce.return {b.apply('addi', *pair)} : {b.main}\n}}}}")
    b.out.offer(results)


def affine_map(b: Builder) -> None:
    """At the top of a function, where any index is a symbol."""
    if b.out.can_branch:
        name, operands = b.choices.pick(("apply", "min", "max")), [b.small("index") for _ in range(2)]
        results = ", ".join(b.choices.pick(MAPS) for _ in range(1 if name == "apply" else 2))
        text = f"affine.{name} affine_map<(d0)[s0] -> ({results})>({operands[0]})[{operands[1]}]"
        b.out.offer([b.convert(b.out.value(text, "index"), b.main)])


def inserted_field(b: Builder) -> None:
    """A struct with each field set, some of them twice, and one read."""
    type_ = f"!llvm.struct<({b.main}, array<2 x {b.main}>)>"
    whole, places = b.out.value(f"llvm.mlir.poison : {type_}", type_), ["0", "1, 0", "1, 1"]
    for place in places + b.choices.repeat(lambda: b.choices.pick(places), 50, 2):
        whole = b.out.value(f"llvm.insertvalue {b.operand()}, {whole}[{place}] : {type_}", type_)
    b.out.offer([b.out.value(f"llvm.extractvalue {whole}[{b.choices.pick(places)}] : {type_}", b.main)])


def inserted_element(b: Builder) -> None:
    """A vector or a tensor is built, some elements are replaced, and one is read."""
    if b.main not in IN_ARRAYS:
        return
    kind = b.choices.pick(("tensor", "vector"))
    type_, indices = f"{kind}<{CELLS}x{b.main}>", [b.small("index") for _ in range(2)]

    def place() -> str:
        return str(b.choices.below(CELLS) if kind == "vector" and b.choices.chance(60) else b.choices.pick(indices))

    if b.choices.chance(50):
        whole = b.out.value(f"{kind}.from_elements {names(b.operands([b.main] * CELLS))} : {type_}", type_)
    else:
        text = "tensor.splat {} :" if kind == "tensor" else f"vector.broadcast {{}} : {b.main} to"
        whole = b.out.value(f"{text.format(b.operand())} {type_}", type_)
    for _ in range(b.choices.below(3)):
        words = f"into {whole}[{place()}] :" if kind == "tensor" else f", {whole}[{place()}] : {b.main} into"
        whole = b.out.value(f"{kind}.insert {b.operand()} {words} {type_}", type_)
    source = type_ if kind == "tensor" else f"{b.main} from {type_}"
    b.out.offer([b.out.value(f"{kind}.extract {whole}[{place()}] : {source}", b.main)])


def tested_size(b: Builder) -> None:
    """A size is asked for, and a cast that claims one stands behind a test of it."""
    open_, fixed = "tensor<?x3xi8>", "tensor<2x3xi8>"
    whole = b.out.value(f"tensor.splat {b.operand('i8')}[{b.small('index')}] : {open_}", open_)

    def size(tensor: Var, dimension: int = 0) -> Var:
        return b.out.value(f"tensor.dim {tensor}, {b.constant(dimension, 'index')} : {tensor.type}", "index")

    def claimed() -> Vars:
        narrow = b.out.value(f"tensor.cast {whole} : {open_} to {fixed}", fixed)
        return [size(b.out.value(f"tensor.cast {narrow} : {fixed} to {open_}", open_), b.choices.below(2))]

    fits = b.compare("eq", size(whole), b.constant(2, "index"))
    (result,) = choose(b, fits, ["index"], claimed, lambda: [size(whole, b.choices.below(2))])
    b.out.offer([b.convert(result, b.main)])


SHAPES = {
    guarded_constant: 2,
    unread_buffer: 1,
    short_loop: 1,
    affine_map: 1,
    inserted_field: 1,
    inserted_element: 1,
    tested_size: 1,
}
