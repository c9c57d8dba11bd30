"""Changes to a program, gathered and then made in one pass."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from iree.compiler import ir

from eggfold.ir.analysis.cfg import reverse_postorder
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.attributes import promises
from eggfold.ir.model import Block, Edge, Op, Program, Value, substitute, walk
from eggfold.ir.schema import Access, Branch


class Edits:
    def __init__(self) -> None:
        self.before: dict[Op, list[Op]] = defaultdict(list)
        self.instead: dict[Op, list[Op]] = {}
        self.values: dict[Value, Value] = {}

    def replace(self, op: Op, ops: list[Op], results: list[Value]) -> None:
        self.instead[op] = ops
        self.values.update(zip(op.results, results, strict=True))

    def successors(self, value: Value) -> list[Value]:
        """The value, then each that takes the place of the one before."""
        chain = [value]
        while (last := self.values.get(chain[-1])) and last not in chain:
            chain.append(last)
        return chain

    def apply(self, root: Op) -> None:
        def expand(op: Op) -> Iterator[Op]:
            yield from self.before.get(op, ())
            if op not in self.instead:
                yield op
            for each in self.instead.get(op, ()):
                yield from expand(each)

        changed = self.before.keys() | self.instead.keys()
        pending = [root] if changed else []
        while pending:
            for block in (block for region in pending.pop().regions for block in region):
                if not changed.isdisjoint(block.ops):
                    block.set_ops([each for op in block.ops for each in (expand(op) if op in changed else (op,))])
                pending += [op for op in block.ops if op.regions]
        substitute(root, self.values)


def copy_of(op: Op, operands: list[Value]) -> Op:
    """A deep copy of an op and its regions, with these operands."""
    copies: dict[Value, Value] = {}

    def copy(op: Op, blocks: dict[Block, Block]) -> Op:
        twin = Op(op.name, op.traits, op.effect, list(op.operands), op.attributes, op.properties, origins=op.origins)
        twin.results, twin.isolated = [Value(result.type, twin) for result in op.results], op.isolated
        twin.edges = tuple(Edge(blocks[edge.target], None if edge.args is None else [*edge.args]) for edge in op.edges)
        copies.update(zip(op.results, twin.results, strict=True))
        for region in op.regions:
            inner = {block: Block(twin) for block in region}
            for block, other in inner.items():
                other.args = [Value(argument.type, owner=other) for argument in block.args]
                copies.update(zip(block.args, other.args, strict=True))
                other.set_ops([copy(each, inner) for each in block.ops])
            twin.regions += (list(inner.values()),)
        return twin

    twin = copy(op, {})
    if op.regions:
        substitute(twin, copies)
    twin.operands = operands
    return twin


def copy_access(access: Op, symbols: Symbols, place: Op, value: Value | None = None) -> list[Op]:
    """A load like this one, or a store of `value`, after the op that takes the global's address if it needs one.

    It makes no promise. It has the location of `place`, as its own may name the debug scope of another function.
    """
    assert isinstance(role := access.traits.role, Access)
    operands, made = [value or operand for operand in access.operands], []
    if role.address is not None and (address := access.operands[role.address].op):
        made.append(copy_of(address, []))
        operands[role.address] = made[0].results[0]
    made.append(copy_of(access, operands))
    for op in made:
        op.origins = place.origins
        op.drop(promises(op))
    symbols.accessed[made[-1]] = symbols.accessed[access]
    return made


def jump_along(branch: Op, edge: Edge, program: Program) -> Op:
    assert isinstance(role := branch.traits.role, Branch) and role.jump
    jump = program.make(role.jump, [], {})
    jump.edges, jump.origins, jump.block = (edge,), branch.origins, branch.block
    return jump


def first_index(loop: Op, counter: Value, number: int, program: Program, edits: Edits) -> None:
    """Replaces the counter of a loop that runs once by the constant `number`, placed before the loop."""
    value = ir.Attribute.parse(f"{number} : {counter.type.text}")
    constant = program.make("arith.constant", [], {"value": value}, counter.type)
    constant.origins, edits.values[counter] = loop.origins, constant.results[0]
    edits.before[loop].append(constant)


def drop_unreachable_blocks(root: Op) -> None:
    for region in (region for op in walk(root) if op.regions for region in op.regions if len(region) > 1):
        reached = set(reverse_postorder(region))
        region[:] = [block for block in region if block in reached]


def drop_unused_symbols(program: Program) -> Symbols:
    """Removes the private symbols that nothing needs. Returns what is known of the symbols that are left."""
    symbols = Symbols(program)
    if not (unused := symbols.unused()):
        return symbols
    drop_symbols(unused)
    return Symbols(program)


def drop_symbols(symbols: Collection[Op]) -> None:
    for block in filter(None, {symbol.block for symbol in symbols}):
        block.ops = [op for op in block.ops if op not in symbols]
