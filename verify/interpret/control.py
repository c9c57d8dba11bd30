"""Blocks, branches, choices and loops."""

from collections.abc import Callable, Sequence

from eggfold.ir import schema
from eggfold.ir.model import Block, Edge, Op
from eggfold.verify.interpret.constants import elements
from eggfold.verify.interpret.machine import Frame, Machine, Region, Step, defined
from eggfold.verify.interpret.remarks import noting, remarks_on
from eggfold.verify.interpret.values import Datum, OutOfSteps, Undefined, Unsupported, integer_width, signed

Exit = Callable[[Frame], Edge] | None  # None leaves the region


def region_of(blocks: list[Block], compile_op: Callable[[Op], Step], reached: set[Block]) -> Region:
    """A region that runs op by op, and gives the operands of the terminator that ends it."""
    if not blocks:
        return lambda machine, frame, arguments: ()
    compiled = {block: ([compile_op(op) for op in block.ops[:-1]], exit_of(block.ops[-1])) for block in blocks}
    for block, (steps, _) in compiled.items():
        if remarks := remarks_on(block.ops[-1]):
            steps.append(noting(block.ops[-1], remarks, lambda machine, frame: None))

    def run(machine: Machine, frame: Frame, arguments: Sequence[Datum]) -> Sequence[Datum]:
        block = blocks[0]
        while True:
            machine.steps -= len(block.ops)
            if machine.steps < 0:
                raise OutOfSteps
            reached.add(block)
            bind(frame, block.args, arguments)
            steps, leave = compiled[block]
            for step in steps:
                step(machine, frame)
            if leave is None:
                return [frame[operand] for operand in block.ops[-1].operands]
            edge = leave(frame)
            block, arguments = edge.target, [frame[value] for value in edge.args or ()]

    return run


def bind(frame: Frame, names: Sequence[Datum], values: Sequence[Datum]) -> None:
    if len(names) != len(values):  # nothing has verified a foreign module
        raise Undefined(f"{len(values)} values where {len(names)} are expected")
    frame.update(zip(names, values, strict=True))


def case_positions(op: Op, attribute: str) -> dict[int, int]:
    """Each case's value, and its successor or region. The default is the first."""
    values = elements(op.attributes[attribute], op.operands[0].type.text) if attribute in op.attributes else []
    return {value: position for position, value in enumerate(values, 1)}


def exit_of(op: Op) -> Exit:
    role, edges = op.traits.role, op.edges
    if op.name == "llvm.unreachable":
        return unreachable
    if not isinstance(role, schema.Branch):
        ends_function = op.parent is not None and isinstance(op.parent.traits.role, schema.Function)
        has_regions = op.regions and op.name not in ("scf.reduce", "scf.forall.in_parallel")  # their loops run these
        if edges or has_regions or op.results or (ends_function and not isinstance(role, schema.Return)):
            raise Unsupported(op=op)
        return None
    if role.on == "nothing":
        return lambda frame: edges[0]
    selector = op.operands[0]
    positions = {0: 1} if role.on == "condition" else case_positions(op, role.cases)
    return lambda frame: edges[positions.get(defined(frame[selector], "a branch condition"), 0)]


def unreachable(frame: Frame) -> Edge:
    raise Undefined("unreachable code")


def choice(op: Op, regions: list[Region], positions: dict[int, int]) -> Step:
    def step(machine: Machine, frame: Frame) -> None:
        region = regions[positions.get(defined(frame[op.operands[0]], "a branch condition"), 0)]
        bind(frame, op.results, region(machine, frame, ()))

    return step


def counted_loop(op: Op, body: Region, unsigned: bool) -> Step:
    width = integer_width(op.operands[0].type.text)

    def step(machine: Machine, frame: Frame) -> None:
        bounds = [defined(frame[operand], "a loop bound") for operand in op.operands[:3]]
        start, stop, stride = bounds if unsigned else [signed(bound, width) for bound in bounds]
        if stride <= 0:
            raise Undefined("a loop step that is not positive")
        carried: Sequence[Datum] = [frame[operand] for operand in op.operands[3:]]
        for counter in range(start, stop, stride):
            carried = body(machine, frame, (counter % (1 << width), *carried))
        bind(frame, op.results, carried)

    return step


def while_loop(op: Op, test: Region, body: Region, forwards: bool) -> Step:
    def step(machine: Machine, frame: Frame) -> None:
        carried: Sequence[Datum] = [frame[operand] for operand in op.operands]
        while True:
            condition, *forwarded = test(machine, frame, carried)
            carried = forwarded if forwards else carried
            if not defined(condition, "a loop condition"):
                return bind(frame, op.results, carried)
            carried = body(machine, frame, carried)

    return step


def structured(op: Op, compile_region: Callable[[list[Block]], Region]) -> Step | None:
    """The step of an op with regions, if its role says how they run."""

    def regions() -> list[Region]:
        return [compile_region(region) for region in op.regions]

    match op.traits.role:
        case schema.Choice(on="condition"):
            return choice(op, regions(), {0: 1})
        case schema.Choice(on="cases", cases=cases):
            return choice(op, regions(), case_positions(op, cases))
        case schema.For(bounds="operands", unsigned=unsigned):
            return counted_loop(op, regions()[0], unsigned in op.attributes)
        case schema.While(forwards=forwards) if op.regions[0][-1].ops[-1].operands[0].type.text == "i1":
            test, body = regions()
            return while_loop(op, test, body, forwards)
    if op.name in ("scf.execute_region", "memref.alloca_scope"):
        (only,) = regions()
        return lambda machine, frame: bind(frame, op.results, only(machine, frame, ()))
    return None
