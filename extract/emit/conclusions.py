"""Carries out what the rules concluded about the skeleton."""

from eggfold.engine.classes import Classes
from eggfold.engine.encode.constants import attribute_for
from eggfold.extract.cost import CostModel
from eggfold.ir.analysis.handovers import stored_value
from eggfold.ir.analysis.loops import initial_values
from eggfold.ir.attributes import at, drop_at
from eggfold.ir.editing.edits import Edits, copy_access, drop_unreachable_blocks, first_index, jump_along
from eggfold.ir.hooks import hooks
from eggfold.ir.integers import way_taken
from eggfold.ir.meanings import Meaning
from eggfold.ir.model import Op, walk
from eggfold.ir.schema import Branch, Choice, For, Global, While


def conclude(classes: Classes, cost: CostModel) -> Edits:
    program, found, edits = classes.encoding.program, classes.conclusions, Edits()
    for op, (number,) in found["Takes"]:
        take(op, number, classes, edits)
    for op, (_, first) in found["OneTrip"]:
        if isinstance(op.traits.role, For):
            run_once(op, first, classes, edits)
    for op, _ in found["Selects"]:
        select(op, classes, cost, edits)
    for op, _ in found["Needless"]:
        edits.instead[op] = []
    for op, _ in found["Presets"]:
        preset(op, classes, edits)
    for dialect in hooks("conclude").values():
        dialect.conclude(classes, edits)
    fuse_globals(classes, edits)
    drop_scoped_promises(classes)
    pin_users(classes, edits)
    edits.apply(program.root)
    if found["Takes"]:
        drop_unreachable_blocks(program.root)
    return edits


def pin_users(classes: Classes, edits: Edits) -> None:
    """Keeps the users of a choice in place, if it was decided by the branches above it: what replaces its results
    equals them only below those branches."""
    encoding = classes.encoding
    local = {value for op, _ in classes.conclusions["Takes"] if op in encoding.conditional for value in op.results}
    for op in walk(encoding.program.root) if local else ():
        if any(each in local for value in op.operands for each in edits.successors(value)):
            encoding.pin(op)


def take(op: Op, number: int, classes: Classes, edits: Edits) -> None:
    role = op.traits.role
    if isinstance(role, Branch | Choice):
        way = way_taken(op, number)
        if isinstance(role, Choice):
            *body, end = op.regions[way][0].ops if op.regions[way] else [None]
            edits.replace(op, list(filter(None, body)), end.operands if end else [])
        elif role.jump:
            edits.instead[op] = [jump_along(op, op.edges[way], classes.encoding.program)]
        return
    block = op.regions[0][0]
    if isinstance(role, While) and not number:  # its first test fails
        edits.values.update(zip(block.args, op.operands, strict=True))
        edits.replace(op, block.ops[:-1], block.ops[-1].operands[1:] if role.forwards else op.operands)
    elif isinstance(role, For):
        edits.replace(op, [], initial_values(op))


def run_once(loop: Op, first: int, classes: Classes, edits: Edits) -> None:
    assert isinstance(role := loop.traits.role, For)
    block = loop.regions[0][0]
    if role.bounds == "operands":
        edits.values[block.args[0]] = loop.operands[0]
    else:
        first_index(loop, block.args[0], first, classes.encoding.program, edits)
    edits.values.update(zip(block.args[1:], initial_values(loop), strict=True))
    edits.replace(loop, block.ops[:-1], block.ops[-1].operands)


def select(op: Op, classes: Classes, cost: CostModel, edits: Edits) -> None:
    assert isinstance(role := op.traits.role, Choice)
    if not role.select or op in edits.instead:
        return
    ends = [region[0].ops[-1] for region in op.regions]
    pairs = zip(*(end.operands for end in ends), strict=True)
    selects = [classes.encoding.program.make(role.select, [op.operands[0], a, b], {}, a.type) for a, b in pairs]
    if sum(cost.of_op(each, 0) for each in selects) <= sum(cost.of_op(each, 0) for each in (op, *ends)):
        for each in selects:
            each.origins = op.origins
        constants = [each for region in op.regions for each in region[0].ops[:-1]]
        edits.replace(op, constants + selects, [each.results[0] for each in selects])


def preset(store: Op, classes: Classes, edits: Edits) -> None:
    symbol = classes.encoding.analysis.symbols.accessed[store]
    number = classes.of(stored_value(store))
    assert isinstance(symbol.traits.role, Global) and number is not None
    symbol.set(symbol.traits.role.initial, attribute_for(classes.constants[number]))
    edits.instead[store] = []


def drop_scoped_promises(classes: Classes) -> None:
    """Drops scoped promises, such as `noalias`, from arguments that equal a fixed value. `noalias` says that memory is
    reached only through that argument, but a callee that is handed it may come to load the value for itself."""
    for function in classes.encoding.closed:
        for position, argument in enumerate(function.regions[0][0].args):
            if classes.is_fixed(classes.of(argument)):
                for op in (function, *classes.encoding.analysis.calls[function]):
                    names = at(op, "arg_attrs", position)
                    scoped = {name for name in names if op.traits.attributes[name] is Meaning.SCOPED}
                    drop_at(op, "arg_attrs", position, scoped)


def fuse_globals(classes: Classes, edits: Edits) -> None:
    """Redirects the loads of each group of equal globals to its first.
    The others are then unread, and removed later."""
    encoding, symbols = classes.encoding, classes.encoding.analysis.symbols
    groups = classes.fused_globals()
    survivors = {symbol: first for first, *others in groups for symbol in others}
    for first, *others in groups:
        first.origins += tuple(origin for other in others for origin in other.origins)
    for load, first_store in encoding.reads.items():
        if (survivor := survivors.get(symbols.accessed[load])) and classes.of(load.results[0]) not in classes.constants:
            # Fused globals may differ between the stores of one run, so read above them.
            made = copy_access(encoding.loads[survivor], symbols, load)
            edits.before[first_store or load] += made
            edits.replace(load, [], made[-1].results)
            encoding.handles[made[-1].results[0]] = encoding.handles[load.results[0]]
