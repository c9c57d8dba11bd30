"""Generated uses of globals and memory."""

from eggfold.verify.generate.builder import Builder
from eggfold.verify.generate.control import choose
from eggfold.verify.generate.syntax import CELLS, Global
from eggfold.verify.generate.writer import Line, Var, Vars


def some_global(b: Builder, *, mutable: bool) -> Global:
    known = [each for each in b.globals if each.mutable or not mutable]
    if known and not b.choices.chance(25):
        return b.choices.pick(known[::-1])
    type_, mutable = b.type(), mutable or not b.choices.chance(40)
    b.globals.append(b.new_global(type_, b.initial_value(type_) if mutable else b.number(type_), mutable=mutable))
    return b.globals[-1]


def like_globals(b: Builder) -> list[Global]:
    """Two of one type, which mostly start alike."""
    type_ = b.type()
    initial = b.initial_value(type_)
    pair = [b.new_global(type_, initial), b.new_global(type_, b.number(type_) if b.choices.chance(15) else initial)]
    b.globals += pair
    return pair


def load(b: Builder) -> None:
    b.out.offer([b.load(some_global(b, mutable=False))])


def store(b: Builder) -> None:
    global_ = some_global(b, mutable=True)
    b.store(global_, b.operand(global_.type))


def update(b: Builder) -> None:
    """Unless something else loads the global, this is a dead cycle."""
    global_ = some_global(b, mutable=True)
    b.store(global_, b.combine(b.load(global_), b.operand(global_.type)))


def save_and_restore(b: Builder) -> None:
    global_ = some_global(b, mutable=True)
    saved = b.load(global_)
    b.store(global_, b.operand(global_.type))
    b.statements(70, 2)
    b.out.offer([b.load(global_)])
    b.store(global_, saved)


def one_constant(b: Builder) -> None:
    """A global that only ever receives one constant, which may or may not be what it starts with."""
    type_ = b.type()
    value = b.number(type_)
    global_ = b.new_global(type_, b.initial_value(type_) if b.choices.chance(40) else value)
    b.out.offer([b.load(global_)] if b.choices.chance(60) else [])
    b.store(global_, b.constant(value, type_))
    b.out.offer([b.load(global_)] if b.choices.chance(50) else [])
    b.globals += [global_] * b.choices.chance(30)


def stored_together(b: Builder) -> None:
    """Two globals get one value, but perhaps with a read between, or the second only under a condition."""
    first, second = like_globals(b)
    b.out.offer([b.load(first), b.load(second)])
    value = b.operand(first.type)
    b.store(first, value)

    def store_second() -> Vars:
        b.store(second, value)
        return []

    match b.choices.below(8):
        case 4:
            b.out.offer([b.load(second)])
        case 5:
            b.out.offer(b.call(b.function(b.symbol("peek"), [], lambda _: [b.load(second)]), []))
        case 6:
            b.statements(most=1, least=1)
        case 7:
            choose(b, b.condition(), [], store_second, list)
            return
    store_second()


def state_through_call(b: Builder) -> None:
    """Load globals, call, and store the results back, as a training step does."""
    state = like_globals(b)[: b.syntax.most_results]
    type_, name = state[0].type, b.symbol("step")

    def body(parameters: Vars) -> Vars:
        b.statements(40, 1)
        stride, *values = parameters
        operation = "addf" if type_[0] in "fb" else b.choices.pick(("addi", "xori", "ori"))
        return [value if b.choices.chance(20) else b.apply(operation, value, stride) for value in values]

    step = b.function(name, [type_] * (len(state) + 1), body)
    for _ in range(1 + b.choices.chance(30)):
        sources = state[::-1] if b.choices.chance(10) else state
        arguments = [b.operand(type_), *map(b.load, sources)]
        b.statements(15, 1)
        results = b.call(step, arguments)
        b.statements(15, 1)
        for global_, result in zip(state, results, strict=True):
            b.store(global_, result)
        b.out.offer(results if b.choices.chance(30) else [])
    b.out.offer([b.load(global_) for global_ in state if not b.choices.chance(30)])


def initializer(b: Builder) -> None:
    """Sets new globals, from constants, other globals and calls."""
    type_ = b.type()
    targets = b.choices.repeat(lambda: b.new_global(type_, None, mutable=b.choices.chance(40)), 45, 2, 1)
    with b.writing() as out:
        b.statements(55, 2)
        value = b.operand(type_)
        for global_ in targets:
            b.store(global_, b.operand(type_) if b.choices.chance(25) else value)
        out.emit("util.return")
    b.definitions += [Line("util.initializer {"), *out.lines, Line("}")]
    b.globals += targets  # only now: an immutable global may not be read before it is set
    b.out.offer([b.load(global_) for global_ in targets])


def some_buffer(b: Builder) -> tuple[Var, bool]:
    """A buffer with every cell set, and whether it may be written."""
    known = [value for value in b.out.scope if value.type == b.syntax.buffer_type(b.main)]
    if known and not b.choices.chance(30):
        return b.choices.pick(known), True
    if b.choices.chance(60):
        name, constant, start = b.symbol("table"), b.choices.chance(30), b.choices.below(2)
        b.declarations.append(b.syntax.table(name, b.main, range(start, start + CELLS), constant=constant))
        buffer = b.syntax.table_address(b.out, name, b.main)
    else:
        buffer, constant, value = b.syntax.allocate(b.out, b.main), False, b.operand()
        for cell in range(CELLS):
            b.syntax.write(b.out, buffer, b.constant(cell, b.syntax.index), value)
    b.out.offer([] if constant else [buffer])
    return buffer, not constant


def memory(b: Builder) -> None:
    """Two equal reads, the second perhaps in a dominated block, with or without a write between."""
    (buffer, writable), index = some_buffer(b), b.small(b.syntax.index)

    def read() -> Vars:
        return [b.syntax.read(b.out, buffer, index, b.main)]

    def write(operands: Vars) -> Vars:
        b.syntax.write(b.out, *operands)
        return []

    b.out.offer(read())
    if writable and b.choices.chance(60):
        other, writable = some_buffer(b) if b.choices.chance(30) else (buffer, True)
        operands = [other if writable else buffer, b.small(index.type) if b.choices.chance(50) else index, b.operand()]
        if b.choices.chance(30):
            b.call(b.function(b.symbol("put"), [value.type for value in operands], write), operands)
        else:
            write(operands)
    b.statements(30, 1)
    b.out.offer(choose(b, b.condition(), [b.main], read, lambda: [b.operand()]) if b.choices.chance(40) else read())


SHAPES = {
    load: 3,
    store: 2,
    update: 1,
    save_and_restore: 1,
    one_constant: 1,
    stored_together: 2,
    state_through_call: 2,
    initializer: 2,
    memory: 3,
}
