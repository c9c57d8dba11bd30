"""Replaces parallel loops and regions by what they run."""

from collections import defaultdict

from eggfold.dialects.scf.bounds import FORALL, PARALLEL, dimensions
from eggfold.engine.classes import Classes
from eggfold.ir.analysis.loops import initial_values
from eggfold.ir.editing.edits import Edits, first_index
from eggfold.ir.model import Block, Edge, Op, Program, Value

INSERT = "tensor.insert_slice"
YIELDS = ("scf.yield", "memref.alloca_scope.return")


def conclude(classes: Classes, edits: Edits) -> None:
    found, program = classes.conclusions, classes.encoding.program
    for op, _ in found["Inlines"]:
        *body, end = op.regions[0][0].ops
        if len(op.regions[0]) == 1:
            if end.name in YIELDS:
                edits.replace(op, body, end.operands)
        elif op.parent and op.parent.name == "func.func":
            splice(op, classes, edits)
    for op, _ in found["Takes"]:
        if op.name in (PARALLEL, FORALL):
            edits.replace(op, [], initial_values(op))
    single: dict[Op, dict[int, int]] = defaultdict(dict)
    for op, (position, first) in found["OneTrip"]:
        if op.name in (PARALLEL, FORALL) and op not in edits.instead:
            single[op][position] = first
    for op, firsts in single.items():
        block, count = op.regions[0][0], len(dimensions(op))
        is_whole = len(firsts) == count
        if op.name == PARALLEL or (is_whole and has_plain_inserts(op)):
            for position, first in firsts.items():
                first_index(op, block.args[position], first, program, edits)
            if not is_whole:
                op.drop_operands(frozenset(position + count * part for position in firsts for part in range(3)))
                block.args = [each for position, each in enumerate(block.args) if position not in firsts]
            else:
                reduce_once(op, edits) if op.name == PARALLEL else insert_once(op, program, edits)


def reduce_once(loop: Op, edits: Edits) -> None:
    """Each result is the initial value, combined with that of the one trip."""
    *body, end = loop.regions[0][0].ops
    results = []
    for (block,), initial, value in zip(end.regions, initial_values(loop), end.operands, strict=True):
        edits.values.update(zip(block.args, (initial, value), strict=True))
        body += block.ops[:-1]
        results += block.ops[-1].operands
    edits.replace(loop, body, results)


def inserts_of(loop: Op) -> list[Op]:
    return loop.regions[0][0].ops[-1].regions[0][0].ops


def has_plain_inserts(loop: Op) -> bool:
    outputs = loop.regions[0][0].args[len(dimensions(loop)) :]
    return all(op.name == "tensor.parallel_insert_slice" and op.operands[1] in outputs for op in inserts_of(loop))


def insert_once(loop: Op, program: Program, edits: Edits) -> None:
    """Each result is the shared output, with the slices of the one trip."""
    block = loop.regions[0][0]
    latest = dict(zip(block.args[len(dimensions(loop)) :], initial_values(loop), strict=True))
    edits.values.update(latest)
    body = block.ops[:-1]
    for op in inserts_of(loop):
        source, output, *rest = op.operands
        insert = program.make(INSERT, [source, latest[output], *rest], op.attributes, output.type)
        body.append(insert)
        insert.properties, insert.origins, latest[output] = op.properties, op.origins, insert.results[0]
    edits.replace(loop, body, list(latest.values()))


def splice(op: Op, classes: Classes, edits: Edits) -> None:
    """Puts the region's blocks between the two halves of the op's own."""
    encoding, head, (inner,) = classes.encoding, op.block, op.regions
    assert head
    tail, position, region = Block(head.parent), head.ops.index(op), head.parent.regions[0]

    def jump(origin: Op, target: Block, passed: list[Value]) -> Op:
        made = encoding.program.make("cf.br", [], {})
        made.edges, made.origins = (Edge(target, list(passed)),), origin.origins
        return made

    tail.args = [Value(result.type, owner=tail) for result in op.results]
    tail.set_ops(head.ops[position + 1 :])
    head.set_ops([*head.ops[:position], jump(op, inner[0], [])])
    for block in inner:
        block.parent, (*body, end) = head.parent, block.ops
        block.set_ops([*body, jump(end, tail, end.operands) if end.name == "scf.yield" else end])
    region[region.index(head) + 1 : region.index(head) + 1] = [*inner, tail]
    edits.values.update(zip(op.results, tail.args, strict=True))
    encoding.handles.update(zip(tail.args, map(encoding.handle, op.results), strict=True))
