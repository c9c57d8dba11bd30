"""Generated values with a promise, beside equal ones with none. The plain one must never gain it."""

from collections.abc import Callable

from eggfold.verify.generate.builder import Builder, Function
from eggfold.verify.generate.control import as_blocks, block_loop, choose, for_loop, while_loop
from eggfold.verify.generate.scalar import FLAGS, SHIFTS
from eggfold.verify.generate.syntax import UNMARKED, LlvmSyntax, Marks
from eggfold.verify.generate.writer import Var, Vars
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.values import POINTER, integer_width, signed

Compute = Callable[[Vars], Var]
Path = Callable[[Builder, Compute, Vars], Var]  # gives what `Compute` makes of the operands, by some way round


def through_branch(b: Builder, compute: Compute, operands: Vars) -> Var:
    return choose(b, b.condition(), [operands[0].type], lambda: [compute(operands)], lambda: [compute(operands)])[0]


def through_loop(b: Builder, compute: Compute, operands: Vars) -> Var:
    form, again = block_loop if as_blocks(b) else b.choices.pick((for_loop, while_loop)), b.choices.chance(50)
    return form(b, [compute(operands)], lambda counter, carried: [compute(operands)] if again else carried)[0]


def through_result(b: Builder, compute: Compute, operands: Vars) -> Var:
    function = b.function(b.symbol("f"), [each.type for each in operands], lambda own: [compute(own)])
    return b.call(function, operands)[0]


def through_argument(b: Builder, compute: Compute, operands: Vars) -> Var:
    return b.call(b.function(b.symbol("f"), [operands[0].type], lambda own: own), [compute(operands)])[0]


def through_global(b: Builder, compute: Compute, operands: Vars) -> Var:
    global_ = b.new_global(operands[0].type, b.number(operands[0].type))
    b.store(global_, compute(operands))
    return b.load(global_)


def through_select(b: Builder, compute: Compute, operands: Vars) -> Var:
    return b.apply("select", b.condition(), compute(operands), compute(operands))


def through_identity(b: Builder, compute: Compute, operands: Vars) -> Var:
    value = compute(operands)
    return b.apply("mulf" if value.type in FORMATS else "muli", value, b.constant(1, value.type))


PATHS = (
    through_branch,
    through_loop,
    through_result,
    through_argument,
    through_global,
    through_select,
    through_identity,
)


def travelling(b: Builder, compute: Compute, least: int) -> Compute:
    def along(path: Path, inner: Compute) -> Compute:
        return lambda operands: path(b, inner, operands)

    for path in b.choices.repeat(lambda: b.choices.pick((*PATHS, through_branch)), 45, 3, least):
        compute = along(path, compute)
    return compute


def meet(b: Builder, promised: Var, plain: Var) -> None:
    """Use the two so that the plain one can be seen alone, whether the other is used or not."""
    match b.choices.below(4):
        case 0:
            b.show(b.apply("select", b.condition(), promised, plain))
        case 1:
            b.show(plain)
        case 2:
            b.show(promised)
            b.show(plain)
        case _:
            through = b.function(b.symbol("f"), [plain.type] * 2, lambda own: [own[1]])
            b.show(b.call(through, [promised, plain])[0])


def risky_operands(b: Builder) -> tuple[str, Vars]:
    """An op and its operands, on which its promise is often false."""
    floats = [type_ for type_ in b.types if type_ in FORMATS]
    if floats and b.choices.chance(20):
        return b.choices.pick(("addf", "mulf", "divf")), b.operands([b.choices.pick(floats)] * 2)
    name = b.choices.pick(("addi", "subi", "muli", *SHIFTS, "divui"))
    far = 3 if name in (*SHIFTS, "divui") else b.choices.pick((1, -1)) * ((1 << integer_width(b.main) - 1) - 1)
    return name, [b.operand(), b.constant(far, b.main)]


def promised_op(b: Builder) -> None:
    name, operands = risky_operands(b)
    user = doubling(b, operands[0].type) if b.choices.chance(30) else None  # its calls are equal by congruence

    def op(flag: str) -> Compute:
        def compute(own: Vars) -> Var:
            value = b.out.value(b.syntax.operation(name, own, flag), own[0].type)
            return b.call(user, [value, value])[0] if user else value

        return compute

    ways = [travelling(b, op(b.choices.pick(FLAGS[name])), 1), travelling(b, op(""), 0)]
    order = b.choices.pick((1, 1, -1))
    meet(b, *[way(operands) for way in ways[::order]][::order])


def promise_of(b: Builder, type_: str) -> str:
    if type_ in FORMATS:
        return f"llvm.nofpclass = {b.choices.pick((3, 516, 96))} : i64"
    low, high = (
        signed(end % (1 << integer_width(type_)), integer_width(type_)) for end in b.choices.pick(((1, 0), (0, 4)))
    )
    return f"llvm.range = #llvm.constant_range<{type_}, {low}, {high}>"


def number_type(b: Builder) -> str:
    return b.choices.pick([b.main, *{type_ for type_ in b.types if type_ == "f32"}])


def doubling(b: Builder, type_: str, marks: Marks = UNMARKED) -> Function:
    """Of two parameters, of which it may use only the second."""

    def body(own: Vars) -> Vars:
        return [b.apply("addf" if type_ in FORMATS else "addi", b.choices.pick(own[::-1]), own[1])]

    return b.function(b.symbol("f"), [type_] * 2, body, marks)


def promised_parameter(b: Builder) -> None:
    """A function promises something of one parameter or of its result, and an equal one has no such promise."""
    type_ = number_type(b)
    promise, x = promise_of(b, type_), b.operand(type_)
    marks = b.choices.pick(
        (Marks(parameters={0: promise}), Marks(result=promise), Marks(parameters={0: "llvm.noundef"}))
    )
    if b.choices.chance(30):
        marks = b.choices.pick((marks, Marks(parameters={1: "llvm.returned"})))
        meet(b, b.call(b.function(b.symbol("f"), [type_] * 2, lambda own: own[1:], marks), [x, x])[0], x)
    else:
        meet(b, b.call(doubling(b, type_, marks), [x, x])[0], b.call(doubling(b, type_), [x, x])[0])


def marked_call(b: Builder, function: Function, arguments: Vars, marks: Marks) -> Var:
    assert isinstance(b.syntax, LlvmSyntax)
    return b.out.value(b.syntax.marked_call(function.name, arguments, function.results, marks), function.results[0])


def promised_call(b: Builder) -> None:
    """One of two equal calls makes a promise, of an operand, of the result or of all floats."""
    type_ = number_type(b)
    function, promise, x = doubling(b, type_), promise_of(b, type_), b.operand(type_)
    options = [Marks(parameters={0: promise}), Marks(result=promise)]
    options += [Marks(attribute="fastmathFlags = #llvm.fastmath<nnan, ninf>")] * 2 * (type_ in FORMATS)
    marks = b.choices.pick(options)
    promised = travelling(b, lambda own: marked_call(b, function, own, marks), 0)([x, x])
    meet(b, promised, b.call(function, [x, x])[0] if b.choices.chance(70) else promised)


def new_cell(b: Builder) -> Var:
    return b.syntax.table_address(b.out, b.new_global(b.main, b.number(b.main)).name, b.main)


def promised_pointer(b: Builder) -> None:
    """One pointer is passed twice, with a promise that holds of the first use alone."""
    promise = b.choices.pick(("nonnull", "readonly", "readnone", "writeonly", "noalias"))
    pointer = new_cell(b)
    if promise == "nonnull":
        pointer = b.apply("select", b.condition(), pointer, b.out.value(f"llvm.mlir.zero : {POINTER}", POINTER))

    def body(own: Vars) -> Vars:
        first, second, value = own
        if promise == "nonnull":
            return [b.convert(b.compare("eq", second, b.out.value(f"llvm.mlir.zero : {POINTER}", POINTER)), b.main)]
        zero = b.constant(0, b.syntax.index)
        if promise == "noalias":  # the addresses are equal, but only the first pointer may be used
            b.syntax.write(b.out, first, zero, b.constant(1, b.main))
            second = b.apply("select", b.compare("eq", first, second), first, second)
        old = b.syntax.read(b.out, second, zero, b.main)
        b.syntax.write(b.out, second, zero, b.combine(old, value))
        return [old]

    marks = Marks(parameters={0: f"llvm.{promise}"})
    at_function, at_call = b.choices.pick(((UNMARKED, marks), (marks, UNMARKED), (marks, marks)))
    function = b.function(b.symbol("f"), [POINTER, POINTER, b.main], body, at_function)
    b.show(marked_call(b, function, [pointer, pointer, b.operand()], at_call))


def promised_memory(b: Builder) -> None:
    """A function, or a call, that touches no global gets the value or the address of one."""
    global_, by_address = b.new_global(b.main, b.number(b.main)), b.choices.chance(50)
    others = "inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none"
    marks = Marks(attribute=f"memory_effects = #llvm.memory_effects<other = none, argMem = read, {others}>")

    def body(own: Vars) -> Vars:
        value = b.syntax.read(b.out, own[0], b.constant(0, b.syntax.index), b.main) if by_address else own[0]
        return [b.apply("muli", value, value)]

    at_function, at_call = b.choices.pick(((UNMARKED, marks), (marks, UNMARKED)))
    function = b.function(b.symbol("f"), [POINTER if by_address else b.main], body, at_function)
    argument = b.syntax.table_address(b.out, global_.name, b.main) if by_address else b.load(global_)
    b.show(marked_call(b, function, [argument], at_call))
    b.store(global_, b.operand())


SHAPES = {promised_op: 3, promised_parameter: 1, promised_call: 2, promised_pointer: 2, promised_memory: 1}
