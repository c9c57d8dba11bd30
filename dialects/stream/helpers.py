"""A captured argument is its operand.

While we optimize, each command names its range through one `eggfold.range` op above the capturing op, which rules can
rewrite like any other. The capture list is then rebuilt from the ranges that are left.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

from eggfold.ir.model import Op, Program, Value, blocks_of, is_inside, walk
from eggfold.ir.schema import Captures, Command
from eggfold.ir.tables import HELPER_PREFIX

RANGE = HELPER_PREFIX + "range"


def ranges_of(command: Op) -> Iterator[tuple[int, ...]]:
    """The operand positions of each resource, its size and its offset."""
    if isinstance(role := command.traits.role, Command):
        sizes = command.segments() or [1] * len(command.operands)
        starts = [0, *accumulate(sizes)]
        for segments in role.ranges:
            yield from zip(*(range(starts[each], starts[each + 1]) for each in segments), strict=True)


@contextmanager
def opened(program: Program) -> Iterator[None]:
    for block in blocks_of(program.root):
        if any(isinstance(op.traits.role, Captures) for op in block.ops):
            block.set_ops([each for op in block.ops for each in (*_open(op, program), op)])
    yield
    close_captures(program)


def _open(op: Op, program: Program) -> list[Op]:
    if not isinstance(op.traits.role, Captures) or not op.segments():
        return []
    body = op.regions[0][0]
    count = len(body.args)
    captured = {arg: (op.operands[index], op.operands[count + index]) for index, arg in enumerate(body.args)}
    commands = walk(op)[1:]
    slots = [(command, slot) for command in commands for slot in ranges_of(command)]
    uses = sum(value in captured for command in commands for value in command.operands)
    if uses != len(slots) or any(c.operands[s[0]] not in captured or is_inside(c.operands[s[2]], op) for c, s in slots):
        return []
    made = []
    for command, slot in slots:
        resource, size = captured[command.operands[slot[0]]]
        made.append(program.make(RANGE, [resource, size, command.operands[slot[2]]], {}, resource.type))
        made[-1].origins = command.origins
        for position in slot:
            command.operands[position] = made[-1].results[0]
    body.args = []
    op.drop_operands(frozenset(range(2 * count)))
    return made


def close_captures(program: Program) -> None:
    for block in blocks_of(program.root):
        for op in block.ops:
            if isinstance(op.traits.role, Captures):
                _close(op)
        block.ops = [op for op in block.ops if op.name != RANGE]


def _close(op: Op) -> None:
    body = op.regions[0][0]
    captured: dict[tuple[Value, Value], Value] = {}
    for command in walk(op)[1:]:
        for slot in ranges_of(command):
            if (helper := command.operands[slot[0]].op) and helper.name == RANGE:
                resource, size, offset = helper.operands
                argument = captured.setdefault((resource, size), Value(resource.type, owner=body))
                for position, value in zip(slot, (argument, size, offset), strict=True):
                    command.operands[position] = value
    if captured:
        body.args = list(captured.values())
        op.set_segments([len(captured), len(captured), len(op.operands)])
        op.operands[:0] = [resource for resource, _ in captured] + [size for _, size in captured]
